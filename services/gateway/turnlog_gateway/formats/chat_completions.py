"""OpenAI Chat Completions. Nobody can come back for a run, so one that loses its reader is cancelled."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from turnlog.domain import codec
from turnlog.domain.codec import Json
from turnlog.domain.errors import TurnlogError, Unavailable
from turnlog.projections.updates import Update
from turnlog_gateway.caller import Caller
from turnlog_gateway.follow import Follow
from turnlog_gateway.formats.chat_bodies import ChatAnswer, ChatChoice, ChatCompletion, ChatUsage
from turnlog_gateway.formats.chat_text import ChatText
from turnlog_gateway.formats.event_stream import KEEP_ALIVE
from turnlog_gateway.present import ending_error
from turnlog_gateway.problems import Unanswered, openai_error


def _frame(data: Json) -> bytes:
    return b"data: %b\n\n" % codec.encode(data)


class Completion:
    def __init__(self, caller: Caller, follow: Follow, model: str) -> None:
        self._caller, self._follow, self._text = caller, follow, ChatText()
        turn = follow.turn
        self._head: Json = {"id": f"chatcmpl-{turn.id}", "created": int(turn.started_at.timestamp()), "model": model}

    async def cancel(self) -> None:
        if not self._follow.turn.ended:
            with suppress(TurnlogError):  # Its deadline ends it then.
                await self._caller.cancel(self._follow.conversation_id, self._follow.turn.id)

    async def _abandon(self, error: TurnlogError) -> TurnlogError:
        await self.cancel()
        if error.code == "gateway.stopping":  # Its own sentence says that the turn goes on.
            return Unavailable(error.code, "This gateway is stopping, so the run was cancelled. Ask again.")
        return error

    def _add(self, updates: list[Update]) -> None:
        turn = self._follow.turn
        ids = {"conversationId": self._follow.conversation_id, "turnId": turn.id}
        if turn.open_approvals:
            error = "The run needs an approval, which Chat Completions cannot give, so it was cancelled."
            asked = turn.open_approvals[0].request.prompt
            raise Unanswered("approval.required", f"{error} Use /api/runs or AG-UI. It asked: {asked}", **ids)
        code, cause = ending_error(turn)
        if code:
            raise Unanswered(code, cause or code, **ids)
        self._text.add(updates)

    def _usage(self) -> ChatUsage | None:
        usage = self._follow.turn.usage
        if usage.input is None or usage.output is None:
            return None
        return ChatUsage(
            prompt_tokens=usage.input,
            completion_tokens=usage.output,
            total_tokens=usage.total,
            prompt_tokens_details=None if usage.cached is None else {"cached_tokens": usage.cached},
        )

    async def whole(self) -> ChatCompletion:
        try:
            async with aclosing(self._follow.batches()) as batches:
                async for updates in batches:
                    self._add(updates)
        except TurnlogError as error:
            raise await self._abandon(error) from None
        answer = ChatAnswer(content=self._text.content(), reasoning_content=self._text.reasoning() or None)
        return ChatCompletion(**self._head, choices=[ChatChoice(message=answer)], usage=self._usage())

    async def chunks(self, with_usage: bool) -> AsyncGenerator[bytes]:
        head = {**self._head, "object": "chat.completion.chunk", **({"usage": None} if with_usage else {})}

        def chunk(finish_reason: str | None = None, **delta: str) -> bytes:
            return _frame({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

        yield chunk(role="assistant", content="")
        try:
            async with aclosing(self._follow.batches()) as batches:
                async for updates in batches:
                    self._add(updates)
                    new = {"reasoning_content": self._text.reasoning(), "content": self._text.content()}
                    yield b"".join(chunk(**{field: text}) for field, text in new.items() if text) or KEEP_ALIVE
        except TurnlogError as error:
            yield _frame(openai_error(await self._abandon(error)))
            return
        usage = self._usage() if with_usage else None
        last = _frame({**head, "choices": [], "usage": usage.model_dump()}) if usage else b""
        yield chunk("stop") + last + b"data: [DONE]\n\n"
