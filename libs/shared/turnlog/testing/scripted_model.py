"""A model that gives each agent the replies that a test has written for it."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from turnlog.context.budget import prompt_tokens, tokens
from turnlog.domain.calls import ROUTER
from turnlog.domain.codec import Json, as_text
from turnlog.domain.errors import Invalid
from turnlog.domain.jobs import ModelCall, ToolSpec
from turnlog.domain.messages import Message, ToolCall
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.usage import Usage
from turnlog.projections.views import arguments_of
from turnlog.testing.replies import Hang, ScriptedCall
from turnlog.workflow.mistakes import suggest

PROVIDER = MODEL = "scripted"
TIMED_OUT = "model.timeout"


@dataclass(frozen=True)
class Request:
    """What one model call was asked."""

    agent: str
    messages: list[Json]
    tools: list[Json]
    output_schema: Json | None
    provider: str | None
    model: str | None
    temperature: float | None
    max_tokens: int | None

    @property
    def text(self) -> str:
        """The content of all of its messages."""
        return "\n".join(message["content"] for message in self.messages)


def _message(message: Message) -> Json:
    shown: Json = {"role": message.role, "content": message.content}
    if message.tool_calls:
        shown["tool_calls"] = [
            {"id": call.id, "name": call.name, "arguments": arguments_of(call)} for call in message.tool_calls
        ]
    if message.tool_call_id:
        shown["tool_call_id"] = message.tool_call_id
    return shown


def _request(agent: str, call: ModelCall, tools: Sequence[ToolSpec]) -> Request:
    messages = [_message(message) for message in call.messages]
    offered = [{"name": tool.name, "description": tool.description, "parameters": tool.parameters} for tool in tools]
    return Request(
        agent, messages, offered, call.output_schema, call.provider, call.model, call.temperature, call.max_tokens
    )


class ScriptedModel:
    def __init__(self, replies: Mapping[str, object], agents: Collection[str]) -> None:
        self.requests: list[Request] = []
        self.replies: defaultdict[str, Any] = defaultdict(list)
        """By agent, the replies that are left, or a function that gives every reply."""
        self._router = ROUTER if "router" in agents else "router"
        self._call_numbers = itertools.count(1)
        for agent, script in replies.items():
            if agent not in agents and agent != self._router:
                remedy = suggest(agent, [*agents, self._router])
                raise Invalid("agent.unknown", f"replies: there is no agent {agent!r}. {remedy}")
            self.replies[agent] = list(script) if isinstance(script, list | tuple) else script

    def _next_reply(self, request: Request) -> object:
        agent, script = request.agent, self.replies[request.agent]
        if callable(script):
            return script(request)
        if not isinstance(script, list):
            self.replies[agent] = []
            return script
        if not script:
            asked = request.messages[-1]
            raise AssertionError(
                f"The agent {agent!r} has no reply left. Add one to replies[{agent!r}]. "
                f"The last message of its prompt is the {asked['role']}'s: {asked['content'][:500]!r}"
            )
        reply = script.pop(0)
        return reply(request) if callable(reply) else reply

    def _reply(self, agent: str, scripted: object) -> Reply:
        parts = scripted if isinstance(scripted, list | tuple) else [scripted]
        calls = [part for part in parts if isinstance(part, ScriptedCall)]
        if calls:
            text = "".join(part for part in parts if isinstance(part, str))
            return Reply(text, tuple(ToolCall(f"call_{next(self._call_numbers)}", c.name, c.arguments) for c in calls))
        if scripted is None or not as_text(scripted).strip():
            raise AssertionError(f"A reply of the agent {agent!r} is blank. For a model that gives none, use fail().")
        return Reply(as_text(scripted))

    async def answer(self, agent: str, call: ModelCall, tools: Sequence[ToolSpec]) -> Reply | Failure:
        request = _request(self._router if agent == ROUTER else agent, call, tools)
        self.requests.append(request)
        scripted = self._next_reply(request)
        answer: Reply | Failure
        if isinstance(scripted, Failure):
            answer = scripted
        elif isinstance(scripted, Hang):
            answer = Failure(TIMED_OUT, f"The model did not finish within {call.timeout:g} s.", retryable=True)
        else:
            answer = self._reply(request.agent, scripted)
            written = tokens(answer.text, *(tool_call.arguments for tool_call in answer.tool_calls))
            answer = replace(answer, usage=Usage(input=prompt_tokens(call.messages), output=written))
        return replace(answer, provider=call.provider or PROVIDER, model=call.model or MODEL)
