"""Times providers' APIs, files, end users' streams, webhooks and the harness, on a small and a large input.

python -m benchmarks.features
"""

import itertools
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.interfaces import LARGE, SMALL, WORKFLOWS, row
from tests.support import messages_api, responses_api
from tests.support.api import Conversation, ok
from tests.support.pictures import png
from tests.support.receivers import Receiver, status
from tests.support.stack import Stack
from tests.support.waiting import eventually
from tests.unit.model.streams import DONE, STOP, says, sse
from turnlog.store.webhooks.endpoints import add_webhook
from turnlog.testing import Harness, call

STREAMS = {
    "chat": lambda text: sse(*says(*text), STOP, DONE),
    "responses": lambda text: responses_api.stream(responses_api.text(text)),
    "messages": lambda text: messages_api.stream(messages_api.text(text)),
}
"""Each sends an event for each character."""
_numbers = itertools.count()


def run(api, **fields):
    turn = ok(api.post("/api/runs", json={"workflow": "chat", "message": "go", **fields}))
    assert turn["success"], turn["error"]


def provider_apis(stack, provider):
    for name, stream in STREAMS.items():

        def answered(answer, name=name):
            provider.default = answer
            run(stack.api, provider=name)

        answers = {f"{count:,} events": status(200, body=stream("x" * count).decode()) for count in (100, 10_000)}
        row(f"A turn through the provider API `{name}`", answers, answered)


def files(stack):
    api, images = stack.api, {"10 kB": png(10_000), "15 MB": png(15_000_000)}

    def upload(image):
        unseen = image + b"%d" % next(_numbers)
        return ok(api.post("/api/files?name=a.png", content=unseen), 201)["fileId"]

    row("Uploading an image", images, upload, times=5)
    ids = {label: upload(image) for label, image in images.items()}
    row("Downloading it", ids, lambda id_: api.get(f"/api/files/{id_}").raise_for_status(), times=5)
    row("A turn with it", ids, lambda id_: run(api, attachments=[{"fileId": id_}]), times=5)


def end_users(stack):
    api = stack.client(user="ada")
    api.headers["X-Turnlog-View"] = "user"
    ids = iter([api.conversation("chat").id for _ in range(30)])

    def streamed(text):
        stack.model.default = text
        with Conversation(api, next(ids)).stream(text) as events:
            assert list(events)[-1].data["status"] == "completed"

    row("SSE in an end user's view", {"100 B": SMALL, "100 kB": LARGE}, streamed)


def webhooks(stack):
    stack.model.default = SMALL
    with closing(Receiver()) as receiver:
        stack.with_database(lambda database: add_webhook(database, "acme", receiver.url, ["turn.completed"]))

        def delivered(turns):
            expected = len(receiver.requests) + turns
            for _ in range(turns):
                run(stack.api)
            eventually(lambda: len(receiver.requests) >= expected)

        row("Turns in a row, until their webhooks have come", {"1": 1, "100": 100}, delivered, times=5)


def harness(stack):
    def tested(rounds):
        with Harness(stack.folder / "looper", replies={"a": [*[call("echo", text=SMALL)] * rounds, "Done."]}) as test:
            assert test.create().send("go").status == "completed"

    row("A test in the harness", {"1 round": 1, "50 rounds": 50}, tested, times=5)


def main():
    with tempfile.TemporaryDirectory() as directory, closing(Receiver()) as provider:
        environment = {"TURNLOG_PROVIDER": "openai"}
        for name in STREAMS:
            settings = {"BASE_URL": f"http://{provider.host}/v1", "MODEL": "scripted", "API": name}
            environment |= {f"TURNLOG_PROVIDER_{name.upper()}_{key}": value for key, value in settings.items()}
        with Stack(Path(directory), WORKFLOWS, environment) as stack:
            provider_apis(stack, provider)
            for feature in (files, end_users, webhooks, harness):
                feature(stack)


if __name__ == "__main__":
    main()
