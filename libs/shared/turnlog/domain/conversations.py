"""What a whole log adds up to. It needs no workflow, so replay works whatever became of the files."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import asdict, replace

from turnlog.domain import events as e
from turnlog.domain.backlog import Background, Queued, background_of
from turnlog.domain.capacity import Capacity, learned
from turnlog.domain.effects import effects_of
from turnlog.domain.immutable import Value
from turnlog.domain.past import MAX_EFFECTS, Effect, Kept, Past, Ref, Replacing
from turnlog.domain.titles import opening_of, title_from
from turnlog.domain.turn_events import BrokenLog, evolve_turn
from turnlog.domain.turns import Turn
from turnlog.domain.usage import NO_USAGE, Usage
from turnlog.domain.wait_events import with_settlement

_BESIDE_THE_TURN = e.ConversationEvent | e.QueueEvent


class Conversation(Value, frozen=True):
    """Between turns its size does not depend on the length of the log, but for `keep: all`."""

    id: str
    version: int
    owner: str
    workflow: str
    session_id: str
    created_at: datetime
    last_activity: datetime
    user: str | None = None
    title: str | None = None
    """As set, or from the first completed message."""
    one_shot: bool = False
    has_opening: bool = False
    """The first event holds inputs or history."""
    usage: Usage = NO_USAGE
    completed_turns: int = 0
    plans: int = 0
    worked: bool = False
    """A turn has completed in which an agent ran."""
    plan: Ref | None = None
    task: Ref | None = None
    kept: dict[str, tuple[Kept, ...]] = {}
    effects: tuple[Effect, ...] = ()
    capacities: dict[str, Capacity] = {}
    holders: dict[str, str] = {}
    """By route, the agent that its first step was last handed to."""
    replacements: int = 0
    """How many turns have replaced others."""
    queue: tuple[Queued, ...] = ()
    queued_in_turn: int = 0
    """How many turns were queued or delayed since the unfinished turn began."""
    background: tuple[Background, ...] = ()
    turn: Turn | None = None
    """The turn that runs or waits."""
    has_feedback: bool = False
    first_message: str | None = None
    """While the conversation is new: the opening of its first turn, if that ended without completing."""
    forked_from: str | None = None
    """These two stay the last fields: migrations have added them to the end of stored snapshots."""

    @property
    def is_new(self) -> bool:
        return self.title is None or self.completed_turns == 0

    @property
    def shown_title(self) -> str | None:
        """Until it has a title, its first message stands in."""
        unfinished = opening_of(self.turn.accepted) if self.turn else None
        return self.title or title_from(self.first_message or unfinished)

    def queued(self, turn_id: str) -> Queued | None:
        return next((each for each in self.queue if each.id == turn_id), None)

    @property
    def is_busy(self) -> bool:
        """A delayed turn holds up nothing."""
        return self.turn is not None or not all(each.is_delayed for each in self.queue)

    @property
    def next_timer(self) -> datetime | None:
        """The queue and the background approvals wait for the unfinished turn."""
        if self.turn:
            return self.turn.next_timer
        expiries = (each.wait.request.expires_at for each in self.background)
        return min([*(each.joins_at for each in self.queue), *expiries], default=None)

    @property
    def past(self) -> Past:
        return Past(**{name: getattr(self, name) for name in Past.__struct_fields__})

    def rewound(self, replacing: Replacing | None) -> "Conversation":
        """As a turn that replaces others finds it."""
        if replacing is None:
            return self
        effects = (*self.effects, *replacing.effects)[-MAX_EFFECTS:]
        return replace(self, **asdict(replacing.past), effects=effects)


def _created(conversation_id: str, record: e.Record) -> Conversation:
    event = record.event
    if not isinstance(event, e.ConversationCreated):
        raise BrokenLog("the log does not start with conversation.created")
    return Conversation(
        id=conversation_id,
        version=1,
        owner=event.owner,
        workflow=event.workflow,
        session_id=event.session_id,
        created_at=record.at,
        last_activity=record.at,
        user=event.user,
        title=event.title,
        one_shot=event.one_shot,
        has_opening=bool(event.inputs or event.history),
    )


def _with_completed(state: Conversation, turn: Turn) -> Conversation:
    if turn.accepted.replaces:
        state = replace(state.rewound(turn.accepted.replaces), replacements=state.replacements + 1)
    kept = dict(state.kept)
    for step in turn.steps.values():
        if step.keep:
            refs = (*kept.get(step.agent, ()), Kept(step.ref, step.structured))
            kept[step.agent] = refs if step.keep == e.KEEP_ALL else refs[-step.keep :]
    if turn.routed and (holder := turn.holders.get((0,))):
        state = replace(state, holders=state.holders | {turn.routed.route: turn.steps[holder].agent})
    if turn.routed and turn.routed.produces == "plan":
        state = replace(state, plan=turn.answer_ref, plans=state.plans + 1, task=state.task or turn.first_version)
    title = state.title or title_from(opening_of(turn.accepted))
    return replace(
        state,
        kept=kept,
        completed_turns=state.completed_turns + 1,
        worked=state.worked or bool(turn.steps),
        title=title,
        first_message=None if title else state.first_message,
    )


def _with_ended(state: Conversation, turn: Turn) -> Conversation:
    model_calls = [call for step in turn.steps.values() for call in step.model_calls]
    state = replace(
        state,
        version=turn.version,
        turn=None,
        queued_in_turn=0,
        last_activity=turn.since,
        usage=state.usage + turn.usage,
        capacities=learned(state.capacities, model_calls),
    )
    if turn.status == "completed":
        return _with_completed(state, turn)
    if state.is_new:
        state = replace(state, first_message=state.first_message or opening_of(turn.accepted))
    background = tuple(each for each in state.background if each.turn_id != turn.id)
    return replace(state, effects=(*state.effects, *effects_of(turn))[-MAX_EFFECTS:], background=background)


def _without_queued(state: Conversation, turn_id: str | None) -> Conversation:
    return replace(state, queue=tuple(each for each in state.queue if each.id != turn_id))


def _started_in(state: Conversation, turn: Turn) -> Turn:
    replacing = turn.accepted.replaces
    kept_until = replacing.first_version if replacing else turn.first_version
    replies = [each.reply for each in state.background if each.turn_version < kept_until]
    replies += [
        decided.reply for each in state.queue if (decided := each.event.turn.resumes) and decided.decision.approve
    ]
    calls, effects = tuple(reply.tool_calls[0] for reply in replies), state.rewound(replacing).effects
    return replace(turn, capacities=state.capacities, effects=effects, calls_to_come=calls)


def _beside_the_turn(state: Conversation, event: e.ConversationEvent | e.QueueEvent, record: e.Record) -> Conversation:
    at = record.at
    state = replace(state, version=record.version, turn=state.turn and replace(state.turn, last_event_at=at))
    match event:
        case e.ConversationRenamed():
            return replace(state, title=event.title)
        case e.ConversationForked():
            return replace(state, created_at=at, last_activity=at, one_shot=False, forked_from=event.source)
        case e.TurnRated():
            return replace(state, has_feedback=True)
        case e.ApprovalSettled() if any(each.wait.id == event.approval_id for each in state.background):
            background = tuple(each for each in state.background if each.wait.id != event.approval_id)
            turn = state.turn and with_settlement(state.turn, event, record.version)
            return replace(state, background=background, turn=turn)
        case e.TurnQueued() if record.turn_id:
            queue = (*state.queue, Queued(record.turn_id, record.version, at, event))
            return replace(state, queue=queue, queued_in_turn=state.queued_in_turn + 1 if state.turn else 0)
        case e.TurnWithdrawn() if state.queued(record.turn_id or ""):
            return _without_queued(state, record.turn_id)
    raise BrokenLog(f"event {record.version} cannot happen here")


def evolve(conversation_id: str, state: Conversation | None, record: e.Record) -> tuple[Conversation, Turn | None]:
    """The state after the record, and the turn that the record ended, which that state no longer holds."""
    event, version = record.event, state.version if state else 0
    if record.version != version + 1:
        raise BrokenLog(f"event {record.version} follows event {version}")
    if state is None:
        return _created(conversation_id, record), None
    if isinstance(event, _BESIDE_THE_TURN):
        return _beside_the_turn(state, event, record), None
    turn = evolve_turn(state.turn, record)
    if state.turn is None:
        state = _without_queued(state, turn.id)
        turn = _started_in(state, turn)
    elif isinstance(event, e.ApprovalRequested) and event.background:
        asked = background_of(turn, event.approval_id, state.rewound(turn.accepted.replaces).past)
        state = replace(state, background=(*state.background, asked))
    if turn.ended:
        return _with_ended(state, turn), turn
    return replace(state, version=record.version, turn=turn, last_activity=turn.started_at), None


def fold(conversation_id: str, state: Conversation | None, records: Iterable[e.Record]) -> Conversation | None:
    for record in records:
        state, _ = evolve(conversation_id, state, record)
    return state
