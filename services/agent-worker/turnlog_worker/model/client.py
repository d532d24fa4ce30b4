"""One attempt at a model call. Retries belong to the engine."""

import secrets
import time
from collections.abc import Callable, Sequence
from typing import Self

from msgspec.structs import replace

from turnlog.domain import model_errors
from turnlog.domain.codec import encode
from turnlog.domain.files import TEXT
from turnlog.domain.jobs import ModelCall, ToolSpec
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.usage import NO_USAGE, Usage
from turnlog_worker.model.additions import Additions
from turnlog_worker.model.apis import load_api
from turnlog_worker.model.assembler import Assembler
from turnlog_worker.model.cache_points import lasts_an_hour
from turnlog_worker.model.connection import fault_of
from turnlog_worker.model.cut_prompts import cut_prompt
from turnlog_worker.model.exchange import OnText, Timeouts, exchange
from turnlog_worker.model.failures import explain, no_provider, untranslatable
from turnlog_worker.model.faults import Fault, Untranslatable, blaming_files
from turnlog_worker.model.prices import Prices
from turnlog_worker.model.providers import Provider, Providers
from turnlog_worker.model.quirks import Quirks
from turnlog_worker.model.request import Request, request_for
from turnlog_worker.model.unopened_reasoning import UnopenedReasoning

_KEPT_OF_TOO_LARGE = 10_000
_MOST_RESENDS = 4
_UNFINISHED = (model_errors.INCOMPLETE, model_errors.BAD_RESPONSE)


class _ProviderClient:
    """One provider's connection, and what this worker has learnt of its models."""

    def __init__(self, provider: Provider, providers: Providers) -> None:
        self._provider, self._providers, self._api = provider, providers, load_api(provider.api)
        self.connection = self._api.connect(provider)
        self.prices = Prices(provider.url, provider.prices)
        self._quirks, self._additions = Quirks(), Additions()
        self._unopened = UnopenedReasoning(provider.starts_thinking)

    async def ask(
        self, call: ModelCall, tools: Sequence[ToolSpec], model: str, on_text: OnText, on_begun: Callable[[], None]
    ) -> Reply | Failure:
        request, deadline = request_for(call, tools, self._provider, model), time.monotonic() + call.timeout
        self._quirks.avoid(request)
        self._additions.fit(request)
        for _ in range(1 + _MOST_RESENDS):
            assembler = Assembler(self._api.reader, self._unopened.is_expected(model))
            timeouts = Timeouts(self._providers.idle_timeout, deadline - time.monotonic())
            result = await self._send(request, assembler, timeouts, on_text, on_begun)
            if isinstance(result, Reply) or assembler.reply.progress or not self._additions.withdraw(request, result):
                break
        if isinstance(result, Reply):
            started = assembler.started_in_reasoning
            # A response format keeps some servers' models from reasoning at all.
            if started or "response_format" not in request.fields:
                self._unopened.note(model, started)
        if self._provider.preset.cuts_prompts:
            result = cut_prompt(request.messages, assembler.reply.usage) or result
        return result if isinstance(result, Reply) else self._failure(result, request, assembler, call.timeout)

    async def _send(
        self, request: Request, assembler: Assembler, timeouts: Timeouts, on_text: OnText, on_begun: Callable[[], None]
    ) -> Reply | Fault:
        body = self._body(request)
        try:
            broken = await exchange(self.connection, body, assembler, timeouts, on_text, on_begun)
            if text := assembler.close():
                on_text(text)
            taken_ids = (earlier.id for message in request.messages for earlier in message.tool_calls)
            result = assembler.result(taken_ids, _new_id, request.needs_all_reasoning)
        except Exception as error:
            return fault_of(error)
        is_unfinished = isinstance(result, Fault) and result.code in _UNFINISHED
        return broken if broken and is_unfinished else result

    def _body(self, request: Request) -> bytes:
        try:
            return encode(self._api.request_body(request))
        except (AttributeError, LookupError, TypeError) as error:
            if self._provider.api == "chat":
                raise
            # Code agents and EXTRA_BODY can give a field any value.
            raise Untranslatable("a field that is not in its Chat Completions form") from error

    def _failure(self, fault: Fault, request: Request, assembler: Assembler, timeout: float) -> Failure:
        if self._quirks.learn(request, fault):
            fault = Fault(model_errors.UNSUPPORTED_FIELD, fault.detail, fault.status, retry_after=0)
        elif any(each.media_type != TEXT for message in request.messages for each in message.attachments):
            fault = blaming_files(fault)
        failure = explain(fault, self._providers, self._provider, request.model, timeout)
        text = assembler.text[:_KEPT_OF_TOO_LARGE] if fault.code == model_errors.TOO_LARGE else assembler.text
        return replace(failure, text=text, usage=assembler.reply.usage, begun=assembler.reply.progress > 0)


class Models:
    def __init__(self, providers: Providers) -> None:
        self._providers = providers
        self._clients = {name: _ProviderClient(each, providers) for name, each in providers.configured.items()}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client in self._clients.values():
            await client.connection.close()

    def target(self, call: ModelCall) -> tuple[str | None, str | None]:
        """The provider and model that the call goes to."""
        provider = self._providers.get(call.provider)
        if provider is None:
            return None, None
        return provider.name, call.model or (provider.router_model if call.router else provider.model)

    async def call(
        self, call: ModelCall, tools: Sequence[ToolSpec], on_text: OnText, on_begun: Callable[[], None] = lambda: None
    ) -> Reply | Failure:
        """`on_begun` is told of the model's first output. Raises only when cancelled, which closes the connection."""
        provider, (_, model) = self._providers.get(call.provider), self.target(call)
        if provider is None:
            return no_provider(call.provider, self._providers)
        if model is None:
            return explain(Fault(model_errors.NOT_SET), self._providers, provider, model, call.timeout)

        client = self._clients[provider.name]
        try:
            outcome = await client.ask(call, tools, model, on_text, on_begun)
        except Untranslatable as error:
            outcome = untranslatable(str(error), provider)
        usage = client.prices.priced(outcome.usage, model, lasts_an_hour(call.options | provider.extra_body))
        if usage == NO_USAGE and isinstance(outcome, Reply):
            usage = Usage(unreported=True)
        return replace(outcome, usage=usage, provider=provider.name, model=model)


def _new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral takes only nine letters and digits.
