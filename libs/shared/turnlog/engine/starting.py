"""Starts an agent: at its place in the flow, as a delegate, or in the place of one that hands over."""

import re

from msgspec.structs import replace

from turnlog.context.step_prompt import StepPrompt
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.calls import ToolKey
from turnlog.domain.places import Place, step_id_at, step_id_under
from turnlog.domain.steps import Step
from turnlog.domain.team_tools import text_in
from turnlog.engine.change import Change
from turnlog.engine.endings import TurnEnds
from turnlog.engine.limits import over_budget
from turnlog.workflow.definition import Agent, Definition

MAX_DELEGATED = 1000
"""In one turn. Each delegate may call many more, so a limit on depth alone would not bound the bill."""
_LOGGED_INPUT_CHARS = 500
"""A longer `input` mostly repeats texts that the log has."""
_BY_CHANCE = re.compile(r"\|\s*random\b|['\"]random['\"]|\blipsum\b")


def _input_follows_from_log(definition: Definition, agent: Agent) -> bool:
    """A thread is built with no definition, and a code agent's input is part of its idempotency key."""
    return definition.threads == "none" and not agent.run and not _BY_CHANCE.search(agent.input or "")


def _start(change: Change, setup: TurnSetup, started: e.StepStarted, place: Place, task: str | None = None) -> None:
    if spent := over_budget(change.turn, setup.definition.limits):
        raise TurnEnds(spent)
    agent = setup.definition.agents[started.agent]
    carries_on_a_call = change.turn.accepted.resumes and not change.turn.steps
    if agent.input and not carries_on_a_call:
        step = Step(started.step_id, started.agent, place, change.now, task=task, predecessor=started.predecessor)
        text = StepPrompt(setup, change.state, change.turn, step).rendered_input() or ""
        if len(text) > _LOGGED_INPUT_CHARS and _input_follows_from_log(setup.definition, agent):
            started = replace(started, input_left_out=True)
        else:
            started = replace(started, input=text)
    change.add(replace(started, runs_code=True) if agent.run else started)


def start_in_flow(change: Change, setup: TurnSetup, name: str, place: Place, holder: str, gives_result: bool) -> None:
    """`holder` is the agent `name`, or the one that it handed over to in an earlier turn."""
    only_writes = setup.definition.agents[holder].only_writes
    started = e.StepStarted(
        step_id_at(place, holder),
        holder,
        final=gives_result and only_writes,
        answers=gives_result and not only_writes,
        branch_levels=place.branch_levels,
        stands_for=None if holder == name else name,
    )
    _start(change, setup, started, place)


def _chain(steps: list[Step], name: str) -> str:
    return " > ".join([*(step.agent for step in steps), name])


def start_delegate(change: Change, setup: TurnSetup, name: str, key: ToolKey) -> None:
    turn, most = change.turn, setup.definition.limits.delegate_depth
    parent = turn.steps[key.step_id]
    callers = [*reversed(turn.callers(parent)), parent]
    if len(callers) > most:
        error = f"Agents delegated more than {most} deep (limits.delegate_depth): {_chain(callers, name)}."
        raise TurnEnds(e.TurnFailed("step.delegate_limit", error, parent.agent))
    if turn.delegates_started >= MAX_DELEGATED:
        error = f"Agents delegated more than {MAX_DELEGATED:,} tasks in one turn."
        raise TurnEnds(e.TurnFailed("step.delegate_limit", error, parent.agent))
    call, step_id = parent.tool_call(key), step_id_under(parent.id, name, key.round, key.position)
    started = e.StepStarted(step_id, name, parent_step_id=parent.id, call_id=call.id)
    _start(change, setup, started, parent.place, text_in(call))


def hand_off(change: Change, setup: TurnSetup, step: Step, name: str) -> None:
    holders, most = [*change.turn.predecessors(step), step], setup.definition.limits.handoffs
    if len(holders) > most:
        error = f"Agents handed off more than {most} times in a row (limits.handoffs): {_chain(holders, name)}."
        raise TurnEnds(e.TurnFailed("step.handoff_limit", error, step.agent))
    change.add(e.StepHandedOff(step.id, name))
    # Rounds are numbered from 1, so no delegate has this id.
    started = e.StepStarted(step_id_under(step.id, name, 0), name, predecessor=step.id)
    _start(change, setup, started, step.place, step.task)
