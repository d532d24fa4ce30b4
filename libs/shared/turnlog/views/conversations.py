"""Conversations, their logs and their agents' threads."""

from datetime import datetime
from typing import Literal

from turnlog.domain.codec import Json
from turnlog.domain.events import Produces
from turnlog.domain.sources import Source
from turnlog.domain.turns import TurnStatus
from turnlog.views.base import FileView, ToolCallView, UsageView, View
from turnlog.views.waits import QuestionView

ConversationStatus = Literal["idle", "running", "waiting"]


class ConversationSummary(View):
    id: str
    """The conversation's id."""
    title: str | None
    """As set, or else the first 60 characters of the first completed message. Until then, of the first message."""
    workflow: str
    """The workflow that answers its messages."""
    user: str | None = None
    """The end user whose conversation it is."""
    status: ConversationStatus = "idle"
    """That of its unfinished turn, if it has one."""
    last_activity: datetime
    """When it was made, or a turn last started or ended."""
    forked_from: str | None = None
    """The id of the conversation that it is a fork of, which may since have been deleted."""


class HistoryMessage(View):
    role: Literal["user", "assistant"]
    """Whether it was sent to the workflow or came from it."""
    content: str
    """Its text."""
    attachments: list[FileView] = []
    """The files that came with it."""
    turn_id: str
    """The turn that it belongs to."""
    produces: Produces
    """What the message's turn produced."""
    source: Source = "user"
    """Who wrote it, or started the turn that it answers."""


class PlanVersion(View):
    turn_id: str
    """The turn that wrote it."""
    message: str
    """The start of that turn's message."""
    source: Source
    """Who wrote the message."""


class PlanView(View):
    text: str | None
    """The whole plan. Null if the turn has committed none."""
    notice: str | None
    """The workflow's remark on the turn's answer."""


class ActiveTurn(View):
    """A turn that has not ended."""

    turn_id: str
    """For reading, following or cancelling it."""
    status: TurnStatus
    """`queued`, `running` or `waiting`."""
    message: str
    """The message that started it."""
    attachments: list[FileView] = []
    """The message's files."""
    source: Source = "user"
    """Who or what sent the message."""
    question: QuestionView | None = None
    """The one that the next message answers."""
    not_before: datetime | None = None
    """When a delayed turn joins the queue."""


class ConversationView(ConversationSummary):
    session_id: str
    """Conversations with the same one list their threads together."""
    version: int
    """The number of its last event."""
    history: list[HistoryMessage]
    """Its newest whole turns: up to 100 messages and 1 MB, and at least the last turn."""
    has_earlier_history: bool = False
    """Whether `GET .../history` has messages from before these."""
    latest_plan: str | None
    """The document that the conversation refines, however long ago it was written."""
    active_turn: ActiveTurn | None
    """The turn that runs or waits."""
    queued_turns: list[ActiveTurn] = []
    """Those that wait to start, delayed ones too, in the order of acceptance."""
    usage: UsageView
    """Of all its turns."""
    created_at: datetime
    """When it was made or forked."""


class EventView(View):
    version: int
    """Its number in the conversation's log, from 1."""
    type: str
    """Such as `turn.accepted`."""
    turn_id: str | None
    """Null for an event about the conversation as a whole."""
    at: datetime
    """When it was recorded."""
    data: Json
    """The fields of its type. Those with their default value are left out."""


class ThreadView(View):
    """A transcript, in a workflow that has `threads`."""

    id: str
    """The thread's id."""
    conversation_id: str
    """The conversation that it is in."""
    agent: str | None
    """Whose it is. Null for one that the agents share, or fork from."""
    parent_id: str | None
    """The thread that it was forked from."""


class ThreadMessage(View):
    role: str
    """`user`, `assistant` or `tool`."""
    content: str
    """Its text, or a tool's result."""
    agent: str | None
    """The agent whose step added it."""
    tool_calls: list[ToolCallView]
    """The calls that an assistant's message asks for."""
    tool_call_id: str | None
    """The call that a tool's message answers."""


class ThreadWithMessages(ThreadView):
    messages: list[ThreadMessage]
    """All of them, oldest first."""
