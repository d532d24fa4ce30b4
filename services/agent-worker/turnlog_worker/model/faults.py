"""What went wrong, from each provider's way of saying it."""

import json
import re
from dataclasses import dataclass

from turnlog.domain import model_errors
from turnlog_worker.model.web_pages import without_web_page


@dataclass(frozen=True)
class Fault:
    code: str
    detail: str = ""
    """The provider's own words, which may hold a key."""
    status: int | None = None
    retry_after: float | None = None
    outage: bool = False
    """Waiting may mend it."""


class Untranslatable(Exception):
    """The request asks for something that the provider's API has no form of. The message names it."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Any other reason is a normal end: servers have many words for that.
_FINISHES = {
    model_errors.CUT_OFF: _any_of("length", "max_.*tokens", "context_window"),
    model_errors.FILTERED: _any_of(
        "content_filter", "safety", "recitation", "prohibited", "blocklist", "spii", "sensitive", "guard"
    ),
    model_errors.REFUSED: _any_of("refus"),
    model_errors.SERVER_ERROR: _any_of(
        "error", "abort", "cancel", "timeout", "malformed", "insufficient_system", "repetition", "_failed", "pause_turn"
    ),
}
_OVERFLOW = _any_of(
    r"context[ _](length|window|size|limit)[ _](has been |is )?exceed",
    r"(exceed|greater than|longer than|larger than|overflows).{0,60}context[ _](length|window|size|limit)",
    r"max(imum)? (context|prompt|model|sequence|input) length",
    r"(prompt|input|conversation) (is |was )?too long",
    r"input (token count|tokens|length).{0,40}exceed",
    r"prompt token count.{0,40}exceed",
    r"prompt exceeds max",
    r"exceeded model token limit",
    r"reduce the length of the (messages|input)",
    r"range of input length",
    r"`inputs` (tokens|must have less)",
    r"request[ _]too[ _]large",
    r"context (the )?overflow",
)
# Gemini says "exceeded your current quota" of a limit for each minute too.
_QUOTA = _any_of(
    r"insufficient[ _](quota|balance|credits|funds)",
    r"credit balance",
    r"billing_(error|hard_limit|not_active)",
    r"(specified|workspace) API usage limits",
    r"exceeded_current_quota",
    r"quotaId\W+\w*PerDay",
    r"free-models-per-day",
)
_FILTERED = _any_of(
    r"content[ _](filter|policy|management)",
    "flagged",
    "data_inspection_failed",
    "invalid_prompt",
    "bio_policy",
    "policy_violation",
)
_OF_FILES = _any_of(r"\bimages?\b", "image_url", "multimodal", "mmproj", r"\bpdf\b", "content.{0,10}type")
_BAD_KEY = _any_of(r"(invalid|incorrect|valid)[ _](x-)?api[ _-]key", r"api[ _]key[ _](not valid|invalid|expired)")
_BAD_GENERATION = _any_of("tool_use_failed", "json_validate_failed", "output_parse_failed")
_STATUS_OF_TYPE = {
    429: _any_of("rate.?limit", "resource_exhausted", "too.?many.?requests", "throttl"),
    401: _any_of("authentication", "permission", "unauthenticated"),
    404: _any_of("not.?found"),
    400: _any_of("invalid.?(request|argument|encrypted)", "bad.?request", "image", "data_residency"),
}
_RETRY_HINT = re.compile(r"(?:retryDelay\W+|(?:try again|retry) in )(\d+(?:\.\d+)?)(m?)s")
# Servers that validate with pydantic list their complaints, each with the `input` at fault: often the whole request.
_COMPLAINT = r"""['"]type['"]: ?['"][\w.]+['"], ?['"]loc['"]:"""
_ECHOED_INPUT = re.compile(rf""", ?['"]input['"]:.*?(?=\}}, ?\{{{_COMPLAINT}|\Z)""", re.DOTALL)
_NEVER_MENDED = (501, 505)
LONGEST_ERROR = 65_536


def of_finish(reason: str) -> Fault | None:
    if reason != "stop":
        for code, pattern in _FINISHES.items():
            if pattern.search(reason):
                return Fault(code, f"finish reason {reason}")
    return None


def of_error(status: int | None, body: bytes, retry_after: float | None = None) -> Fault:
    """With no `status`, the error came inside a successful response and is judged by its own fields."""
    text = body[:LONGEST_ERROR].decode(errors="replace")
    try:
        error = _innermost(json.loads(text))
    except (ValueError, RecursionError):
        error = {}
    detail = str(error.get("message") or error.get("error") or error.get("detail") or text)
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        detail = f"{detail}: {metadata['raw']}"  # OpenRouter passes on its upstream's error
    # Words in a prompt or in markup, such as "image", would pass for the cause.
    detail = without_web_page(_without_echo(detail))
    labels = " ".join(str(error.get(key)) for key in ("code", "type", "status", "error_type"))
    status = status or _inner_status(error, labels)
    # Not the whole body: it may echo the prompt, or hold filter results that found nothing.
    evidence = f"{labels} {detail} {error.get('details')}"
    if retry_after is None and (hint := _RETRY_HINT.search(evidence)):
        retry_after = float(hint[1]) / (1000 if hint[2] else 1)
    code = _code(status or 500, evidence)
    is_outage = (
        code in model_errors.OUTAGE_CODES and not _BAD_GENERATION.search(evidence) and status not in _NEVER_MENDED
    )
    return Fault(code, detail, status, retry_after, is_outage)


def blaming_files(fault: Fault) -> Fault:
    """For a request with images or PDFs. Servers that cannot read them answer 400, 404 or 500."""
    names_them = fault.code in (model_errors.NOT_FOUND, model_errors.SERVER_ERROR) and _OF_FILES.search(fault.detail)
    if fault.code == model_errors.BAD_REQUEST or names_them:
        return Fault(model_errors.ATTACHMENT_REFUSED, fault.detail, fault.status)
    return fault


def _without_echo(detail: str) -> str:
    return _ECHOED_INPUT.sub("", detail) if re.search(_COMPLAINT, detail) else detail


def _innermost(value: object) -> dict[str, object]:
    if isinstance(value, list) and value:
        return _innermost(value[0])
    if not isinstance(value, dict):
        return {}
    for key in ("error", "x_groq", "choices"):
        if isinstance(value.get(key), dict | list) and not isinstance(value.get("error"), str):
            return _innermost(value[key]) or value
    return value


def _inner_status(error: dict[str, object], labels: str) -> int | None:
    for key in ("status_code", "http_status_code", "code", "status"):
        if re.fullmatch(r"[45]\d\d", code := str(error.get(key))):
            return int(code)
    return next((status for status, pattern in _STATUS_OF_TYPE.items() if pattern.search(labels)), None)


def _code(status: int, evidence: str) -> str:
    if status < 400:
        return model_errors.REDIRECTED
    if status == 402 or _QUOTA.search(evidence):
        return model_errors.QUOTA
    # Waiting does not help a request that is larger than a whole minute's allowance.
    if status == 429 and "request too large" not in evidence.lower():
        return model_errors.RATE_LIMITED
    if status == 413 or _OVERFLOW.search(evidence):
        return model_errors.CONTEXT_OVERFLOW
    if _FILTERED.search(evidence):
        return model_errors.FILTERED
    if status in (401, 403) or _BAD_KEY.search(evidence):
        return model_errors.UNAUTHORIZED
    if status in (404, 405):
        return model_errors.NOT_FOUND
    # Groq answers 498 when it has no capacity, and 400 when its model wrote a broken tool call.
    if status >= 498 or status in (408, 409, 424) or _BAD_GENERATION.search(evidence):
        return model_errors.SERVER_ERROR
    return model_errors.BAD_REQUEST
