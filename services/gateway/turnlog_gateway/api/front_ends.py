"""What AG-UI and the AI SDK share: a front end's own list of messages, and turns that pause between requests."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import ConfigDict

from turnlog.domain.errors import Invalid, NotFound, TooLarge
from turnlog.domain.files import MAX_ATTACHMENTS
from turnlog.projections.updates import START
from turnlog.requests import Body, Inputs, NewMessage, ProviderName, RouteName, WhenBusy
from turnlog.tool import MAX_MESSAGE_CHARS
from turnlog.views import ApprovalView, TurnView
from turnlog_gateway.api.content_parts import MessageContent, references, store_files, text_in
from turnlog_gateway.conversations.messages import NamedConversation
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.streaming.follower import TurnFollower


class Lenient(Body):
    model_config = ConfigDict(extra="ignore")


class MessageOptions(Lenient):
    inputs: Inputs = None
    route: RouteName = None
    provider: ProviderName = None
    on_busy: WhenBusy = None


class Listed(NamedTuple):
    """A user's message in the front end's list."""

    position: int
    id: str | None
    content: MessageContent | None
    place: str


def _last_run(listed: Sequence[Listed]) -> list[Listed]:
    """The last message, and those that stand right before it with no answer between."""
    start = len(listed) - 1
    while start and listed[start - 1].position == listed[start].position - 1:
        start -= 1
    return list(listed[start:])


def ids_of(listed: Sequence[Listed]) -> list[str | None]:
    return [each.id and each.id[:256] for each in listed]


async def new_message(
    service: Service, named: NamedConversation, listed: Sequence[Listed], options: MessageOptions
) -> NewMessage:
    """All that the user has said since the last turn, as one message."""
    if not listed:
        raise Invalid("request.invalid", "messages: there is no user message.")
    run = _last_run(listed)
    *earlier, last = run[-named.count_unsent(ids_of(run)) :]
    text, files = text_in(last.content), await store_files(service, last.content, last.place)
    for each in reversed(earlier):
        # A message that was refused stays in the front end's list, and must not get every later one refused.
        with suppress(Invalid, TooLarge):
            more_text = "\n\n".join(filter(None, (text_in(each.content), text)))
            more_files = await store_files(service, each.content, each.place) + files
            if len(more_text) <= MAX_MESSAGE_CHARS and len(more_files) <= MAX_ATTACHMENTS:
                text, files = more_text, more_files
    chosen = {name: getattr(options, name) for name in MessageOptions.model_fields}
    return NewMessage(message=text, attachments=references(files), **chosen)


class PauseId(NamedTuple):
    """It says where a stream stopped, so that any gateway can go on from there, even after the turn has ended."""

    turn_id: str
    version: int
    approval_id: str

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> "PauseId":
        if match := re.fullmatch(r"([^.]+)\.([0-9]{1,9})\.([^.]+)", text):
            return cls(match[1], int(match[2]), match[3])
        raise _no_pause(text)


def _no_pause(text: str) -> NotFound:
    return NotFound("interrupt.not_found", f"The thread has no interrupt {text[:200]!r}.")


async def paused_turn(service: Service, named: NamedConversation, ids: Sequence[PauseId]) -> TurnView:
    """The turn that asked for these approvals, as it was when it last paused."""
    last = max(ids, key=lambda each: each.version)
    paused = await service.turns.read_at(named.id, last.turn_id, last.version) if named.exists else None
    if paused is None:
        raise _no_pause(str(last))
    approval_ids = {approval.approval_id for approval in paused.approvals}
    for each in ids:
        if each.approval_id not in approval_ids:
            raise _no_pause(str(each))
    return paused


async def from_start(service: Service, follower: TurnFollower) -> tuple[TurnFollower, TurnView | None]:
    """The same turn from its start and, if `follower` starts at an answer, the turn as it was when it asked."""
    if not follower.answer_version:
        return follower, None
    conversation_id, turn_id = follower.conversation_id, follower.turn_id
    paused = await service.turns.read_at(conversation_id, turn_id, follower.answer_version - 1)
    return await service.turns.follow(conversation_id, turn_id, START), paused


def to_decide(turn: TurnView) -> list[ApprovalView]:
    return [approval for approval in turn.approvals if approval.holds_turn and approval.may_decide]


def needs_caller(follower: TurnFollower) -> bool:
    """While only staff can move the turn on, a stream stays open."""
    if follower.status != "waiting":
        return False
    turn = follower.view()
    return bool(turn.question or to_decide(turn))
