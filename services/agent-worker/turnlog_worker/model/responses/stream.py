"""Reads a response of the Responses API."""

from turnlog.domain import model_errors
from turnlog.domain.codec import Json, as_text, clean, encode
from turnlog.domain.usage import Usage
from turnlog_worker.model import faults
from turnlog_worker.model.faults import Fault
from turnlog_worker.model.layout import Layout
from turnlog_worker.model.partial_reply import PartialReply
from turnlog_worker.model.token_counts import first_count, own_cost
from turnlog_worker.model.typed_events import TypedEventReader

BETWEEN_MESSAGES = "\n\n"
_REASONING_FIELDS = ("type", "id", "summary", "content", "encrypted_content")


def _usage(report: Json) -> Usage:
    details = report.get("input_tokens_details") or {}
    return Usage(
        first_count(report.get("input_tokens")),
        first_count(details.get("cached_tokens")),
        first_count(report.get("output_tokens")),
        first_count(details.get("cache_write_tokens")) or None,
        own_cost(report, None),
    )


def _is_commentary(item: Json) -> bool:
    return item.get("phase") == "commentary"


class ResponsesReader(TypedEventReader):
    """Only text is taken from deltas. All else is taken from whole items, which servers agree on more.

    A message in the phase `commentary` says what the model is about to do. It is text beside a tool call, but no part
    of an answer that follows it, so it is held back until what follows is known.
    """

    def __init__(self, reply: PartialReply) -> None:
        super().__init__(reply)
        self._layout = Layout("responses")
        self._items_done = 0
        self._has_text = False
        self._message_chars = 0
        self._argument_chars = 0
        self._in_commentary = False
        self._held: list[Json] = []
        """Commentary, and the reasoning that has come since."""

    def opaque(self) -> Json | None:
        return self._layout.opaque()

    def _on_event(self, kind: str, event: Json) -> None:
        match kind:
            case "response.output_text.delta" if self._in_commentary:
                self._reply.advance(len(event.get("delta") or ""))
            case "response.output_text.delta":
                self._add_text(event.get("delta") or "")
            case "response.reasoning_text.delta" | "response.reasoning_summary_text.delta":
                self._reply.add_reasoning(len(event.get("delta") or ""))
            case "response.function_call_arguments.delta":
                self._argument_chars += (chars := len(event.get("delta") or ""))
                self._reply.advance(chars)
            case "response.refusal.delta":
                self._reply.advance(len(event.get("delta") or ""))
            case "response.output_item.added":
                self._begin_item(event.get("item") or {})
            case "response.output_item.done":
                self._end_item(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"], kind.removeprefix("response."))
            case "response":
                self._end(event, event.get("status") or "completed")

    def _add_text(self, text: str) -> None:
        if text:
            if self._held:
                self._release(with_commentary=False)
            if self._has_text and not self._message_chars:
                text = BETWEEN_MESSAGES + text
            self._has_text = True
            self._message_chars += len(text)
            self._reply.add_text(text)

    def _begin_item(self, item: Json) -> None:
        self._reply.advance(1)
        self._in_commentary = _is_commentary(item)
        if item.get("type") == "function_call":
            self._release()  # The arguments may take long.

    def _end_item(self, item: Json) -> None:
        self._items_done += 1
        self._in_commentary = False
        is_unshown_commentary = _is_commentary(item) and not self._message_chars
        if is_unshown_commentary or (self._held and item.get("type") == "reasoning"):
            self._held.append(item)
        else:
            self._add_item(item)

    def _release(self, with_commentary: bool = True) -> None:
        held, self._held = self._held, []
        for item in held:
            if with_commentary or not _is_commentary(item):
                self._add_item(item)

    def _add_item(self, item: Json) -> None:
        match item.get("type"):
            case "message":
                self._add_message(item)
            case "function_call":
                self._release()
                arguments = as_text(item.get("arguments") or "")
                counted = min(self._argument_chars, len(arguments))
                self._argument_chars -= counted
                self._reply.chars -= counted
                self._reply.add_call(self._items_done, item.get("call_id") or "", item.get("name") or "", arguments)
                self._layout.add_call()
            case "reasoning":
                self._reply.add_reasoning(len(item.get("encrypted_content") or ""))
                # With only an id, it would refer to something that was not stored.
                if item.get("encrypted_content") or item.get("content"):
                    kept = {name: item[name] for name in _REASONING_FIELDS if item.get(name)}
                    self._layout.add_reasoning({"summary": []} | kept)

    def _add_message(self, item: Json) -> None:
        parts = item.get("content") or ()
        if not self._message_chars:
            self._add_text("".join(part.get("text") or "" for part in parts))
        for part in parts:
            if part.get("type") == "refusal":
                self._reply.add_refusal(part.get("refusal") or "")
        self._layout.add_text(self._message_chars, item.get("phase"))
        self._message_chars = 0

    def _end(self, response: Json, status: str) -> None:
        reply = self._reply
        for item in (response.get("output") or ())[self._items_done :]:
            self._end_item(item)
        self._release()
        if response.get("usage"):
            reply.usage = _usage(response["usage"])
        reply.done = True
        if response.get("error") or status == "failed":
            reply.fail(encode(clean({"error": response.get("error") or "the response failed"})))
        elif status == "completed":
            reply.end("stop")
        else:
            reason = (response.get("incomplete_details") or {}).get("reason") or status
            reply.fault = faults.of_finish(reason) or Fault(model_errors.INCOMPLETE, f"finish reason {reason}")
