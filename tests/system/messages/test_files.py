"""Attachments, from the upload to the model and to their erasure."""

import uuid
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from threading import Barrier

import psutil
import pytest

from tests.support.api import Conversation, ok
from tests.support.model import Status
from tests.support.pictures import PDF, data_url, png
from turnlog import Client
from turnlog.bus.large_bodies import BUCKET
from turnlog.store.files import expire_files


def upload(api, data, name="a.png"):
    return {"fileId": ok(api.post("/api/files", params={"name": name}, content=data), 201)["fileId"]}


def stored(stack, file):
    return stack.sql(f"SELECT count(*) FROM files WHERE id = '{file['fileId']}'")[0][0]


def test_a_large_image_reaches_the_model_is_stored_once_and_is_erased(stack, model):
    api, image = stack.client(key=stack.new_key("photographer")), png(15_000_000)
    chat, file = api.conversation("chat"), upload(api, image)

    assert chat.say("Look", attachments=[file])["success"]
    assert model.calls[0].files == [{"type": "image_url", "image_url": {"url": data_url(image)}}]
    for _ in range(10):
        model.calls.clear()
        assert chat.say("And?")["success"] and len(model.calls[0].files) == 1
    fork = ok(api.post(f"{chat.path}/fork"), 201)
    api.delete(chat.path)

    assert stack.sql("SELECT count(*), sum(size) FROM files WHERE owner = 'photographer'") == [(1, len(image))]
    assert (
        stack.sql(f"SELECT sum(pg_column_size(events)) FROM events WHERE conversation_id = '{fork['id']}'")[0][0] < 1e5
    )
    upload(api, png(), "never sent.png")

    assert stack.cli("erase", "photographer").returncode == 0
    assert stack.sql("SELECT count(*) FROM files WHERE owner = 'photographer'") == [(0,)]
    objects = stack.with_queue(lambda queue: queue.bus.client.jetstream().stream_info(f"OBJ_{BUCKET}"))
    assert objects.state.bytes < 100_000


def test_a_file_is_its_senders_and_a_browser_runs_nothing_of_it(stack, api):
    ada, page = stack.client(user="ada"), b"<script>alert(1)</script>"
    file = upload(ada, page, 'x"\r\nSet-Cookie: é.html')
    path = f"/api/files/{file['fileId']}"

    response = ada.get(path)

    assert (response.content, response.headers["Content-Type"]) == (page, "text/plain; charset=utf-8")
    assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''x%22Set-Cookie%3A%20%C3%A9.html"
    assert response.headers["X-Content-Type-Options"] == "nosniff" and api.get(path).content == page
    for other in (stack.client(user="bob"), stack.client(key=stack.new_key("rival"))):
        assert ok(other.get(path), 404)["code"] == "file.not_found"
        assert ok(other.conversation("chat").post(attachments=[file]), 404)["code"] == "file.not_found"


def test_slow_downloads_do_not_each_hold_the_whole_file(stack, api):
    image = png(15_000_000)
    path = f"/api/files/{upload(api, image)['fileId']}"
    gateway = psutil.Process(stack.gateway.process.pid)
    before = gateway.memory_info().rss

    with ExitStack() as downloads:
        unread = [downloads.enter_context(api.stream("GET", path)) for _ in range(12)]

        assert unread[-1].read() == image
        assert gateway.memory_info().rss - before < 6 * len(image)


def test_an_endless_upload_is_refused_in_bounded_memory(stack, api):
    gateway, peaks = psutil.Process(stack.gateway.process.pid), []
    before = gateway.memory_info().rss

    def chunks():
        for _ in range(300):
            peaks.append(gateway.memory_info().rss)
            yield b"a" * 2**20

    assert ok(api.post("/api/files", content=chunks()), 413)["code"] == "file.too_large"
    assert max(peaks) - before < 60 * 2**20
    assert ok(api.post("/agui/chat", content=b"[" + b"[]," * 5_000_000 + b"[]]"), 413)["code"] == "request.too_large"


def test_many_large_uploads_at_once_take_the_memory_of_a_few(stack, api):
    gateway, image, peaks = psutil.Process(stack.gateway.process.pid), png(10_000_000), []
    before = gateway.memory_info().rss
    all_but_sent = Barrier(24, lambda: peaks.append(gateway.memory_info().rss), timeout=60)

    def chunks():
        yield image[:-1]
        all_but_sent.wait()
        yield image[-1:]

    def send(_):
        upload(api, chunks(), "crowd.png")
        peaks.append(gateway.memory_info().rss)

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(send, range(24)))

    assert max(peaks) - before < 120 * 2**20


@pytest.mark.parametrize("refusal", [Status(400, "Invalid content."), Status(500, "image input is not supported")])
def test_a_model_that_takes_no_images_leaves_the_conversation_usable(api, model, refusal):
    chat, file = api.conversation("chat"), upload(api, png())
    chat.say("Look", attachments=[file])
    model.default = lambda call: refusal if call.files else None

    refused = chat.say("Look again", attachments=[file])

    assert refused["errorCode"] == "model.attachment_refused" and "without the file" in refused["error"]
    assert chat.say("Then in words")["success"] and "'a.png' was attached" in model.calls[-1].text


def test_a_file_goes_through_an_export_and_with_its_last_conversation(stack, api, model):
    chat, file = api.conversation("chat"), upload(api, PDF, "bill.pdf")
    chat.say("Read", attachments=[file])
    export = stack.cli("log", "export", chat.id).stdout
    api.delete(chat.path)
    assert stored(stack, file) == 0

    assert stack.cli("log", "import", "-", input=export).returncode == 0

    chat.say("Again")
    assert model.calls[-1].files[0]["file"] == {"filename": "bill.pdf", "file_data": data_url(PDF, "application/pdf")}


def test_only_unused_uploads_expire(stack, api):
    used, unused = (upload(api, png(seed=seed)) for seed in (1, 2))
    api.conversation("chat").say(attachments=[used])

    stack.with_database(lambda database: expire_files(database, datetime.now(UTC) + timedelta(hours=25)))

    assert (stored(stack, used), stored(stack, unused)) == (1, 0)


def test_chat_completions_takes_inline_images_but_no_url(api, model):
    def ask(url):
        picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        messages = [picture, {"role": "assistant", "content": "A cup."}, {"role": "user", "content": "Sure?"}]
        return api.post("/v1/chat/completions", json={"model": "chat", "messages": messages})

    image = png(3_000_000)
    ok(ask(data_url(image)))

    assert model.calls[0].files[0]["image_url"]["url"] == data_url(image)
    assert "fetches no URL" in ok(ask("https://example.invalid/a.png"), 400)["error"]["message"]


def test_the_room_for_inline_files_is_not_for_inputs_or_for_thousands_of_files(api):
    def refusal(*messages, **fields):
        body = {"model": "chat", "messages": [*messages, {"role": "user", "content": "Hello"}], **fields}
        return ok(api.post("/v1/chat/completions", json=body), 413)["error"]["message"]

    picture = {"type": "image_url", "image_url": {"url": data_url(png())}}

    assert "inputs" in refusal(inputs={"notes": "a" * 2_000_000})
    assert "200 files" in refusal(*[{"role": "user", "content": [picture] * 20}] * 11)


def test_agui_takes_an_inline_image(api, model):
    source = {"type": "data", "value": b64encode(png()).decode(), "mimeType": "image/png"}
    message = {
        "id": "1",
        "role": "user",
        "content": [{"type": "text", "text": "Look"}, {"type": "image", "source": source}],
    }

    response = api.post("/agui/chat", json={"threadId": str(uuid.uuid4()), "runId": "1", "messages": [message]})

    history = Conversation(api, response.headers["Location"].split("/")[3]).history()
    assert (history[0]["attachments"][0]["size"], len(model.calls[0].files)) == (100, 1)


def test_the_client_and_the_chat_command_attach_files(stack, model, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("No museums.")
    with Client(stack.gateway.url, stack.key) as client:
        turn = client.run("chat", "Read", attachments=[notes])
        assert client.download(turn.attachments[0].file_id) == b"No museums."

    gateway = {"TURNLOG_URL": stack.gateway.url, "TURNLOG_API_KEY": stack.key}
    assert stack.cli("chat", "--workflow", "chat", "--attach", str(notes), "Read", **gateway).returncode == 0

    assert [call.text for call in model.calls] == ["Read\n\n[The file 'notes.txt']\nNo museums."] * 2
    assert "Cannot read" in stack.cli("chat", "--attach", "missing.png", "Read", **gateway).stderr
