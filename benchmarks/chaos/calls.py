"""Each call of a run: what the log says of it, beside what the model and the tools saw."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from benchmarks.deployment import model_stats
from benchmarks.faulty_deployment import effects
from turnlog.domain import events as e
from turnlog.domain.calls import ROUTER
from turnlog.store.event_rows import decode_event

_EVENTS = """
    SELECT turn_id, at, coalesce(deflated, convert_to(data::text, 'UTF8')) FROM events
    WHERE turn_id IS NOT NULL ORDER BY conversation_id, version
"""


@dataclass(frozen=True)
class Run:
    worker: str
    began: float
    ended: float | None = None
    # Only of a tool:
    tool: str | None = None
    key: str | None = None
    pid: int | None = None


@dataclass
class Call:
    runs: list[Run] = field(default_factory=list)
    """Earliest first."""
    claims: int = 0
    recorded: list[float] = field(default_factory=list)
    """The time of each result in the log."""


def _read_turn(records, calls):
    """Names the calls as faulty_model.py does."""
    accepted = records[0][1]
    turn = re.match(r"turn=(\w+)", accepted.message)[1]
    agents, replies = {}, Counter()

    def model_call(step_id):
        return calls[f"{turn}-{agents[step_id]}-{replies[step_id]}"]

    for at, event in records:
        match event:
            case e.StepStarted():
                agents[event.step_id] = event.agent
            case e.TurnRouted() if accepted.route is None:
                calls[f"{turn}-router-0"].recorded.append(at)
            case e.ModelReplied():
                model_call(event.step_id).recorded.append(at)
                replies[event.step_id] += 1
            case e.ToolReturned():
                calls[event.call_id].recorded.append(at)
            case e.CallClaimed():
                match event.call.split("/"):
                    case [name, *_] if name == ROUTER:
                        calls[f"{turn}-router-0"].claims += 1
                    case [step_id, _]:
                        model_call(step_id).claims += 1
                    case [_, _, position]:
                        calls[f"{turn}-{position}"].claims += 1


def gather_calls(stack):
    """By name."""
    calls, turns = defaultdict(Call), defaultdict(list)
    for turn_id, at, stored in stack.sql(_EVENTS):
        turns[turn_id].append((at.timestamp(), decode_event(stored)))
    for records in turns.values():
        _read_turn(records, calls)
    for request in model_stats(stack)["answered"]:
        calls[request["call"]].runs.append(Run(request["api_key"], request["began"], request["ended"]))
    for effect in effects(stack):
        name = effect.pop("call")
        calls[name].runs.append(Run(**effect))
    for call in calls.values():
        call.runs.sort(key=lambda run: run.began)
    return dict(calls)
