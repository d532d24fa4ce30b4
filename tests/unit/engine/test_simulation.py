"""Random workflows on a network that duplicates, drops and reorders everything, from fixed seeds."""

import random
from collections import Counter
from contextlib import suppress

import msgspec
import pytest

from tests.support.api import texts
from tests.support.history import ID, History
from turnlog.domain import codec
from turnlog.domain.errors import TurnlogError
from turnlog.domain.events import ApprovalDecided, Record, ToolReturned, TurnEnded
from turnlog.domain.evolve import fold_turns
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.usage import Usage
from turnlog.engine.commands import Advance, Cancel, Claim, Decide, Rename, Report
from turnlog.projections.rows import Projection
from turnlog.projections.updates import LiveText, TurnStream

TOOLS = ["tools:look", {"use": "tools:pay", "approval": {"if": "arguments.amount > 50", "timeout": "10m"}}]
AGENTS = {
    "plain": {"instructions": "x", "keep": 2},
    "handy": {"instructions": "x", "tools": TOOLS, "on_error": "skip", "keep": "all"},
    "judge": {"instructions": "x", "output": {"type": "object", "properties": {"ok": {"type": "boolean"}}}},
    "closer": {"instructions": "x", "finish": "tools:look"},
}


def random_steps(rng, depth=0):
    def inner():
        return random_steps(rng, depth + 1)

    kinds = [
        lambda: rng.choice(list(AGENTS)),
        lambda: {"approval": "Go?", "timeout": "1h"},
        lambda: {"parallel": [inner(), inner()]},
        lambda: {"loop": inner(), "until": "judge.ok", "max": 2},
        lambda: {"if": "judge.ok", "then": inner(), "else": inner()},
    ]
    weights = [8, 1] + [3 if depth < 2 else 0] * 3
    return [kind() for kind in rng.choices(kinds, weights, k=rng.randint(1, 2))]


class World:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        routes = {name: {"steps": [*random_steps(rng), "plain"]} for name in ("one", "two")}
        threads = rng.choice(["none", "shared", "per_agent", "fork_per_agent"])
        self.history = History(agents=AGENTS, routes=routes, threads=threads, limits={"tool_rounds": 2})
        self.network, self.recorded, self.ran, self.timeline = [], Counter(), set(), []

    def _outcome(self, call):
        rng = self.rng
        if call.tool:
            return {"result": ToolResult(f"result {rng.random()}", is_error=rng.random() < 0.2)}
        if rng.random() < 0.1:
            return {"failure": Failure("model.down", "Down.", retryable=rng.random() < 0.8, text="part")}
        if call.agent in ("handy", "closer") and rng.random() < 0.7:
            names = rng.choices(["look", "pay", "unknown"], k=rng.randint(1, 3))
            calls = [
                ToolCall(f"c{n}", name, "{}", None, f"tools:{name}", {"amount": rng.choice([1, 99])})
                for n, name in enumerate(names)
            ]
            calls = [msgspec.structs.replace(c, use=None) if c.name == "unknown" else c for c in calls]
            return {"reply": Reply("Let me see.", tuple(calls))}
        text = {"_router": rng.choice(["one", "two", "?"]), "judge": rng.choice(['{"ok": true}', "{}", "{}", "no"])}
        return {"reply": Reply(text.get(call.agent, f"text {rng.random()}"), usage=Usage(3, None, 2))}

    def _work(self):
        """A worker takes a pending call, as it would from a job or from the sweeper's copy."""
        history, rng = self.history, self.rng
        turn, call = history.turn, rng.choice(list(history.pending.values()))
        if call.tool or (turn.id, call.key) in self.ran:
            self._apply(Claim(turn.id, call.key, str(rng.random())))
        if history.turn and call.key in history.pending:
            assert not self.recorded[turn.id, call.key]
            self.ran.add((turn.id, call.key))
            report = history.report(call.key, **self._outcome(call))
            self.network.append(report)
            text = report.reply.text if report.reply else "other words"
            self.timeline += [LiveText(turn.id, call.key, report.attempt, n, text[n : n + 4]) for n in (0, 4, 8)]

    def _ask(self):
        history, rng, turn = self.history, self.rng, self.history.turn
        if turn and turn.open_approvals:
            decision = ApprovalDecided(rng.choice(turn.open_approvals).request.approval_id, rng.random() < 0.8)
            self.network.append(Decide(turn.id, decision))
        if turn and rng.random() < 0.03:
            self.network += [Cancel(turn.id, partial=dict.fromkeys(turn.steps, "so far")), Rename(str(rng.random()))]
        self._apply(history.start_turn(interrupt=rng.random() < 0.02))

    def _apply(self, input_):
        before = len(self.history.records)
        with suppress(TurnlogError):
            if self.history.when(input_) and isinstance(input_, Report):
                self.recorded[input_.turn_id, input_.call] += 1
        self.timeline += self.history.records[before:]

    def run(self):
        history, rng = self.history, self.rng
        for _ in range(250):
            roll = rng.random()
            if roll < 0.45 and self.network:
                index = rng.randrange(len(self.network))
                input_ = self.network[index] if rng.random() < 0.25 else self.network.pop(index)
                self._apply(input_ if rng.random() > 0.15 else Advance())
            elif roll < 0.75 and history.pending:
                self._work()
            elif roll < 0.9:
                self._ask()
            else:
                self._pass_time(rng.choice([0, 0, 1, 5]))
        # From here on everything is lost, and only timers fire.
        for _ in range(100):
            self._pass_time(61)

    def _pass_time(self, minutes):
        before = len(self.history.records)
        self.history.wait(minutes=minutes)
        self.timeline += self.history.records[before:]


@pytest.fixture(scope="module")
def worlds():
    worlds = [World(seed) for seed in range(200)]
    for world in worlds:
        world.run()
    return worlds


def test_every_turn_ends_exactly_once(worlds):
    statuses = Counter()
    for world in worlds:
        records = world.history.records
        turns = fold_turns(records)
        assert [r.turn_id for r in records if isinstance(r.event, TurnEnded)] == [turn.id for turn in turns]
        assert set(world.recorded.values()) <= {1}
        statuses.update(turn.status for turn in turns)
    assert all(statuses[status] > 20 for status in ("completed", "failed", "cancelled", "rejected")), statuses


def test_replay_of_the_stored_log_equals_the_live_projection(worlds):
    for history in (world.history for world in worlds):
        replayed = Projection(ID, None, msgspec.json.decode(codec.encode(history.records), type=list[Record]))
        assert (replayed.state, replayed.head, replayed.rows) == (history.state, history.head, history.rows)


def test_no_call_that_needs_approval_runs_without_it(worlds):
    checked = 0
    for world in worlds:
        for turn in fold_turns(world.history.records):
            for approval in turn.approvals.values():
                if approval.call and not (approval.decision and approval.decision.approve):
                    checked += 1
                    assert (turn.id, approval.call_key) not in world.ran
    assert checked > 20
    assert any(isinstance(record.event, ToolReturned) for world in worlds for record in world.history.records)


def test_a_client_holds_the_recorded_text_whatever_is_lost_and_however_often_it_reconnects(worlds):
    for world in worlds[:60]:
        for turn in fold_turns(world.history.records):
            stream, seen, log = TurnStream(ID, turn.id), [], []
            for item in (item for item in world.timeline if item.turn_id == turn.id):
                if isinstance(item, LiveText):
                    seen += stream.add_text(item) if world.rng.random() < 0.8 else []
                    continue
                log.append(item)
                seen += stream.add_record(item) + stream.caught_up()
                if world.rng.random() < 0.15:
                    del seen[max(1, len(seen) - world.rng.randrange(3)) :]
                    stream = TurnStream(ID, turn.id, seen[-1].id)
                    seen += [update for record in log for update in stream.add_record(record)] + stream.caught_up()

            ids = [update.id for update in seen if update.event != "content"]
            assert ids == sorted(set(ids))
            assert [update.event for update in seen].index("complete") == len(seen) - 1
            for index, update in enumerate(seen):
                if update.event == "agent-complete":
                    step = turn.steps[update.data["stepId"]]
                    assert texts(seen[:index]).get(step.id, "") == step.output
