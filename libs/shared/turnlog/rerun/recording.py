"""What one recorded turn can answer: each call by what it asked, and each wait by what the person was asked."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from turnlog.context.requests import code_run
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.calls import CallKey, CodeKey, ModelKey, RouterKey, ToolKey
from turnlog.domain.codec import Json
from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.digests import code_digest, request_digest
from turnlog.domain.jobs import ModelCall
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.steps import Step
from turnlog.domain.team_tools import is_team_tool
from turnlog.domain.turns import Turn
from turnlog.domain.waits import ApprovalWait
from turnlog.projections.model_calls import calls_in

T = TypeVar("T")
_Answer = tuple[Reply | Failure, timedelta]
"""A model's, and how long it took."""


class Found(NamedTuple, Generic[T]):
    version: int
    value: T


class Shelf(Generic[T]):
    """Of things with one key, each goes back to the place in the turn that had it, or else in the order of the log.

    Branches that ask the same, as when drafts are sampled, get their answers in any order.
    """

    def __init__(self, repeats_last: bool = False) -> None:
        self._repeats_last = repeats_last
        self._found: dict[Hashable, dict[str, Found[T]]] = {}

    def put(self, key: Hashable, place: str, version: int, value: T) -> None:
        self._found.setdefault(key, {})[place] = Found(version, value)

    def take(self, key: Hashable, place: str) -> Found[T] | None:
        found = self._found.get(key)
        if not found:
            return None
        place = place if place in found else next(iter(found))
        return found[place] if self._repeats_last and len(found) == 1 else found.pop(place)


def call_key(use: str | None, name: str, arguments: Json | None) -> Hashable:
    return use, name, msgspec.json.encode(arguments or {}, order="sorted")


def approval_key(wait: ApprovalWait) -> Hashable:
    return call_key(wait.call.use, wait.call.name, wait.call.checked) if wait.call else wait.request.prompt


class Recording:
    """`started` is the state after the turn's first event. `records` are the log's from that event to its last.

    A model call with no hash, as in turns of release 0.1.0, is found by its place. A run on the turn's own definition
    so fills `learnt_digests`, and a recording that is given these finds every call by its request.
    """

    def __init__(
        self,
        setup: TurnSetup,
        started: Conversation,
        records: Sequence[e.Record],
        learnt_digests: Mapping[int, str] | None = None,
    ) -> None:
        self._setup = setup
        self._answers: Shelf[_Answer] = Shelf()
        self.unhashed: dict[str, Found[_Answer]] = {}
        self.learnt_digests: dict[int, str] = {}
        self.results: Shelf[ToolResult] = Shelf(repeats_last=True)
        self.code_steps: Shelf[tuple[Step, e.StepCompleted | e.StepFailed | None]] = Shelf(repeats_last=True)
        """With None if the turn ended while it ran."""
        self.decisions: Shelf[e.ApprovalDecided] = Shelf()
        self.users_answers: Shelf[e.QuestionAnswered | None] = Shelf()
        """None for a question that expired."""
        self.tool_calls: list[ToolCall] = []
        self._code_digests: dict[str, str] = {}
        self._note_model_calls([each for each in records if each.turn_id == records[0].turn_id], learnt_digests)
        state, ended = started, None
        for record in records[1:]:
            state, ended = evolve(state.id, state, record)
            if state.turn and record.turn_id == state.turn.id:
                self._note(state, state.turn, record)
        assert ended
        self.turn: Turn = ended
        if ended.status == "rejected" and ended.unanswered:
            wait = ended.question(ended.unanswered[0])
            self.users_answers.put(wait.request.prompt, wait.id, ended.version, None)

    def answer_to(self, key: CallKey, call: ModelCall) -> Found[_Answer] | None:
        digest = request_digest(call)
        if found := self.unhashed.pop(str(key), None):
            self.learnt_digests[found.version] = digest
        return found or self._answers.take(digest, str(key))

    def _note_model_calls(self, own: Sequence[e.Record], learnt_digests: Mapping[int, str] | None) -> None:
        earlier = Counter[str | None]()
        for call in (call for call in calls_in(own) if not call.by_code):
            count = earlier[call.step_id]
            place = str(ModelKey(call.step_id, count, 0) if call.step_id else RouterKey(count, 0))
            earlier[call.step_id] += 1
            answer = call.answer, call.ended_at - call.started_at
            if digest := call.answer.digest or (learnt_digests or {}).get(call.version):
                self._answers.put(digest, place, call.version, answer)
            elif learnt_digests is None:
                self.unhashed[place] = Found(call.version, answer)
            self.tool_calls += call.answer.tool_calls if isinstance(call.answer, Reply) else ()

    def _note(self, state: Conversation, turn: Turn, record: e.Record) -> None:
        match event := record.event:
            case e.StepStarted(runs_code=True):
                key = turn.steps[event.step_id].writing_key
                assert isinstance(key, CodeKey)
                self._code_digests[event.step_id] = code_digest(code_run(self._setup, state, turn, key))
            case e.CallRecorded() | e.StepCompleted() | e.StepFailed() if event.step_id in self._code_digests:
                so_far = turn.steps[event.step_id], None if isinstance(event, e.CallRecorded) else event
                self.code_steps.put(self._code_digests[event.step_id], event.step_id, record.version, so_far)
            case e.ToolReturned():
                self._note_result(turn, event, record.version)
            case e.ApprovalDecided() if wait := turn.approval(event.approval_id):
                self.decisions.put(approval_key(wait), wait.id, record.version, event)
            case e.QuestionAnswered():
                prompt = turn.question(event.question_id).request.prompt
                self.users_answers.put(prompt, event.question_id, record.version, event)

    def _has_run(self, turn: Turn, step: Step, key: ToolKey) -> bool:
        """Otherwise its result is the engine's own."""
        call = step.tool_call(key)
        if any(tool.approval for tool in self._setup.definition.agents[step.agent].tools if tool.use == call.use):
            return turn.attempt(key) > 0
        return not (call.problem or call.use is None or is_team_tool(call.use))

    def _note_result(self, turn: Turn, event: e.ToolReturned, version: int) -> None:
        step = turn.steps[event.step_id]
        key = step.tool_key(step.rounds[-1], step.rounds[-1].call(event.call_id))
        if self._has_run(turn, step, key):
            call, result = turn.approved_call(key), replace(event.result, remark=None)
            self.results.put(call_key(call.use, call.name, call.checked), str(key), version, result)
