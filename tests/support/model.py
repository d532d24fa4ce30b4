"""A scripted OpenAI-compatible model on loopback.

`model.on("writer", "first answer", Tools(("look_up", {"id": 1})), Status(500), Held("half", " the rest"))` queues
answers for the calls whose system message holds "writer"; the key "router" is the router. An answer may also be a
function of the `Call`. With nothing queued, the router names the last `route=NAME` in the new message, and an agent
says its system message's first line and the number of its call: "writer 1".
"""

import asyncio
import itertools
import json
import re
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.waiting import eventually

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 2}}
_ids = itertools.count(1)


@dataclass
class Call:
    body: dict
    headers: dict
    size: int

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def is_router(self):
        return self.system.startswith("You route messages.")

    @property
    def text(self):
        """Everything after the system message."""
        contents = (message.get("content") or "" for message in self.messages[1:])
        return "\n".join(each if isinstance(each, str) else each[0].get("text", "") for each in contents)

    @property
    def files(self):
        """The parts that are not text."""
        lists = (message["content"] for message in self.messages if isinstance(message["content"], list))
        return [part for parts in lists for part in parts if part["type"] != "text"]

    def matches(self, key):
        return key == "router" if self.is_router else key in self.system


class Tools:
    """Calls to tools: (name, arguments) pairs. Arguments that are a string are sent as they are."""

    def __init__(self, *calls, text=""):
        self.calls, self.text = calls, text


@dataclass
class Status:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None


@dataclass
class Cut:
    """Text, then the given finish reason; with none, the stream just ends."""

    text: str
    finish: str | None = None


@dataclass
class Endless:
    """The same delta, for as long as anyone reads."""

    delta: dict


@dataclass
class Held:
    """A barrier: sends `first`, and sends `rest` once the test calls `release`."""

    first: str = ""
    rest: str = "done"
    reached: bool = False
    released: bool = False
    disconnected: bool = False
    meanwhile: deque = field(default_factory=deque)
    """Texts that the test adds are sent while it holds."""

    def wait(self, seconds=30):
        eventually(lambda: self.reached, seconds)
        return self

    def release(self):
        self.released = True


def _frame(delta=None, finish=None, **more):
    chunk = {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}], **more}
    return f"data: {json.dumps(chunk)}\n\n".encode()


class ScriptedModel:
    def __init__(self):
        self.reset()

    def reset(self):
        self.calls, self._queues, self._counts = [], defaultdict(deque), defaultdict(int)
        self.default = None

    def on(self, key, *answers):
        self._queues[key].extend(answers)

    def hold(self, key, first="", rest="done"):
        self.on(key, held := Held(first, rest))
        return held

    def calls_of(self, key):
        return [call for call in self.calls if call.matches(key)]

    def _answer(self, call):
        name = call.system.splitlines()[0]
        self._counts[name] += 1
        queue = next((queue for key, queue in list(self._queues.items()) if queue and call.matches(key)), None)
        answer = queue.popleft() if queue else self.default
        answer = answer(call) if callable(answer) else answer
        if answer is not None:
            return answer
        if call.is_router:
            return ["no idea", *re.findall(r"route=(\w+)", call.text.rpartition("New message:")[2])][-1]
        return f"{name} {self._counts[name]}"

    async def _complete(self, request):
        raw = await request.read()
        self.calls.append(call := Call(json.loads(raw), dict(request.headers), len(raw)))
        answer = self._answer(call)
        if isinstance(answer, Status):
            error = {"error": {"message": answer.message, "code": answer.code}}
            return web.json_response(error, status=answer.status, headers=answer.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        finish = "stop"
        while isinstance(answer, Endless):
            await response.write(_frame(answer.delta))
            await asyncio.sleep(0)
        if isinstance(answer, Held):
            await response.write(_frame({"content": answer.first}))
            answer.reached = True
            try:
                while not answer.released:
                    while answer.meanwhile:
                        await response.write(_frame({"content": answer.meanwhile.popleft()}))
                    await asyncio.sleep(0.01)
            finally:
                answer.disconnected = not answer.released
            delta = {"content": answer.rest}
        elif isinstance(answer, Tools):
            functions = [{"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in answer.calls]
            calls = [{"index": i, "id": f"call_{next(_ids)}", "function": f} for i, f in enumerate(functions)]
            delta, finish = {"content": answer.text, "tool_calls": calls}, "tool_calls"
        elif isinstance(answer, Cut):
            delta, finish = {"content": answer.text}, answer.finish
        else:
            delta = {"content": answer if isinstance(answer, str) else json.dumps(answer)}
        await response.write(_frame(delta))
        if finish:
            await response.write(_frame(finish=finish, usage=USAGE) + b"data: [DONE]\n\n")
        return response

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
