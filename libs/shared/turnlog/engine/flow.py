"""Walks a route's steps against the recorded facts and adds what is due. There is no cursor.

A place in the flow is named by its path: the index at each level, with a loop's round or a branch's number between.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import assert_never

from turnlog.context.memory import Script
from turnlog.domain import events as e
from turnlog.domain.errors import Invalid
from turnlog.domain.ids import derived_id
from turnlog.domain.state import Turn
from turnlog.engine.model_step import advance_step
from turnlog.engine.new_events import NewEvents
from turnlog.engine.pending import pending
from turnlog.engine.routing import routed
from turnlog.workflow import definition as d
from turnlog.workflow.templates import holds, render


class _Stop(Exception):
    def __init__(self, ending: e.TurnEnded) -> None:
        self.ending = ending


def _out_of_tokens(turn: Turn, limits: d.Limits) -> e.TurnFailed | None:
    if limits.tokens_per_turn and turn.usage.total >= limits.tokens_per_turn:
        error = f"The turn used {turn.usage.total} tokens; limits.tokens_per_turn allows {limits.tokens_per_turn}."
        return e.TurnFailed("turn.token_limit", error)
    return None


class _Walk:
    """Each method returns whether its part of the flow is done."""

    def __init__(self, draft: NewEvents, script: Script, route: d.Route) -> None:
        self.draft, self.script, self.route = draft, script, route
        self._reached = 0
        """How many agents and approvals the walk has come to."""

    def _render(self, template: str) -> str:
        return render(template, self.script.names(self.draft.turn))

    def _holds(self, condition: str, path: str) -> bool:
        if path not in self.draft.turn.conditions:
            self.draft.add(e.ConditionEvaluated(path, holds(condition, self.script.names(self.draft.turn))))
        return self.draft.turn.conditions[path]

    def steps(self, steps: Sequence[d.Step], prefix: str = "") -> bool:
        return all(self._step(step, f"{prefix}{index}") for index, step in enumerate(steps))

    def _step(self, step: d.Step, path: str) -> bool:
        match step:
            case str():
                return self._agent(step, path)
            case d.Parallel():
                done = [self.steps(branch, f"{path}.{number}.") for number, branch in enumerate(step.parallel)]
                return all(done)
            case d.Loop():
                return self._loop(step, path)
            case d.If():
                return self.steps(step.then if self._holds(step.if_, path) else step.else_, f"{path}.")
            case d.Approval():
                return self._approval(step, path)
            case _:
                assert_never(step)

    def _loop(self, loop: d.Loop, path: str) -> bool:
        for number in range(loop.max):
            reached = self._reached
            if not self.steps(loop.loop, f"{path}.{number}."):
                return False
            # After a round that ran nothing, every later round would be the same.
            if self._reached == reached or (loop.until is not None and self._holds(loop.until, f"{path}.{number}")):
                break
        return True

    def _agent(self, name: str, path: str) -> bool:
        self._reached += 1
        step_id, agent = f"{name}@{path}", self.script.definition.agents[name]
        if step_id not in self.draft.turn.steps:
            if spent := _out_of_tokens(self.draft.turn, self.script.definition.limits):
                raise _Stop(spent)
            last = path == str(len(self.route.steps) - 1) and name == self.script.definition.result_agent(self.route)
            final = last and not (agent.tools or agent.finish or agent.output)
            self.draft.add(e.StepStarted(step_id, name, agent.input and self._render(agent.input), final))
        elif self.draft.turn.steps[step_id].status == "running":
            failed = advance_step(self.draft, self.script, step_id)
            if failed and agent.on_error == "stop":
                raise _Stop(e.TurnFailed(failed.code, failed.error, name))
        return self.draft.turn.steps[step_id].status != "running"

    def _approval(self, step: d.Approval, path: str) -> bool:
        self._reached += 1
        approval_id = derived_id(self.draft.turn.id, path)
        if approval_id not in self.draft.turn.approvals:
            expires_at = self.draft.now + timedelta(seconds=step.timeout)
            self.draft.add(
                e.ApprovalRequested(approval_id, self._render(step.approval), expires_at, step.by == "owner")
            )
        decision = self.draft.turn.approvals[approval_id].decision
        if decision and not decision.approve:
            refusal = f"The approval was refused. {decision.feedback or ''}".strip()
            raise _Stop(e.TurnRejected("The approval expired." if decision.expired else refusal))
        return decision is not None

    def ending(self) -> e.TurnEnded:
        route = self.route
        notice = (route.notice and self._render(route.notice).strip()) or None
        if agent := self.script.definition.result_agent(route):
            step = self.draft.turn.outputs().get(agent)
            if step and step.output.strip():
                return e.TurnCompleted(step.id, notice=notice)
            return e.TurnFailed(
                "turn.no_result", f"The route's result is the output of {agent}, which gave none.", agent
            )
        if (answer := self._render(route.reply or route.result or "")).strip():
            return e.TurnCompleted(answer=answer, notice=notice)
        return e.TurnFailed("turn.no_result", "The route's result template gave no text.")


def _over_limit(draft: NewEvents, limits: d.Limits) -> e.TurnFailed | None:
    turn = draft.turn
    if turn.status == "running" and draft.now >= turn.deadline:
        awaited = ", ".join(sorted({call.agent.strip("_") for call in pending(turn).values()}))
        error = f"The turn did not end within {limits.turn_timeout:g} s (limits.turn_timeout). It awaited: {awaited}."
        return e.TurnFailed("turn.timeout", error)
    return _out_of_tokens(turn, limits)


def _walk(draft: NewEvents, script: Script) -> e.TurnEnded | None:
    if draft.turn.routed is None and draft.turn.accepted.route:
        draft.add(routed(script.definition, draft.turn.accepted.route))
    if draft.turn.routed is None:
        return None
    route = script.definition.routes[draft.turn.routed.route]
    walk = _Walk(draft, script, route)
    try:
        return walk.ending() if walk.steps(route.steps) else None
    except _Stop as stop:
        return stop.ending
    except Invalid as error:
        return e.TurnFailed(error.code, error.error)


def advance(draft: NewEvents, script: Script) -> None:
    if draft.state.turn is None:
        return
    for approval in draft.turn.open_approvals:
        if approval.request.expires_at <= draft.now:
            draft.add(e.ApprovalDecided(approval.request.approval_id, approve=False, expired=True))
    if ending := _walk(draft, script) or _over_limit(draft, script.definition.limits):
        draft.add(ending)
    elif draft.turn.status == "running" and draft.turn.open_approvals and not pending(draft.turn):
        draft.add(e.TurnPaused())
