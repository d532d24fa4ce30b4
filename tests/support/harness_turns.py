"""Replies for a harness, and the parts of its turns and prompts that tests look at."""

import itertools

import pytest

from turnlog.client import TurnFailed
from turnlog.testing import fail

BAD_REQUEST = fail("model.bad_request")
OVERFLOW = fail("model.context_overflow")


def numbered(*agents):
    """Replies that never run out: the agent `writer` says "writer 1", "writer 2" and so on."""

    def replies():
        numbers = itertools.count(1)
        return lambda request: f"{request.agent} {next(numbers)}"

    return {agent: replies() for agent in agents}


def failed(conversation, message="hello", **options):
    """The turn, which must not complete."""
    with pytest.raises(TurnFailed) as failure:
        conversation.send(message, **options)
    return failure.value.turn


def ran(turn):
    return [step.agent for step in turn.steps]


def results(turn):
    return [call.result for step in turn.steps for call in step.tool_calls]


def requests_of(harness, agent):
    return [request for request in harness.requests if request.agent == agent]


def instructions(request):
    return request.messages[0]["content"]


def said(request):
    """A prompt's messages after the instructions."""
    return [message["content"] for message in request.messages[1:]]


def text_of(request):
    """Unlike `request.text`, without the instructions, in which a test's words might be found by chance."""
    return "\n".join(said(request))


def assert_every_call_is_answered(harness):
    for request in harness.requests:
        asked = [call["id"] for message in request.messages for call in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in request.messages if message["role"] == "tool"]
