"""A step as messages: what its next prompt ends with, and what its thread keeps."""

from turnlog.domain.codec import as_text
from turnlog.domain.events import attachments_in
from turnlog.domain.files import Attachment
from turnlog.domain.messages import Message
from turnlog.domain.steps import Round, Step
from turnlog.domain.team_tools import ASK
from turnlog.domain.turns import Turn
from turnlog.domain.waits import QuestionWait


def message_for(turn: Turn, step: Step) -> str:
    # Some providers refuse a blank message.
    return step.input if step.input and step.input.strip() else step.task or turn.accepted.for_model


def _is_for(turn: Turn, step: Step, question: QuestionWait) -> bool:
    """The step's own questions have their files in its rounds, and a sibling branch's are not its business."""
    asker = turn.steps[question.call_key.step_id] if question.call_key else question.step
    return asker is not None and asker.id != step.id and not asker.place.is_beside(step.place)


def attachments_for(turn: Turn, step: Step) -> tuple[Attachment, ...]:
    """Those of the turn's message, and of the answers to the questions before the step."""
    waits = [wait for wait in turn.questions if _is_for(turn, step, wait)]
    of_answers = [each for wait in waits if wait.answer for each in wait.answer.attachments]
    return tuple(dict.fromkeys([*attachments_in(turn.accepted), *of_answers]))


def _answered_with(turn: Turn, step: Step, round_: Round) -> tuple[Attachment, ...]:
    keys = [step.tool_key(round_, call) for call in round_.reply.tool_calls if call.use == ASK]
    return tuple(
        each for wait in turn.questions if wait.answer and wait.call_key in keys for each in wait.answer.attachments
    )


def transcript(turn: Turn, step: Step) -> list[Message]:
    messages = [Message("user", message_for(turn, step), attachments=attachments_for(turn, step))]
    if step.input is None and step.task is None:
        items = turn.items_at(step.place)
        messages += [Message("user", f"[Work on this {name} alone]\n{as_text(item)}") for name, item in items]
    for round_ in step.rounds:
        reply = round_.reply
        messages.append(
            Message("assistant", reply.text, reply.tool_calls, opaque=reply.opaque, provider=reply.provider)
        )
        for call in reply.tool_calls:
            if result := round_.result(call):
                text = f"Error: {result.text}" if result.is_error else result.text
                text = f"[{result.remark}]\n{text}" if result.remark else text
                messages.append(Message("tool", text, tool_call_id=call.id))
        if files := _answered_with(turn, step, round_):
            messages.append(Message("user", "[The files that came with the answer]", attachments=files))
        if round_.mistake:
            messages.append(Message("user", round_.mistake))
    return messages
