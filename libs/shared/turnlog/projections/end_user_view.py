"""What an end user may see and set. Everything shown is listed here, so a new field or event starts out hidden."""

from collections.abc import Sequence
from typing import TypeVar

from turnlog import views as v
from turnlog.domain.errors import Forbidden
from turnlog.domain.messages import Message
from turnlog.domain.sources import PEOPLE
from turnlog.domain.turns import Turn
from turnlog.projections import updates as u
from turnlog.requests import Steering
from turnlog.workflow.definition import Definition, Sight, Users

T = TypeVar("T")
WAITING_FOR_STAFF = "Waiting for staff."
_NO_USAGE = v.UsageView(input=None, cached=None, output=None)
_NO_TOKENS = u.Tokens(None, None, None)
_SENTENCES = {
    "turn.cancelled": "The turn was cancelled.",
    "turn.rejected": "An approval was refused, or a wait for a person has expired.",
    "turn.timeout": "The turn took too long.",
    "model.context_overflow": "The message is too long for the model. Shorten it.",
    "model.attachment_refused": "The model cannot read an attached file. Send the message without it.",
    "model.content_filter": "A content filter blocked the message or its answer. Rephrase the message.",
    "model.refused": "The model refused to answer. Rephrase the message.",
    "model": "The model gave no answer. Try again later.",
}
_OWNERS_ERRORS = ("turn.rejected", "workflow.", "step.too_many_items")
"""They quote staff's feedback, or a template."""
_ERRORS_WITH_USAGE = ("turn.cost_limit", "turn.token_limit")


def _only(source: T, names: str, **others: object) -> T:
    """A copy with these of its fields, and `others`. The rest get their defaults."""
    return type(source)(**{name: getattr(source, name) for name in names.split()}, **others)


def _message_of(turn: v.ActiveTurn | v.TurnView) -> dict[str, object]:
    return {"message": turn.message, "attachments": turn.attachments} if turn.source in PEOPLE else {"message": ""}


def not_allowed(what: str, key: str) -> Forbidden:
    return Forbidden("user.not_allowed", f"An end user may not {what}, unless the workflow's `{key}` allows it.")


class EndUserView:
    """By the workflow's current definition. If it is gone, nothing is open and no agent is visible."""

    def __init__(self, definition: Definition | None) -> None:
        self._definition = definition
        self._users = definition.users if definition else Users()

    def check_steering(self, steering: Steering, history: Sequence[Message]) -> None:
        users = self._users
        for name in steering.inputs or ():
            if name not in users.inputs:
                raise not_allowed(f"set the input {name[:100]!r}", "users.inputs")
        if steering.route not in (None, *users.routes):
            raise not_allowed("choose this route", "users.routes")
        if steering.provider not in (None, *users.providers):
            raise not_allowed("choose this provider", "users.providers")
        if steering.delay is not None:
            raise Forbidden("user.not_allowed", "An end user may not send a message with `delay`.")
        if not users.system and any(message.role == "system" for message in history):
            raise not_allowed("send a system message", "users.system")

    def sees(self, sight: Sight) -> bool:
        return sight in self._users.see

    def holds_text(self, turn: Turn) -> bool:
        if turn.routed is None or turn.text_released or turn.status == "completed":
            return False
        # Release 0.1.0 did not record that a route has a step for staff.
        route = self._definition.routes.get(turn.routed.route) if self._definition else None
        return turn.routed.holds_text or route is None or route.last_step_for_staff is not None

    def shows_text(self, turn: Turn, agent: str) -> bool:
        found = self._definition.agents.get(agent) if self._definition else None
        return found is not None and found.visible and not self.holds_text(turn)

    def shows_tool_data(self, turn: Turn, agent: str) -> bool:
        return self.sees("tools") and self.shows_text(turn, agent)

    def shows_result(self, turn: Turn, agent: str, call_id: str | None) -> bool:
        """A delegate's result is its text, which only its own step may show."""
        return self.shows_tool_data(turn, agent) and call_id not in turn.delegating_calls

    def error(self, turn: Turn, agent: str | None, code: str, error: str) -> str:
        may_quote_text = agent is not None and not self.shows_text(turn, agent)
        is_owners = code.startswith(_OWNERS_ERRORS) or (code in _ERRORS_WITH_USAGE and not self.sees("costs"))
        if self.sees("errors") and not may_quote_text and not is_owners:
            return error
        return _SENTENCES.get(code) or _SENTENCES.get(code.partition(".")[0]) or "Something went wrong."

    def _usage(self, usage: v.UsageView) -> v.UsageView:
        return usage if self.sees("costs") else _NO_USAGE

    def _tokens(self, tokens: u.Tokens) -> u.Tokens:
        return tokens if self.sees("costs") else _NO_TOKENS

    def _model(self, source: v.TurnView | u.Init) -> dict[str, str | None]:
        if self.sees("costs"):
            return {"provider": source.provider, "model": source.model}
        return {"provider": None, "model": None}

    def workflow(self, view: v.WorkflowView) -> v.WorkflowView:
        users = self._users
        providers = {name: model for name, model in view.providers.items() if name in users.providers}
        return _only(
            view,
            "name description examples threads agents version ready on_busy",
            input_names=list(users.inputs),
            inputs={name: value for name, value in view.inputs.items() if name in users.inputs or self.sees("inputs")},
            routes=[
                _only(route, "name agents produces", when="") for route in view.routes if route.name in users.routes
            ],
            providers=providers,
            provider=view.provider if view.provider in providers else None,
            see=list(users.see),
        )

    def conversation(self, view: v.ConversationView) -> v.ConversationView:
        return _only(
            view,
            "id title workflow user status session_id version has_earlier_history latest_plan created_at last_activity "
            "forked_from",
            history=[shown for message in view.history if (shown := self.history_message(message))],
            active_turn=view.active_turn and self._unfinished(view.active_turn),
            queued_turns=[self._unfinished(queued) for queued in view.queued_turns],
            usage=self._usage(view.usage),
        )

    def _unfinished(self, turn: v.ActiveTurn) -> v.ActiveTurn:
        return _only(
            turn, "turn_id status source not_before", **_message_of(turn), question=self._question(turn.question)
        )

    def _question(self, question: v.QuestionView | None) -> v.QuestionView | None:
        return question and _only(question, "question_id prompt step_id expires_at answer answer_version answer_source")

    def history_message(self, message: v.HistoryMessage) -> v.HistoryMessage | None:
        is_instruction = message.role == "user" and message.source not in PEOPLE
        return None if is_instruction else _only(message, "role content attachments turn_id produces source")

    def plan_version(self, version: v.PlanVersion) -> v.PlanVersion:
        return _only(version, "turn_id source", message=version.message if version.source in PEOPLE else "")

    def approval(self, view: v.ApprovalView) -> v.ApprovalView:
        is_theirs, they_decided = view.by == "anyone", bool(view.decided_by and view.decided_by.user)
        return _only(
            view,
            "approval_id conversation_id turn_id user step_id call_id tool by expires_at status approve may_decide "
            "background followed_by",
            prompt=view.prompt if is_theirs else WAITING_FOR_STAFF,
            arguments=view.arguments if is_theirs else None,
            feedback=view.feedback if they_decided else None,
            decided_by=view.decided_by if they_decided else None,
        )

    def tool_call(self, turn: Turn, agent: str, call: v.ToolCallView) -> v.ToolCallView:
        arguments = call.arguments if self.shows_tool_data(turn, agent) else None
        if not self.shows_result(turn, agent, call.call_id):
            return _only(call, "call_id name is_error", arguments=arguments, result=None if call.result is None else "")
        exception = call.exception if self.sees("errors") else None
        return _only(call, "call_id name is_error result", arguments=arguments, exception=exception)

    def _step(self, turn: Turn, step: v.StepView) -> v.StepView:
        failed = turn.steps[step.step_id].failed
        return _only(
            step,
            "step_id agent parent_step_id handed_to status started_at ended_at",
            output=step.output if self.shows_text(turn, step.agent) else "",
            error=failed and self.error(turn, step.agent, failed.code, failed.error),
            usage=self._usage(step.usage),
            model_calls=[
                _only(call, "provider model usage error_code") for call in step.model_calls if self.sees("costs")
            ],
            tool_calls=[self.tool_call(turn, step.agent, call) for call in step.tool_calls],
        )

    def turn(self, turn: Turn, view: v.TurnView) -> v.TurnView:
        error = view.error_code and self.error(turn, turn.failed_agent, view.error_code, view.error or "")
        fallback = view.router_fallback
        if fallback and not self.sees("errors"):
            fallback = "The router gave no usable answer."
        return _only(
            view,
            "turn_id conversation_id user source status success route agents_to_run agents_run result_agent "
            "produces plan assistant_reply notice error_code started_at processing_time_seconds "
            "workflow_version version not_before replaces replaced_by follows_approval",
            **_message_of(view),
            steps=[self._step(turn, step) for step in view.steps],
            approvals=[self.approval(approval) for approval in view.approvals],
            question=self._question(view.question),
            questions=[self._question(question) for question in view.questions],
            feedback=[_only(each, "score comment user") for each in view.feedback if each.user is not None],
            error=error,
            router_fallback=fallback,
            usage=self._usage(view.usage),
            **self._model(view),
        )

    def update(self, turn: Turn, update: u.Update) -> u.Update | None:
        """Text does not pass here: a stream asks `shows_text`."""
        match update:
            case u.Queued():
                return _only(update, "conversation_id turn_id not_before at")
            case u.Init():
                return _only(update, "conversation_id turn_id demo at", **self._model(update))
            case u.RouteChosen(usage=usage):
                names = "route agents_to_run result_agent produces fallback at"
                return _only(update, names, usage=self._tokens(usage))
            case u.AgentStart():
                return _only(update, "agent step_id status progress_percent final at parent_step_id answers")
            case u.Handoff():
                return _only(update, "agent step_id to to_step_id at")
            case u.QuestionUpdate():
                return _only(update, "question_id prompt step_id expires_at answer answer_version answer_source at")
            case u.AgentComplete(usage=usage):
                return _only(update, "agent step_id status progress_percent at", usage=self._tokens(usage))
            case u.ToolCalled(arguments=arguments):
                shown = self.shows_tool_data(turn, update.agent)
                return _only(update, "agent step_id call_id name at", arguments=arguments if shown else None)
            case u.ToolAnswered(result=result, exception=exception):
                shown = self.shows_result(turn, update.agent, update.call_id)
                exception = exception if shown and self.sees("errors") else None
                names = "agent step_id call_id name is_error at"
                return _only(update, names, result=result if shown else "", exception=exception)
            case u.Retrying():
                error = self.error(turn, update.agent, update.code, update.error)
                return _only(update, "agent step_id code attempt next_at until at", error=error)
            case u.ApprovalUpdate():
                return type(update)(self.approval(update.approval))
            case u.PlanFinal():
                return _only(update, "plan notice")
            case u.Clarified():
                return _only(update, "reply notice")
            case u.Error():
                return _only(update, "code agent", error=self.error(turn, update.agent, update.code, update.error))
            case u.Complete(usage=usage):
                return _only(update, "status version at", usage=self._tokens(usage))
        return None

    def thread_message(self, turn: Turn, message: v.ThreadMessage) -> v.ThreadMessage | None:
        agent = message.agent or ""
        if message.role == "user":  # Any other is a rendered `input`, or a correction.
            accepted = turn.accepted
            is_shown = accepted.source in PEOPLE and message.content in (accepted.message, accepted.for_model)
        else:
            is_shown = (
                self.shows_result(turn, agent, message.tool_call_id)
                if message.role == "tool"
                else self.shows_text(turn, agent)
            )
        calls = [self.tool_call(turn, agent, call) for call in message.tool_calls]
        return _only(message, "role content agent tool_call_id", tool_calls=calls) if is_shown else None
