"""A fault as the user reads it: the cause and what to do, and no part of any key."""

import re
from collections.abc import Sequence

from turnlog.domain import model_errors
from turnlog.domain.model_errors import CONTEXT_OVERFLOW
from turnlog.domain.outcomes import Failure
from turnlog.domain.reply_limits import MAX_REPLY_CHARS
from turnlog_worker.model.chat_fields import TITLES
from turnlog_worker.model.faults import Fault
from turnlog_worker.model.providers import Provider, Providers, how_to_set_up, key_variable, setting
from turnlog_worker.model.web_pages import without_web_page

_AGAIN = "Try again, or choose another model."
_SENTENCES = {
    model_errors.UNREACHABLE: "Cannot reach {provider} at {address}. Check that it is running, and check its base URL.",
    model_errors.UNSUPPORTED_FIELD: "{model} refused an optional field, which later calls avoid. Try again.",
    model_errors.RATE_LIMITED: "{model} is over its rate limit. Try again later, or raise the account's limit.",
    model_errors.SERVER_ERROR: "{model} failed on the provider's side. " + _AGAIN,
    model_errors.IDLE_TIMEOUT: "{model} timed out: it wrote nothing for {idle:g} s. "
    "Try again, or raise TURNLOG_MODEL_IDLE_TIMEOUT for a slow model.",
    model_errors.TIMEOUT: "{model} timed out: it did not finish in {timeout:g} s. "
    "Try again, or raise the agent's `timeout`.",
    model_errors.INCOMPLETE: "The response of {model} ended before the answer was finished. " + _AGAIN,
    model_errors.BAD_RESPONSE: "The response of {model} is not in the {api} format. Check the base URL.",
    model_errors.EMPTY: "{model} gave an empty answer. " + _AGAIN,
    model_errors.NOT_SET: "No model is set for {provider}. Set {model_setting}, or the agent's `model`.",
    model_errors.UNTRUSTED: "The certificate of {provider} at {address} is not trusted. Name its CA in SSL_CERT_FILE.",
    model_errors.REDIRECTED: "The server of {provider} at {address} answered with a redirect, which is not followed. "
    "Set the base URL to the final address.",
    model_errors.UNAUTHORIZED: "The API key for {provider} is missing, wrong or not allowed to use this model. "
    "Check {key}.",
    model_errors.NOT_FOUND: "{model} was not found at {address}. Check {model_setting} or the agent's `model`, "
    "and the base URL, which usually ends in /v1.",
    model_errors.BAD_REQUEST: "{model} refused the request. Check the model's name and the agent's settings.",
    model_errors.ATTACHMENT_REFUSED: "{model} refused a request with an image or a PDF. "
    "Send the message without the file, or use a model that reads it.",
    model_errors.QUOTA: "The quota or credit at {provider} is used up. "
    "Check the account's billing, or use another provider.",
    CONTEXT_OVERFLOW: "The prompt is too long for {model}. Shorten the message, or use a model with a larger window.",
    model_errors.CUT_OFF: "The answer of {model} was cut off at its length limit, which counts reasoning too. "
    "Raise the agent's `max_tokens`, or ask for less.",
    model_errors.TOO_LARGE: f"The reply of {{model}} went past the limit of {MAX_REPLY_CHARS:,} characters. "
    "Set the agent's `max_tokens`, or ask for less.",
    model_errors.REFUSED: "{model} refused to answer. Rephrase the message.",
    model_errors.FILTERED: "The content filter of {provider} blocked the prompt or the answer. Rephrase the message.",
}
_NEEDS_RESPONSES = re.compile(r"v1/responses|Responses API|reasoning_effort\W+does not support \W?none")
_NEEDS_CHAT = re.compile(r"not supported (with|in) the Responses API|api\.responses\.write")
_WORD = re.compile(r"[A-Za-z0-9_-]+")
_LONGEST_DETAIL = 500


def explain(fault: Fault, providers: Providers, provider: Provider, model: str | None, timeout: float) -> Failure:
    sentence = _SENTENCES[fault.code].format(
        provider=provider.name,
        address=provider.address,
        model=f"{model!r} on {provider.name}",
        model_setting="TURNLOG_MODEL" if provider.name == providers.default else setting(provider.name, "MODEL"),
        key=key_variable(provider.name),
        api=TITLES[provider.api],
        idle=providers.idle_timeout,
        timeout=timeout,
    )
    if provider.api == "chat" and _NEEDS_RESPONSES.search(fault.detail):
        sentence += f" To use this model with tools and reasoning, set {setting(provider.name, 'API')}=responses."
    elif provider.api == "responses" and _NEEDS_CHAT.search(fault.detail):
        sentence += f" If it is only for Chat Completions, set {setting(provider.name, 'API')}=chat."
    secrets = [secret for each in providers.configured.values() for secret in each.secrets]
    said = (f"HTTP {fault.status}" if fault.status else "", _shown(without_web_page(fault.detail), secrets))
    if detail := ": ".join(filter(None, said)):
        sentence = f"{sentence} ({detail})"
    is_mistake = fault.code == model_errors.UNREACHABLE and not providers.wait_for_connection
    if is_mistake or fault.code not in model_errors.RETRYABLE:
        return Failure(fault.code, sentence)
    return Failure(fault.code, sentence, retryable=True, retry_after=fault.retry_after, outage=fault.outage)


def untranslatable(what: str, provider: Provider) -> Failure:
    sentence = (
        f"The request has {what}, which turnlog cannot send to {provider.name} through the {TITLES[provider.api]} API. "
        f"Leave it out, or set {setting(provider.name, 'API')}=chat."
    )
    return Failure(model_errors.BAD_REQUEST, sentence)


def failing_for_others(theirs: Failure) -> Failure:
    """Without the provider's own words, which may quote another turn's prompt."""
    sentence = f"{theirs.model!r} on {theirs.provider} is failing for other calls too ({theirs.code})."
    return Failure(theirs.code, sentence, retryable=True, provider=theirs.provider, model=theirs.model, outage=True)


def no_provider(name: str | None, providers: Providers) -> Failure:
    if name is None:
        return Failure(
            model_errors.NO_PROVIDER, "No model provider is set up. Set a key such as OPENAI_API_KEY on the worker."
        )
    others = f" It has {', '.join(providers.configured)}." if providers.configured else ""
    return Failure(model_errors.NO_PROVIDER, f"The worker has no provider {name!r}.{others} {how_to_set_up(name)}")


def _shown(detail: str, secrets: Sequence[str]) -> str:
    """Providers echo a key whole, cut short, or masked but for its ends."""

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        pieces = [word[at : at + 6] for at in range(max(1, len(word) - 5))] if len(word) >= 4 else []
        leaks = any(
            word == secret or (len(secret) >= 4 and secret in word) or any(piece in secret for piece in pieces)
            for secret in secrets
        )
        return "[hidden]" if leaks else word

    printable = "".join(char if char.isprintable() else " " for char in detail[: 4 * _LONGEST_DETAIL])
    return " ".join(_WORD.sub(hide, printable).split())[:_LONGEST_DETAIL]
