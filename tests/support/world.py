"""Random workflows on a network that duplicates, drops and reorders everything, from a seed."""

import random
from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from tests.support.history import ID, History
from turnlog.domain.calls import CodeKey, ModelKey, ToolKey
from turnlog.domain.errors import TurnlogError
from turnlog.domain.events import ApprovalDecided, TurnAccepted
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Failure, Replied, Reply
from turnlog.domain.recorded_calls import FunctionCall
from turnlog.domain.usage import Usage
from turnlog.engine.claims import must_be_claimed
from turnlog.engine.commands import Advance, Cancel, Claim, Decide, Rename, Report, Save
from turnlog.engine.decide import decide
from turnlog.engine.pending import newly_pending
from turnlog.projections.turn_stream import LiveText

TOOLS = ["tools:look", {"use": "tools:pay", "approval": {"if": "arguments.amount > 50", "timeout": "10m"}}]
AGENTS = {
    "plain": {"instructions": "x", "keep": 2},
    "handy": {"instructions": "x", "tools": TOOLS, "on_error": "skip", "keep": "all"},
    "judge": {"instructions": "x", "output": {"type": "object", "properties": {"ok": {"type": "boolean"}}}},
    "closer": {"instructions": "x", "finish": "tools:look"},
    "coder": {"run": "tools:code"},
    "leader": {"instructions": "x", "asks": True, "delegates": ["handy", "coder", "leader"], "handoffs": ["deputy"]},
    "deputy": {"instructions": "x", "asks": True, "handoffs": ["leader", "coder"], "on_error": "skip"},
}
TEAM_USES = {
    "leader": ["@ask:", "@delegate:handy", "@delegate:coder", "@delegate:leader", "@handoff:deputy"],
    "deputy": ["@ask:", "@handoff:leader", "@handoff:coder"],
}
LIMITS = {"tool_rounds": 2, "question_timeout": "1h", "delegate_depth": 2, "handoffs": 2}


def random_steps(rng, depth=0):
    def inner():
        return random_steps(rng, depth + 1)

    kinds = [
        lambda: rng.choice(list(AGENTS)),
        lambda: {"approval": "Go?", "timeout": "1h"},
        lambda: {"ask": "Which?", "timeout": "1h"},
        lambda: {"each": f"range({rng.randrange(4)}) | list", "do": inner(), "concurrency": 2},
        lambda: {"parallel": [inner(), inner()]},
        lambda: {"loop": inner(), "until": "judge.ok", "max": 2},
        lambda: {"if": "judge.ok", "then": inner(), "else": inner()},
    ]
    weights = [10, 1, 1] + [2.5 if depth < 2 else 0] * 4
    return [kind() for kind in rng.choices(kinds, weights, k=rng.randint(1, 2))]


class World:
    agents = AGENTS

    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        routes = {name: {"steps": [*random_steps(rng), "plain"]} for name in ("one", "two")}
        threads = rng.choice(["none", "shared", "per_agent", "fork_per_agent"])
        self.history = History(agents=self.agents, routes=routes, threads=threads, limits=LIMITS)
        self.network, self.recorded, self.ran, self.timeline = [], Counter(), set(), []
        self.large_payments = []
        """For each that ran, whether it had been approved."""

    def _tool_call(self, number):
        name, amount = self.rng.choice(["look", "pay", "unknown"]), self.rng.choice([1, 99])
        use = None if name == "unknown" else f"tools:{name}"
        return ToolCall(f"c{number}", name, "{}", use=use, checked={"amount": amount})

    def _team_call(self, agent, number):
        use = self.rng.choice(TEAM_USES[agent])
        return ToolCall(f"c{number}", use, "{}", use=use, checked={"text": "Please."})

    def _answer(self, call):
        rng, agent = self.rng, self.history.turn.agent_of(call)
        if isinstance(call, ToolKey | CodeKey):
            return ToolResult(f"result {rng.random()}", is_error=rng.random() < 0.2)
        if rng.random() < 0.1:
            return Failure("model.down", "Down.", rng.random() < 0.8, text="part", outage=rng.random() < 0.5)
        if agent in ("handy", "closer") and rng.random() < 0.7:
            return Reply("Let me see.", tuple(self._tool_call(number) for number in range(rng.randint(1, 3))))
        if agent in TEAM_USES and rng.random() < 0.6:
            return Reply("One moment.", tuple(self._team_call(agent, number) for number in range(rng.randint(1, 2))))
        text = {"_router": rng.choice(["one", "two", "?"]), "judge": rng.choice(['{"ok": true}', "{}", "{}", "no"])}
        return Reply(text.get(agent, f"text {rng.random()}"), usage=Usage(3, None, 2))

    def _work(self):
        """A worker takes a pending call, as it would from a job or from the sweeper's copy."""
        history, rng = self.history, self.rng
        turn, call = history.turn, rng.choice(history.pending)
        if must_be_claimed(turn, call) or (turn.id, call) in self.ran:
            self._apply(Claim(turn.id, call, str(rng.random())))
        if call not in history.pending:
            return
        assert not self.recorded[turn.id, call]
        self.ran.add((turn.id, call))
        if isinstance(call, ToolKey):
            self._note_payment(history.turn, call)
        answer = self._answer(call)
        report = history.report(answer, call)
        self.network.append(report)
        if isinstance(call, CodeKey):
            recorded = rng.choice([FunctionCall("look", "{}", "1"), Replied(Reply("text", usage=Usage(3, None, 2)))])
            self.network.append(Save(turn.id, call, report.attempt, f"key.{rng.randrange(3)}", recorded))
        if isinstance(call, ModelKey | CodeKey):
            text = answer.text if isinstance(answer, Reply) else "other words"
            self.timeline += [LiveText(turn.id, call, report.attempt, n, text[n : n + 4]) for n in (0, 4, 8)]

    def _note_payment(self, turn, key):
        """Whether a call needs approval is judged from its arguments, not from what the engine asked for."""
        step = turn.steps[key.step_id]
        call = step.tool_call(key)
        if step.agent == "handy" and call.name == "pay" and call.checked["amount"] > 50:
            decisions = [wait.decision for wait in turn.waits.values() if wait.call_key == key]
            self.large_payments.append(any(decision and decision.approve for decision in decisions))

    def _ask(self):
        history, rng, turn = self.history, self.rng, self.history.turn
        if turn and turn.open_approvals:
            decision = ApprovalDecided(rng.choice(turn.open_approvals).request.approval_id, rng.random() < 0.8)
            self.network.append(Decide(turn.id, decision))
        if turn and turn.open_question:
            self.network.append(history.start_turn("This one.", answers=turn.open_question.id))
        if turn and rng.random() < 0.03:
            self.network += [Cancel(turn.id), Rename(str(rng.random()))]
        self._apply(history.start_turn(on_busy="interrupt" if rng.random() < 0.02 else None))

    def _apply(self, command):
        before = len(self.history.records)
        calls_before = self.history.pending
        with suppress(TurnlogError):
            if self.history.when(command, dict.fromkeys(calls_before, "so far")) and isinstance(command, Report):
                self.recorded[command.turn_id, command.call] += 1
            self._check_shortcuts(command, calls_before)
        self.timeline += self.history.records[before:]

    def _check_shortcuts(self, command, calls_before):
        """The engine looks only at what has changed. A look at everything must find nothing more."""
        history = self.history
        change = history.last_change
        if any(isinstance(record.event, TurnAccepted) for record in change.records):
            calls_before = []
        assert set(newly_pending(change)) == set(history.pending) - set(calls_before)
        if history.turn and history.turn.routed and not history.turn.decided:
            assert history.turn.awaits_calls == bool(history.pending)
        if change.records and history.turn and not history.turn.needs_advance and isinstance(command, Report | Advance):
            whole_walk = replace(history.state, turn=replace(history.turn, needs_advance=True, decided=()))
            assert decide(ID, whole_walk, Advance(), history.now, history.setup).records == []

    def run(self):
        self._play()
        # From here on everything is lost, and only timers fire.
        for _ in range(100):
            self._pass_time(61)

    def _play(self):
        history, rng = self.history, self.rng
        for _ in range(250):
            roll = rng.random()
            if roll < 0.45 and self.network:
                index = rng.randrange(len(self.network))
                command = self.network[index] if rng.random() < 0.25 else self.network.pop(index)
                self._apply(command if rng.random() > 0.15 else Advance())
            elif roll < 0.75 and history.pending:
                self._work()
            elif roll < 0.9:
                self._ask()
            else:
                self._pass_time(rng.choice([0, 0, 1, 5]))

    def _pass_time(self, minutes):
        before = len(self.history.records)
        self.history.wait(minutes=minutes)
        self.timeline += self.history.records[before:]
