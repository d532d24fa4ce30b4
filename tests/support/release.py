"""What a release stored and answered, as `tests/fixtures/record_release.py` writes it."""

import gzip
import json
from pathlib import Path

from tests.support.api import ok

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Release:
    def __init__(self, version):
        self.folder = FIXTURES / f"release-{version}"

    def workflows(self):
        return {file.name: file.read_text() for file in (self.folder / "workflows").glob("*.*")}

    def read(self, name):
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes()).decode()

    def write(self, name, text):
        """Refuses to replace a file: a later version's data would prove nothing about this release."""
        with (self.folder / f"{name}.gz").open("xb") as file:
            file.write(gzip.compress(text.encode(), mtime=0))

    def recording(self):
        return json.loads(self.read("recording.json"))


def answer_to(api, request):
    """The JSON body, or a stream's events. A request has a `path`, and perhaps `headers` and a `body` to post."""
    path, headers = request["path"], request.get("headers")
    if path.endswith("/stream"):
        with api.events("GET", path, headers=headers) as events:
            return [event._asdict() for event in events]
    if "body" in request:
        response = api.post(path, json=request["body"], headers=headers)
        assert response.is_success, response.text
        return response.json()
    return ok(api.get(path, headers=headers))


def tool_calls(stack, conversation_id):
    """The `tool` and idempotency `key` of each call that this stack's worker has begun in a conversation."""
    ledger = stack.folder / f"{conversation_id}.calls"
    return [json.loads(line) for line in ledger.read_text().splitlines()] if ledger.exists() else []
