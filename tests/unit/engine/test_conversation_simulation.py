"""The simulated network again, now with queued, delayed and edited messages, background approvals and forks."""

from collections import Counter
from contextlib import suppress

import msgspec
import pytest
from msgspec.structs import replace

from tests.support.history import ID
from tests.support.world import AGENTS, World
from turnlog.domain import codec
from turnlog.domain import events as e
from turnlog.domain.calls import ToolKey
from turnlog.domain.conversations import fold
from turnlog.domain.errors import TurnlogError
from turnlog.domain.follow_ups import FollowUp
from turnlog.domain.turn_events import fold_turns
from turnlog.engine.api_commands import fork_point
from turnlog.engine.commands import Advance, Cancel, Decide, StartNext
from turnlog.engine.decide import fork_records
from turnlog.engine.replacing import Rewind
from turnlog.projections.rows import Projection

PAY_LATER = {"use": "tools:pay", "approval": {"background": True, "timeout": "20m"}}


class BusyWorld(World):
    agents = AGENTS | {name: {"instructions": "x", "tools": ["tools:look", PAY_LATER]} for name in ("handy", "closer")}

    def __init__(self, seed):
        super().__init__(seed)
        self.forks = []

    def _note_payment(self, turn, key):
        if turn.steps[key.step_id].tool_call(key).name == "pay":
            self.large_payments.append(bool(turn.accepted.resumes and turn.accepted.resumes.decision.approve))

    def _answer(self, call):
        answer = super()._answer(call)
        if isinstance(call, ToolKey) and self.rng.random() < 0.1:
            return replace(answer, follow_ups=(FollowUp("Look again.", 300, self.rng.random() < 0.5),))
        return answer

    def _edit(self):
        history = self.history
        started = [record.turn_id for record in history.records if isinstance(record.event, e.TurnAccepted)]
        rewind = Rewind(ID, self.rng.choice(started[-3:]))
        for record in history.records:
            rewind.add(record)
        with suppress(TurnlogError):
            replacing = rewind.replacing(by_user=False)
            self.network.append(history.start_turn(replaces=replacing, past_as_of=history.state.last_activity))

    def _fork(self):
        history = self.history
        copied = history.records[: fork_point(history.state, None, None)]
        self.forks.append(fold(ID, None, copied + fork_records(fold(ID, None, copied), history.state, history.now)))

    def _ask(self):
        history, rng, roll = self.history, self.rng, self.rng.random()
        state = history.state
        for each in state.background:
            self.network.append(Decide(each.turn_id, e.ApprovalDecided(each.wait.id, rng.random() < 0.8)))
        if state.turn and state.turn.open_approvals:
            self.network.append(Decide(state.turn.id, e.ApprovalDecided(state.turn.open_approvals[0].id, True)))
        if state.turn and state.turn.open_question:
            self._apply(history.start_turn("This one."))
        elif roll < 0.1:
            self._apply(history.start_turn(on_busy="queue"))
        elif roll < 0.15:
            self._apply(history.start_turn(delay=200, unless_replied=rng.random() < 0.5))
        elif roll < 0.19:
            self._apply(history.start_turn(on_busy="interrupt"))
        elif roll < 0.23 and (unfinished := [*state.queue, *filter(None, [state.turn])]):
            self.network.append(Cancel(rng.choice(unfinished).id, by_user=True))
        elif roll < 0.26:
            self._fork()
        elif roll < 0.6 and state.completed_turns and not state.is_busy:
            self._edit()
        elif not state.is_busy:
            self._apply(history.start_turn())
        self._apply(StartNext(history.definition))

    def _check_shortcuts(self, command, calls_before):
        if not any(isinstance(record.event, e.TurnQueued) for record in self.history.last_change.records):
            super()._check_shortcuts(command, calls_before)

    def run(self):
        history = self.history
        self._play()
        self._play()
        # The people leave, and the network mends. Every timer must then lead to the end.
        for _ in range(5000):
            self.network.clear()
            self._apply(StartNext(history.definition))
            self._apply(Advance())
            if history.pending:
                self._work()
                for command in self.network:
                    self._apply(command)
            elif history.state.next_timer:
                history.now = max(history.now, history.state.next_timer)
            else:
                return


@pytest.fixture(scope="module")
def worlds():
    worlds = [BusyWorld(seed) for seed in range(60)]
    for world in worlds:
        world.run()
    return worlds


def events_of(world, kind):
    return [record for record in world.history.records if isinstance(record.event, kind)]


def test_no_conversation_is_stuck_and_each_queued_turn_leaves_the_queue_once(worlds):
    seen = Counter()
    for world in worlds:
        state = world.history.state
        assert (state.turn, state.queue, state.background, world.history.head["due_at"]) == (None, (), (), None)
        left = Counter(record.turn_id for record in events_of(world, e.TurnAccepted | e.TurnWithdrawn))
        assert set(left.values()) <= {1}
        assert {record.turn_id for record in events_of(world, e.TurnQueued)} <= set(left)
        for turn in fold_turns(world.history.records):
            accepted = turn.accepted
            seen.update([accepted.source, turn.status])
            seen.update(edit=bool(accepted.replaces), interrupt=bool(accepted.earlier), answer=len(turn.answered))
    assert min(seen[kind] for kind in ("schedule", "approval", "edit", "interrupt", "answer", "cancelled")) > 10, seen


def test_queued_messages_start_in_the_order_of_acceptance(worlds):
    for world in worlds:
        queued = [record.turn_id for record in events_of(world, e.TurnQueued) if not record.event.not_before]
        started = [record.turn_id for record in events_of(world, e.TurnAccepted) if record.turn_id in queued]
        assert started == [turn_id for turn_id in queued if turn_id in started]


def test_each_approved_call_runs_once_and_no_other_runs(worlds):
    total = 0
    for world in worlds:
        decisions = [record.event.decision for record in events_of(world, e.ApprovalSettled)]
        approved = [decision.approval_id for decision in decisions if decision and decision.approve]
        turns = [turn for turn in fold_turns(world.history.records) if turn.resumed_key]
        ran = [turn.accepted.resumes.request.approval_id for turn in turns if turn.attempt(turn.resumed_key)]
        assert sorted(ran) == sorted(approved) and all(world.large_payments)
        total += len(approved)
    assert total > 30


def test_a_fork_has_nothing_unfinished(worlds):
    forks = [fork for world in worlds for fork in world.forks]
    assert len(forks) > 30 and {fork.next_timer for fork in forks} == {None}


def test_replay_and_snapshots_equal_the_live_projection(worlds):
    for history in (world.history for world in worlds):
        replayed = Projection(ID, None)
        for record in msgspec.json.decode(codec.encode(history.records), type=list[e.Record]):
            replayed.add(record)
            if replayed.state.turn is None:
                assert msgspec.json.decode(codec.encode(replayed.state), type=type(replayed.state)) == replayed.state
        assert (replayed.state, replayed.head, replayed.rows) == (history.state, history.head, history.rows)
