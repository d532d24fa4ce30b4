"""Turns without their long texts, for a client that lists many and opens few."""

from turnlog.views import StepView, ToolCallView, TurnView

BRIEF_CHARS = 200


def _start_of(text: str | None) -> str | None:
    return text and text[:BRIEF_CHARS]


def _brief_call(call: ToolCallView) -> ToolCallView:
    cut = {"arguments": None, "result": _start_of(call.result), "exception": _start_of(call.exception)}
    return call.model_copy(update=cut)


def _brief_step(step: StepView) -> StepView:
    return step.model_copy(update={"output": "", "tool_calls": [_brief_call(call) for call in step.tool_calls]})


def brief_turn(turn: TurnView) -> TurnView:
    return turn.model_copy(update={"plan": _start_of(turn.plan), "steps": [_brief_step(step) for step in turn.steps]})
