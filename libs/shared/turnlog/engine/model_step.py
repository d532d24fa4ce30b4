"""The rules inside a step that a model does: rounds of tool calls, until there is an answer in the right form."""

from msgspec.structs import replace

from turnlog.context.step_prompt import StepPrompt
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.calls import ToolKey
from turnlog.domain.files import TEXT
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.model_errors import ATTACHMENT_REFUSED, CONTEXT_OVERFLOW
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.steps import Round, Step
from turnlog.domain.team_tools import HAND_OFF, target_of
from turnlog.engine.change import Change
from turnlog.engine.json_answers import WrongAnswer, checked_json
from turnlog.engine.queueing import no_room_for
from turnlog.engine.retries import final_error, next_try
from turnlog.engine.starting import hand_off
from turnlog.engine.tool_calls import remark_on, screen_calls
from turnlog.workflow.definition import Agent
from turnlog.workflow.tool_names import function_name

_QUOTED_CHARS = 500


class ModelStep:
    """Records an outcome of one of a running step's calls, and what follows from it inside the step."""

    def __init__(self, change: Change, setup: TurnSetup, step_id: str) -> None:
        self._change, self._setup, self._id = change, setup, step_id
        self._agent: Agent = setup.definition.agents[self._step.agent]

    @property
    def _step(self) -> Step:
        return self._change.turn.steps[self._id]

    def on_reply(self, reply: Reply) -> None:
        self._change.add(e.ModelReplied(self._id, reply))
        if not reply.tool_calls:
            self._judge_text(reply.text)
            return
        limit = self._setup.definition.limits.tool_rounds
        finishing_rounds = self._agent.retries + 1 if self._agent.finish else 0
        if self._step.tool_rounds > limit + finishing_rounds:
            error = f"{self._step.agent} was still calling tools after {limit} rounds (limits.tool_rounds)."
            self._change.add(e.StepFailed(self._id, "step.tool_rounds", error))
            return
        screen_calls(self._change, self._setup, self._step)
        self._finish_if_due()

    def _shows_earlier_files(self) -> bool:
        history = StepPrompt(self._setup, self._change.state, self._change.turn, self._step).history()
        return any(each.media_type != TEXT for message in history for each in message.attachments)

    def on_failure(self, failure: Failure) -> None:
        change, limits = self._change, self._setup.definition.limits
        may_drop_files = failure.code == ATTACHMENT_REFUSED and self._shows_earlier_files()
        change.add(e.ModelFailed(self._id, failure))
        retry = next_try(change.turn, self._id, self._step.tries, self._agent, limits, change.now)
        if may_drop_files:
            retry = e.RetryScheduled(self._id, change.now)
        if retry is None:
            change.add(e.StepFailed(self._id, failure.code, final_error(failure, self._agent, limits)))
            return
        change.add(retry)
        if failure.code == CONTEXT_OVERFLOW and self._step.input is not None:
            shorter = StepPrompt(self._setup, change.state, change.turn, self._step).rendered_input()
            if shorter is not None and shorter != self._step.input:
                change.add(e.InputShortened(self._id, shorter))

    def on_result(self, key: ToolKey, result: ToolResult) -> None:
        remarks = [remark_on(self._change.turn.approval_at(key))]
        if refusal := no_room_for(self._change.state, result.follow_ups):
            result, remarks = replace(result, follow_ups=()), [*remarks, refusal]
        result = replace(result, remark=" ".join(filter(None, remarks)) or None)
        self._change.add(e.ToolReturned(self._id, self._step.tool_call(key).id, result))
        self._finish_if_due()

    def _finish_if_due(self) -> None:
        """A call of the `finish` tool or a hand-off counts once all of its round's calls have their results."""
        round_ = self._step.rounds[-1]
        if not round_.answered:
            return
        finishes = self._finishes(round_)
        for call, result in finishes:
            if not result.is_error:
                self._change.add(e.StepCompleted(self._id, None, call.id, result.structured, self._keep()))
                return
        if round_.hand_off and (target := target_of(round_.hand_off, HAND_OFF)):
            hand_off(self._change, self._setup, self._step, target)
        elif finishes and self._out_of_tries():
            _, last_result = finishes[-1]
            self._fail_as_invalid(last_result.text[:_QUOTED_CHARS])

    def _judge_text(self, text: str) -> None:
        schema = self._agent.output
        try:
            if finish := self._agent.finish:
                raise WrongAnswer(f"End by calling the tool {function_name(finish)}; text is not an answer here.")
            output = text if schema is None else checked_json(text, schema)
        except WrongAnswer as mistake:
            if self._out_of_tries():
                self._fail_as_invalid(str(mistake))
            else:
                self._change.add(e.AnswerRefused(self._id, str(mistake)))
        else:
            changed = None if output == text else output
            self._change.add(e.StepCompleted(self._id, changed, structured=schema is not None, keep=self._keep()))

    def _is_finish(self, call: ToolCall) -> bool:
        return self._agent.finish is not None and call.use == self._agent.finish

    def _finishes(self, round_: Round) -> list[tuple[ToolCall, ToolResult]]:
        calls = filter(self._is_finish, round_.reply.tool_calls)
        return [(call, result) for call in calls if (result := round_.result(call))]

    def _out_of_tries(self) -> bool:
        earlier_mistakes = [round_ for round_ in self._step.rounds[:-1] if round_.mistake or self._finishes(round_)]
        return len(earlier_mistakes) >= self._agent.retries

    def _fail_as_invalid(self, mistake: str) -> None:
        error = f"{self._step.agent} gave no valid answer. {mistake}"
        self._change.add(e.StepFailed(self._id, "step.invalid_output", error))

    def _keep(self) -> int:
        """An output is not kept if all of the step's tool calls failed."""
        results = [
            round_.result(call)
            for round_ in self._step.rounds
            for call in round_.reply.tool_calls
            if not self._is_finish(call)
        ]
        if results and all(result and result.is_error for result in results):
            return 0
        return self._agent.outputs_kept
