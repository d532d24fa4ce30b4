"""Drive conversations through a server and print one JSON line of figures.

    python drive.py URL --pids PID[,PID...] [--workflow bench] [--conversations 40] [--clients 8] [--dialect native]

Each conversation takes the turns in workloads.py. A turn counts only if every agent's
text arrived whole and the stream ended properly. TURNLOG_API_KEY is sent if set. CPU and
memory are those of the PIDS and all their descendants: name the database and the broker too.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import time

import aiohttp
import psutil
import uvloop
from model_server import END_MARK
from workloads import WORKLOADS

DATA = re.compile(rb"(?m)^data: ?(.*)$")


class Native:
    """turnlog's conversation routes and SSE vocabulary."""

    text_event, last_event = b"event: content", b"event: complete"

    def text(self, data: dict) -> str:
        return data["content"]

    async def create(self, http: aiohttp.ClientSession, workflow: str) -> str:
        async with http.post("/api/conversations", json={"workflow": workflow}) as reply:
            return (await reply.json())["id"]

    def send(self, http: aiohttp.ClientSession, conversation: str, message: str):
        return http.post(f"/api/conversations/{conversation}/messages/stream", json={"message": message})


class AgentProtocol:
    """LangGraph Agent Server and Aegra, with a graph named "bench"."""

    text_event, last_event = b"event: messages", b"event: end"

    def text(self, data: list) -> str:
        return data[0]["content"]

    async def create(self, http: aiohttp.ClientSession, workflow: str) -> str:
        async with http.post("/threads", json={}) as reply:
            return (await reply.json())["thread_id"]

    def send(self, http: aiohttp.ClientSession, conversation: str, message: str):
        run = {"assistant_id": "bench", "input": {"message": message}, "stream_mode": ["messages-tuple"]}
        return http.post(f"/threads/{conversation}/runs/stream", json=run)


DIALECTS = {"native": Native, "agent-protocol": AgentProtocol}


def family(pids: list[int]) -> set[psutil.Process]:
    roots = [psutil.Process(pid) for pid in pids]
    return {p for root in roots for p in [root, *root.children(recursive=True)]}


def cpu_seconds(pids: list[int]) -> float:
    return sum(sum(p.cpu_times()[:4]) for p in family(pids))


def check(dialect, body: bytes, agents: int, chunks: int) -> None:
    events = body.replace(b"\r\n", b"\n").strip().split(b"\n\n")
    data = (DATA.search(event)[1] for event in events if dialect.text_event in event)
    text = "".join(dialect.text(json.loads(line)) for line in data)
    found = (text.count(END_MARK), text.count(" "))
    if found != (agents, agents * chunks) or dialect.last_event not in events[-1]:
        raise SystemExit(f"expected {agents} answers of {chunks} words, got {found} in all: {body[-300:]!r}")


async def converse(http, dialect, args, turns: list[tuple[float, float]]) -> None:
    conversation = await dialect.create(http, args.workflow)
    for turn in WORKLOADS[args.workflow][: args.turns]:
        start, first_text, body = time.perf_counter(), None, bytearray()
        async with dialect.send(http, conversation, turn.message) as reply:
            async for data in reply.content.iter_any():
                body += data
                if first_text is None and dialect.text_event in body:
                    first_text = time.perf_counter() - start
        turns.append((time.perf_counter() - start, first_text))
        check(dialect, bytes(body), turn.answers, turn.words or args.chunks)


async def run(http, dialect, args, conversations: int, clients: int, ramp: float) -> list[tuple[float, float]]:
    turns: list[tuple[float, float]] = []
    remaining = iter(range(conversations))

    async def client(number: int) -> None:
        await asyncio.sleep(ramp * number / clients)
        for _ in remaining:
            await converse(http, dialect, args, turns)

    await asyncio.gather(*(client(number) for number in range(clients)))
    return turns


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--pids", required=True)
    parser.add_argument("--workflow", choices=WORKLOADS, default="bench")
    parser.add_argument("--conversations", type=int, default=40)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--chunks", type=int, default=200, help="as given to the model server")
    parser.add_argument("--warmup", type=int, default=2, help="conversations run first and not counted")
    parser.add_argument("--turns", type=int, default=5, help="the most turns to take in a conversation")
    parser.add_argument("--ramp", type=float, default=0, help="seconds over which the clients start")
    parser.add_argument("--dialect", choices=DIALECTS, default="native")
    args = parser.parse_args()
    pids, dialect = [int(pid) for pid in args.pids.split(",")], DIALECTS[args.dialect]()
    key = os.environ.get("TURNLOG_API_KEY")
    async with aiohttp.ClientSession(
        args.url,
        headers={"X-Api-Key": key} if key else None,
        connector=aiohttp.TCPConnector(limit=0),
        raise_for_status=True,
        timeout=aiohttp.ClientTimeout(300),
    ) as http:
        await run(http, dialect, args, args.warmup, args.warmup, 0)
        cpu, start = cpu_seconds(pids), time.perf_counter()
        turns = await run(http, dialect, args, args.conversations, args.clients, args.ramp)
        wall, cpu = time.perf_counter() - start, cpu_seconds(pids) - cpu
    elapsed, first_text = zip(*turns, strict=False)
    print(
        json.dumps(
            {
                "turns": len(turns),
                "turns_per_s": round(len(turns) / wall, 1),
                "cpu_ms_per_turn": round(1000 * cpu / len(turns), 2),
                "turn_ms_mean": round(1000 * statistics.mean(elapsed), 1),
                "first_text_ms_p50": round(1000 * statistics.median(first_text), 1),
                "first_text_ms_p99": round(1000 * statistics.quantiles(first_text, n=100, method="inclusive")[98], 1),
                "pss_mb": round(sum(p.memory_full_info().pss for p in family(pids)) / 2**20),
            }
        )
    )


if __name__ == "__main__":
    uvloop.run(main())
