"""model_server.py with outages, tool calls and a record of each request. It takes the same arguments.

A message says `turn=NAME`, and may go on with `tools=quick,slow*3`: the calls of the turn's first reply.
POST /outage with {"models": [...], "status": 503, "seconds": 60} refuses those models' requests for that long.
GET /stats also counts the requests that were `refused`, and lists those that were `answered`.
"""

import json
import re
import time

import uvloop
from model_server import CLOSING, OPENING, Connection, json_reply, main, stats, tool_call

TURN = re.compile(rb"turn=(\w+)(?: tools=([\w,*]+))?")
AGENT = re.compile(r"You are the (\w+)")
API_KEY = re.compile(rb"(?i)authorization: bearer (\S+)")

outages = {}
stats.update(refused=0, answered=[])


def refusal(status):
    body = b'{"error": {"message": "Try again later."}}'
    return b"HTTP/1.1 %d No\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (
        status,
        len(body),
        body,
    )


def tool_names(wanted):
    for entry in wanted.split(","):
        name, _, times = entry.partition("*")
        yield from [name] * int(times or 1)


def tool_calls(turn, wanted):
    """Each call's id is also its argument, so that the log and the tool know it by one name."""
    frames = []
    for index, name in enumerate(tool_names(wanted)):
        call = f"{turn}-{index}"
        frames.append(tool_call(index, call, name, {"call": call}))
    return OPENING + b"".join(frames) + CLOSING


class FaultyConnection(Connection):
    def answer(self, head, body):
        request, now = json.loads(body), time.time()
        if head.startswith(b"POST /outage"):
            until = now + request["seconds"]
            outages.update(dict.fromkeys(request["models"], (request["status"], until)))
            self.transport.write(json_reply({"until": until}))
            return
        status, until = outages.get(request["model"], (None, 0))
        if now < until:
            stats["refused"] += 1
            self.transport.write(refusal(status))
            return

        turn, wanted = (part.decode() for part in TURN.findall(body)[-1])
        messages = request["messages"]
        agent = "router" if request["model"] == "router" else AGENT.search(messages[0]["content"])[1]
        earlier_replies = int(messages[-1]["role"] == "tool")
        if wanted and not earlier_replies:
            self.transport.write(tool_calls(turn, wanted))
            ended = now
        else:
            super().answer(head, body)
            ended = now + self.chunks * self.gap
        call, key = f"{turn}-{agent}-{earlier_replies}", API_KEY.search(head)[1].decode()
        stats["answered"].append({"call": call, "api_key": key, "began": now, "ended": ended})


if __name__ == "__main__":
    uvloop.run(main(FaultyConnection))
