"""The calls that a turn awaits. They follow from its state, which makes the log the outbox."""

from turnlog.domain.immutable import Value
from turnlog.domain.messages import ToolCall
from turnlog.domain.state import Round, Step, Turn

ROUTER = "_router"
"""The router's call, and its name among the agents. No agent's name starts with an underscore."""


class Call(Value, frozen=True):
    key: str
    """Names the call within its turn. A retry after a failure is a new call."""
    step: Step | None = None
    tool: ToolCall | None = None

    @property
    def agent(self) -> str:
        return self.step.agent if self.step else ROUTER


def model_call_key(step: Step) -> str:
    return f"{step.id}/{len(step.model_calls)}"


def tool_call_key(step: Step, call: ToolCall, round_: Round | None = None) -> str:
    round_ = round_ or step.rounds[-1]
    # By position: the model chooses the ids, and may reuse them in another round.
    return f"{step.id}/{round_.number}/{round_.reply.tool_calls.index(call)}"


def pending(turn: Turn | None) -> dict[str, Call]:
    if turn is None or turn.ended:
        return {}
    if turn.routed is None:
        return {} if turn.accepted.route else {ROUTER: Call(ROUTER)}
    held = {a.call_key for a in turn.approvals.values() if not (a.decision and a.decision.approve)}
    calls = []
    for step in turn.steps.values():
        if step.status != "running":
            continue
        if unanswered := step.rounds and step.rounds[-1].unanswered:
            calls += [Call(tool_call_key(step, tool), step, tool) for tool in unanswered]
        else:
            calls.append(Call(model_call_key(step), step))
    return {call.key: call for call in calls if call.key not in held}
