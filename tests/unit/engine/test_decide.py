"""The rules, as histories."""

import pytest

from tests.support.history import History
from turnlog.context.memory import Memory, Output
from turnlog.context.template_scope import TemplateScope
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain.errors import Conflict, Forbidden
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.places import WHOLE_FLOW
from turnlog.engine.claims import MAX_ATTEMPTS, granted_attempt
from turnlog.engine.commands import Advance, Cancel, Claim
from turnlog.engine.pending import newly_pending

PAY = ToolCall("c1", "pay", "{}", use="tools:pay", checked={"amount": 60})
BUSY = Failure("model.rate_limited", "Slow down.", retryable=True)


def given(*steps, **agent):
    return History(agents={"a": {"instructions": "a", **agent}}, routes={"main": {"steps": list(steps)}}).started()


def test_a_result_is_recorded_once():
    history = given("a", "a")
    report = history.report()
    assert history.when(report) == ["model.replied", "step.completed", "step.started"]
    assert history.when(report) == []


def test_a_cancelled_turn_ignores_a_late_result_and_refuses_claims():
    history = given("a")
    report = history.report()
    history.when(Cancel(report.turn_id))
    assert history.when(report) == history.when(Claim(report.turn_id, report.call, "w")) == []


def test_a_claim_fences_the_earlier_attempt_and_may_be_repeated():
    history = given("a")
    stale = history.report()
    claim = Claim(stale.turn_id, stale.call, "w")
    assert (history.when(claim), history.when(claim), history.when(stale)) == (["call.claimed"], [], [])
    assert history.when(Claim(stale.turn_id, stale.call, "late copy", only_after=0)) == []
    assert history.when(history.report())[-1] == "turn.completed"


def test_a_worker_that_only_checks_records_nothing_and_is_refused_once_another_has_the_call():
    history = given("a")
    turn_id, [call] = history.turn.id, history.pending
    check = Claim(turn_id, call, "first", only_after=0, only_checks=True)
    assert (history.when(check), granted_attempt(history.state, check)) == ([], 0)
    history.when(Claim(turn_id, call, "second"))
    assert (history.when(check), granted_attempt(history.state, check)) == ([], None)


def test_a_late_nudge_does_not_queue_a_call_that_has_been_claimed():
    history = given("a")
    report = history.report()
    history.when(Advance())
    assert newly_pending(history.last_change, also=[report.call]) == [report.call]
    history.when(Claim(report.turn_id, report.call, "w"))
    assert newly_pending(history.last_change, also=[report.call]) == []


def test_a_call_that_kills_every_worker_fails_its_turn():
    history = given("a")
    report = history.report()
    told = [history.when(Claim(report.turn_id, report.call, str(n))) for n in range(MAX_ATTEMPTS + 1)]
    assert told == [["call.claimed"]] * MAX_ATTEMPTS + [["turn.failed"]]


def test_a_start_recognises_itself_before_busy_and_version():
    history = given("a")
    history.when(history.report())
    start = history.start_turn(expected_version=history.state.version)
    assert (history.when(start), history.when(start)) == (["turn.accepted"], [])
    with pytest.raises(Conflict, match=start.turn_id):
        history.when(history.start_turn())


def test_an_interrupt_is_one_append():
    history = given("a")
    assert history.when(history.start_turn(on_busy="interrupt")) == ["turn.cancelled", "turn.accepted"]


def test_backoff_doubles_and_ends():
    history, delays = given("a", retries=3), []
    while history.turn:
        retry = history.turn.steps["a@0"].tries.retry
        delays.append((retry.next_at - history.now).total_seconds() if retry else 0)
        told = history.when(history.report(BUSY))
    assert (delays, told) == ([0, 0.5, 1, 2], ["model.failed", "step.failed", "turn.failed"])


def test_the_deadline_ends_a_turn_but_not_while_it_waits():
    history = given({"approval": "Go?"}, "a")
    assert history.wait(hours=23) == []
    history.when(history.decision())
    assert history.wait(minutes=29) == ["step.started"]
    assert history.wait(minutes=2) == ["turn.failed"]


def test_an_approval_expires():
    history = given({"approval": "Go?", "timeout": "1h"}, "a")
    late = history.decision()
    history.now = history.turn.next_timer
    with pytest.raises(Conflict, match="expired"):
        history.when(late)
    assert history.when(Advance()) == ["approval.decided", "turn.rejected"]


def test_an_end_user_cannot_decide_for_the_owner():
    history = given({"approval": "Go?", "by": "owner"}, "a")
    with pytest.raises(Forbidden):
        history.when(history.decision(user="ann"))


def test_an_approved_call_that_ran_outlives_its_cancelled_turn():
    history = given("a", tools=[{"use": "tools:pay", "approval": {"if": "arguments.amount > 50"}}])
    assert history.when(history.report(Reply("", (PAY,))))[1:] == ["approval.requested", "turn.paused"]
    assert not history.pending
    history.when(history.decision())
    history.when(Claim(history.turn.id, *history.pending, "w"))
    history.when(history.report(ToolResult("paid")))
    history.when(Cancel(history.turn.id))
    assert [(effect.tool, effect.result) for effect in history.state.effects] == [("pay", "paid")]


def test_so_does_a_call_that_the_condition_let_through():
    history = given("a", tools=[{"use": "tools:pay", "approval": {"if": "arguments.amount > 100"}}])
    history.when(history.report(Reply("", (PAY,))))
    history.when(Claim(history.turn.id, *history.pending, "w"))
    history.when(Cancel(history.turn.id))
    assert [(effect.tool, effect.result) for effect in history.state.effects] == [("pay", None)]


def test_a_claim_after_the_deadline_is_not_recorded_as_a_call_that_ran():
    history = given("a", tools=[{"use": "tools:pay", "approval": True}])
    history.when(history.report(Reply("", (PAY,))))
    history.when(history.decision())
    history.now = history.turn.deadline
    assert history.when(Claim(history.turn.id, *history.pending, "w")) == ["turn.failed"]
    assert history.state.effects == ()


def test_text_kept_from_before_an_agent_had_a_schema_reads_as_empty():
    history = given("a", keep=2, output={"type": "object", "properties": {"notes": {}}})
    setup = TurnSetup(history.definition, Memory(kept={"a": (Output("old"), Output('{"notes": "new"}', True))}))
    scope = TemplateScope(setup, history.turn, WHOLE_FLOW)
    assert scope.render("{% for kept in kept.a %}[{{ kept.notes }}]{% endfor %}") == "[][new]"


def test_a_call_that_is_handed_back_while_it_waits_for_its_provider_is_not_abandoned():
    history = given("a")
    history.when(history.report(Failure("model.server_error", "Down.", retryable=True, outage=True)))
    claims = [Claim(history.turn.id, *history.pending, str(number)) for number in range(MAX_ATTEMPTS + 2)]
    assert [history.when(claim) for claim in claims] == [["call.claimed"]] * len(claims)
