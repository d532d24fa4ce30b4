"""Attempts at one code agent's step, on a log that outlasts them. The agent is a function of the test."""

import asyncio
from pathlib import Path

import msgspec

from turnlog.domain.codec import encode
from turnlog.domain.jobs import CodeRun, ModelCall, ToolRun
from turnlog.domain.outcomes import Reply
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.tool import ToolContext
from turnlog.toolbox.code_agents.session import CodeSession
from turnlog.toolbox.folder_tools import FolderTools
from turnlog.toolbox.function import Function


class Screen:
    def __init__(self):
        self.text, self.clears = "", 0

    def write(self, text):
        self.text += text

    def clear(self):
        self.text, self.clears = "", self.clears + 1


class Step:
    """Each of `answers` is a Reply or a Failure, or a tuple of the pieces to stream and then one of those."""

    def __init__(self, key="step-1"):
        self.records, self.answers, self.asked, self.screen = {}, [], [], Screen()
        self.settings, self.default_model, self.retries = ModelCall(()), "default", 0
        self._key = key

    async def read_files(self, attachments):
        return {}

    def model_name(self, call):
        return call.model or self.default_model

    async def ask_model(self, call, tools, on_text):
        self.asked.append((call, tools))
        answer = self.answers.pop(0) if self.answers else Reply(f"answer {len(self.asked)}")
        *pieces, answer = answer if isinstance(answer, tuple) else [answer]
        for piece in pieces:
            on_text(piece)
        return answer

    async def pause(self, call, seconds, tries):
        return seconds

    async def save(self, key, recorded):
        self.records[key] = msgspec.json.decode(encode(recorded), type=RecordedCall)
        return True

    async def _attempt(self, agent):
        tools = FolderTools(Path("unused"), asyncio.SelectorEventLoop, lambda *_, **__: None)
        tools.replace("test:agent", {"agent": Function(agent)})
        function = ToolRun("test:agent", "agent", {}, ToolContext(idempotency_key=self._key, user="ada"), timeout=5)
        run = CodeRun(function, self.settings, "hello", retries=self.retries)
        try:
            return await CodeSession(run, self.records, self, self.screen).run(tools.run_code)
        finally:
            await tools.close()

    def attempt(self, agent):
        return asyncio.run(self._attempt(agent))

    def value(self, work):
        """What `await work(context)` gives in a new attempt. What it raises is raised."""
        outcome = []

        async def agent(context):
            outcome.extend(await asyncio.gather(work(context), return_exceptions=True))

        result = self.attempt(agent).result
        assert not result.is_error, result
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]
