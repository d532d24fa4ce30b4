"""What an agent is asked. What changes least comes first, so that providers' caches hit."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from msgspec.structs import replace

from turnlog.context.budget import cut, prompt_tokens, tokens
from turnlog.context.earlier_turns import EarlierTurns, thread_text
from turnlog.context.memory import Memory
from turnlog.context.step_outputs import output_texts
from turnlog.context.template_scope import TemplateScope
from turnlog.context.transcript import transcript
from turnlog.context.turn_setup import TurnSetup
from turnlog.context.window_limits import BLIND_TOKENS, first_try_limit, retry_limit
from turnlog.domain.capacity import UNKNOWN_CAPACITY, Capacity, model_name
from turnlog.domain.codec import as_text
from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import Invalid
from turnlog.domain.files import TEXT
from turnlog.domain.messages import Message
from turnlog.domain.steps import Step
from turnlog.domain.turns import Turn
from turnlog.workflow.templates import is_plain
from turnlog.workflow.tool_names import function_name


class _Room(NamedTuple):
    """How much of the earlier turns a prompt holds."""

    tokens: int
    plan_tokens: int | None = None
    """The latest plan has room of its own, and is whole unless this is set."""
    steady: bool = False
    """Old turns go several at a time."""


class StepPrompt:
    """The prompt of a step's next model call. It follows from the log, and is never stored."""

    def __init__(self, setup: TurnSetup, state: Conversation, turn: Turn, step: Step) -> None:
        self._setup, self._state, self._turn, self._step = setup, state, turn, step
        self._agent = setup.definition.agents[step.agent]
        self._earlier = EarlierTurns(setup, turn, step.agent)
        whole = setup.definition.history.tokens
        plan = tokens(setup.memory.plan or "") * self._earlier.plan_copies
        self._budget = max(whole - plan, whole // 4)

    def rendered_input(self) -> str | None:
        """The agent's `input` for this call. If the engine records it, `messages` uses what was recorded."""
        return self._input_within(self._room())

    def messages(self) -> tuple[Message, ...]:
        room, recorded = self._room(), self._step.input
        if self._step.input_left_out:
            return self._messages(room, self._input_within(room))
        if recorded and not room.steady:
            # The recorded input cannot shrink with the room, so the rest gives way.
            excess = tokens(recorded) - tokens(self._input_within(room) or "")
            room = room._replace(tokens=max(room.tokens - max(excess, 0), 0))
        return self._messages(room, recorded)

    def history(self) -> tuple[Message, ...]:
        """The part of `messages` that is of earlier turns."""
        return tuple(self._as_accepted(self._earlier.within(*self._room()).messages))

    def _as_accepted(self, earlier: list[Message]) -> list[Message]:
        """A file that the model has refused must not fail every later turn."""
        if not self._step.refused_files:
            return earlier
        return [each.without([file for file in each.attachments if file.media_type != TEXT]) for each in earlier]

    def _render(self, template: str, fitted: Memory, room: _Room) -> str:
        if is_plain(template):
            return template
        setup, turn, place, task = self._setup, self._turn, self._step.place, self._step.task
        try:
            return TemplateScope(replace(setup, memory=fitted), turn, place, task).render(template)
        except Invalid:
            # It needs an item or a field that did not fit.
            whole = TemplateScope(setup, turn, place, task).render(template)
            return cut(whole, room.tokens // 2 + tokens(template, turn.accepted.for_model))

    def _input_within(self, room: _Room) -> str | None:
        if not self._agent.input:
            return None
        return self._render(self._agent.input, self._earlier.within(*room).memory, room)

    def _system_message(self, fitted: Memory, room: _Room) -> Message:
        agent = self._agent
        parts = [self._render(agent.instructions, fitted, room)]
        parts += [message.content for message in fitted.opening if message.role == "system"]
        if agent.output is not None:
            parts.append(f"Answer with JSON alone, matching this JSON Schema: {as_text(agent.output)}")
        if agent.finish:
            parts.append(f"End by calling the tool {function_name(agent.finish)}.")
        return Message("system", "\n\n".join(parts))

    def _handed_over(self) -> Iterator[str]:
        """As text, since this agent may have none of those tools."""
        for before in self._turn.predecessors(self._step):
            work = dropwhile(lambda message: message.role == "user", transcript(self._turn, before))
            yield f"[What {before.agent} did before it handed over]\n{thread_text(list(work))}"

    def _messages(self, room: _Room, step_input: str | None) -> tuple[Message, ...]:
        earlier = self._earlier.within(*room)
        seen_from = self._setup.standpoint(self._turn, self._step.place)
        notes = [*output_texts(seen_from.turn, seen_from.place, self._agent.reads), *self._handed_over()]
        outputs = [Message("user", note) for note in notes]
        own = transcript(self._turn, replace(self._step, input=step_input))
        return self._system_message(earlier.memory, room), *self._as_accepted(earlier.messages), *outputs, *own

    def _request_tokens(self, room: _Room) -> int:
        """With the tools' descriptions, once a call has shown their size, and the room kept for the answer."""
        sizes = (call.request.extra for call in self._step.model_calls if call.request)
        extra = next(sizes, self._agent.max_tokens or 0)
        return prompt_tokens(self._messages(room, self._input_within(room))) + extra

    def _room(self) -> _Room:
        model = model_name(self._agent.provider or self._turn.accepted.provider, self._agent.model)
        capacity = self._turn.capacities.get(model, UNKNOWN_CAPACITY)
        if self._step.overflowed:
            return self._room_within(retry_limit(capacity), capacity)
        usual, limit = _Room(self._budget, steady=True), first_try_limit(capacity, self._state.completed_turns)
        if limit is None or self._request_tokens(usual) <= limit:
            return usual
        return self._room_within(limit, capacity)

    def _room_within(self, limit: int, capacity: Capacity) -> _Room:
        """For a request of at most `limit` tokens. Only the earlier turns can shrink."""
        least, plan_copies = self._request_tokens(_Room(0)), self._earlier.plan_copies
        nearly_refused = capacity.refused * 19 // 20
        if plan_copies and least > max(capacity.answered, nearly_refused):
            # The model cannot read the plan. If it stayed whole, every later turn would fail.
            free = max(limit - self._request_tokens(_Room(0, plan_tokens=0)), 0)
            return _Room(min(free // 4, self._budget), plan_tokens=free * 3 // 4 // plan_copies)
        free = max(limit - least, 0)
        if not capacity.answered:
            free = max(free, min((capacity.refused - least) // 2, BLIND_TOKENS))
        return _Room(min(free, self._budget))
