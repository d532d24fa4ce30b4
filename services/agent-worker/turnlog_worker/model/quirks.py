"""Optional request fields that a model has refused. No preset can know every model behind a base URL."""

import re

from turnlog.domain import model_errors
from turnlog.domain.codec import Json, encode
from turnlog_worker.model.faults import Fault

# A field of the request, and how a server complains of it.
_COMPLAINTS = {
    "max_tokens": re.compile(r"(?i)use \W?max_completion_tokens"),
    "max_completion_tokens": re.compile(
        r"(?i)(unrecognized|unknown|unsupported|extra_forbidden).{0,60}max_completion_tokens"
    ),
    "stream_options": re.compile("stream_options|include_usage"),
    "response_format": re.compile("(?i)response.format|json.schema|response.schema"),
    "tools": re.compile(r"set reasoning_effort to \W?none"),
}
_RENAMED = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


def _subject(body: Json, name: str) -> tuple[str, str, bytes]:
    """What a complaint is about. A refused schema says nothing of other agents' schemas."""
    return body["model"], name, encode(body[name]) if name == "response_format" else b""


class Quirks:
    def __init__(self) -> None:
        self._refused: set[tuple[str, str, bytes]] = set()

    def avoid(self, body: Json) -> Json:
        for name in [name for name in _COMPLAINTS if name in body and _subject(body, name) in self._refused]:
            if name == "tools":
                body["reasoning_effort"] = "none"
            elif name in _RENAMED:
                body[_RENAMED[name]] = body.pop(name)
            else:
                del body[name]
        return body

    def learn(self, body: Json, fault: Fault) -> bool:
        """Returns whether the fault complains of a field that the next request will avoid."""
        if fault.code != model_errors.BAD_REQUEST:
            return False
        names = [name for name, complaint in _COMPLAINTS.items() if name in body and complaint.search(fault.detail)]
        self._refused.update(_subject(body, name) for name in names)
        return bool(names)
