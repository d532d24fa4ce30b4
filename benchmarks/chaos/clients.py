"""Clients that retry with an idempotency key and resume by id, on whichever gateway, and check what they get."""

import asyncio
import json
import time
import uuid
from collections import defaultdict

import aiohttp

from tests.support.api import Event, outputs, texts

LOST = (aiohttp.ClientError, ConnectionError)
STUCK_SECONDS = 120
FAILING_TOOLS = ("crash", "hang")


class Clients:
    def __init__(self, urls, rng):
        self.urls, self.rng = urls, rng
        self.seconds = []
        self.problems = defaultdict(list)

    async def _until_done(self, attempt):
        while True:
            try:
                if result := await attempt(self.rng.choice(self.urls)):
                    return result
            except LOST as error:
                if getattr(error, "status", 503) != 503:
                    raise
            await asyncio.sleep(0.1)

    async def _json(self, http, method, path, **options):
        async def attempt(url):
            async with http.request(method, url + path, **options) as response:
                return await response.json()

        return await self._until_done(attempt)

    async def _stream(self, http, path, message):
        seen, headers = [], {"Idempotency-Key": str(uuid.uuid4())}

        async def attempt(url):
            resume = {"Last-Event-ID": seen[-1].id} if seen else {}
            request = http.post(f"{url}{path}/messages/stream", json={"message": message}, headers=headers | resume)
            async with request as response:
                while (frame := await response.content.readuntil(b"\n\n")).endswith(b"\n\n"):
                    if not frame.startswith(b":"):
                        id_, name, data = (line.partition(": ")[2] for line in frame.decode().split("\n")[:3])
                        seen.append(Event(id_, name, json.loads(data)))
                        if name == "complete":
                            return True
            return False

        await self._until_done(attempt)
        return seen

    def _check(self, turn, seen):
        message = turn["message"]
        if turn["status"] != "completed":
            self.problems["not completed"].append(f"{message}: {turn['error']}")
        if turn["routerFallback"]:
            self.problems["the router's answer was not used"].append(f"{message}: {turn['routerFallback']}")
        if texts(seen) != outputs(turn):
            self.problems["client's text differs"].append(message)
        for call in (call for step in turn["steps"] for call in step["toolCalls"]):
            if call["isError"] and call["name"] not in FAILING_TOOLS:
                self.problems["an innocent tool got an error"].append(f"{call['callId']}: {call['result']}")
            elif not call["isError"] and call["name"] in FAILING_TOOLS:
                self.problems["a failing tool got no error"].append(call["callId"])

    async def converse(self, http, workflow, requests):
        """One conversation, with a turn for each request. It ends early if a turn is stuck."""
        key = {"Idempotency-Key": str(uuid.uuid4())}
        created = await self._json(http, "POST", "/api/conversations", json={"workflow": workflow}, headers=key)
        path = f"/api/conversations/{created['id']}"
        for request in requests:
            message, started = f"turn={uuid.uuid4().hex[:12]} {request}", time.monotonic()
            try:
                seen = await asyncio.wait_for(self._stream(http, path, message), STUCK_SECONDS)
            except TimeoutError:
                self.problems["stuck"].append(message)
                return
            finally:
                self.seconds.append(time.monotonic() - started)
            self._check(await self._json(http, "GET", f"{path}/turns/{seen[0].data['turnId']}"), seen)
