"""Files that go with messages."""

from base64 import encodebytes, urlsafe_b64encode

import pytest

from tests.support.harness_turns import failed
from tests.support.pictures import PDF, png
from turnlog.client import Invalid, NotFound, TooLarge
from turnlog.testing import call, fail, hang
from turnlog.uploads import inline_bytes

REFUSED = fail("model.attachment_refused")


def files_in(request):
    return [name for message in request.messages for name in message.get("attachments", ())]


@pytest.mark.parametrize(
    ("name", "data", "media_type"),
    [("a.txt", png(), "image/png"), ("a.png", PDF, "application/pdf"), ("a.svg", b"<svg onload=x()/>", "text/plain")],
)
def test_the_type_comes_from_the_bytes(desk, name, data, media_type):
    assert desk.upload(data, name).media_type == media_type


@pytest.mark.parametrize("text", [b"RIFF is a container.", b"GIF89a has animation.", b"%PDF is how they start."])
def test_text_that_begins_like_a_signature_is_text(desk, text):
    assert desk.upload(text).media_type == "text/plain"


def test_a_webp_image_is_told_from_a_sound_in_the_same_container(desk):
    assert desk.upload(b"RIFF\x24\x08\0\0WEBPVP8 " + bytes(50)).media_type == "image/webp"
    with pytest.raises(Invalid, match="is not a PNG"):
        desk.upload(b"RIFF\x24\x08\0\0WAVEfmt " + bytes(50))


def test_text_as_windows_saves_it_is_the_same_file(desk):
    assert desk.upload("\ufeffa,é\r\nb\r\n".encode(), "C:\\Users\\x\\a.csv") == desk.upload(
        "a,é\nb\n".encode(), "a.csv"
    )


@pytest.mark.parametrize(
    ("data", "code"),
    [(b"", "file.empty"), (b"PK\x03\x04\0\0\xff", "file.unsupported"), (b"a" * (20 * 2**20 + 1), "file.too_large")],
    ids=["empty", "zip", "large"],
)
def test_a_file_that_no_model_can_take_is_refused(desk, data, code):
    with pytest.raises((Invalid, TooLarge)) as refusal:
        desk.upload(data)
    assert refusal.value.code == code


def test_inline_bytes_may_be_wrapped_and_are_refused_rather_than_damaged():
    data = b"%PDF-1.4\n" + b"\xff" * 90
    assert inline_bytes(encodebytes(data).decode().replace("\n", "\r\n")) == data
    with pytest.raises(ValueError, match="not in standard base64"):
        inline_bytes(urlsafe_b64encode(data).decode())


def test_a_picture_alone_is_a_message_and_goes_along_in_the_history(desk, tmp_path):
    (tmp_path / "chip.png").write_bytes(png())
    chat = desk.create()

    turn = chat.send("", attachments=[tmp_path / "chip.png"])
    chat.send("And now?")

    assert [files_in(request) for request in desk.requests] == [["chip.png"]] * 2
    assert chat.read().history[0].attachments == turn.attachments and chat.read().title == "chip.png"
    assert desk.download(turn.attachments[0].file_id) == png()


def test_an_answer_and_an_interrupted_message_keep_their_files(desk):
    desk.script(hang(), call("ask_user", question="Another photo?"))
    chat = desk.create()
    chat.stream("Look", attachments=[desk.upload(png(), "one.png")])
    chat.send("Well?", on_busy="interrupt")

    chat.send("Here", attachments=[desk.upload(png(), "two.png")])
    chat.send("Thanks")

    assert [files_in(request) for request in desk.requests[-2:]] == [["one.png", "two.png"]] * 2


def test_interrupted_messages_bring_no_more_files_than_one_message_may_have(desk):
    desk.script(hang(), hang(), hang(), hang())
    chat = desk.create()
    for number in range(4):
        chat.stream("Look", attachments=[desk.upload(png(12_000_000), f"{number}.png")], on_busy="interrupt")

    assert files_in(desk.requests[-1]) == ["2.png", "3.png"] and "'0.png' was attached" in desk.requests[-1].text


def test_old_files_leave_the_prompt_with_the_budget(desk):
    chat = desk.create()
    for number in range(4):
        chat.send("Look", attachments=[desk.upload(png(12_000_000), f"{number}.png")])

    assert files_in(desk.requests[-1]) == ["1.png", "2.png", "3.png"]


def test_a_refused_file_fails_its_own_turn_and_is_a_note_in_later_ones(desk):
    chat = desk.create()
    chat.send("Look", attachments=[desk.upload(png(), "old.png")])
    desk.script(REFUSED, REFUSED, REFUSED)

    assert failed(chat, "Look", attachments=[desk.upload(PDF, "new.pdf")]).error_code == "model.attachment_refused"

    assert chat.send("Never mind").success
    assert files_in(desk.requests[-1]) == [] and "'old.png' was attached" in desk.requests[-1].text


def test_an_end_user_has_their_own_files_and_those_in_their_conversation(desk):
    staffs, chat = desk.upload(png(), "label.png"), desk.create(user="ada")
    with pytest.raises(NotFound):
        chat.send("Mine", attachments=[staffs])

    desk.conversation(chat.id).send("Your label", attachments=[staffs])

    assert chat.send("This one?", attachments=[staffs]).success


def test_a_code_agent_reads_a_file_and_shows_it_to_its_model(harness_for):
    python = """
        async def look(context):
            [file] = context.attachments
            messages = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": file.data_url}}]}]
            answer = await context.openai.chat.completions.create(model=context.model, messages=messages)
            return f"{file.name} has {len(file.data)} bytes. {answer.choices[0].message.content}"
    """
    harness = harness_for("{agents: {eye: {run: 'tools:look'}}, steps: [eye]}", python, replies={"eye": ["A cup."]})

    assert harness.create().send("", attachments=[harness.upload(png(), "a.png")]).plan == "a.png has 100 bytes. A cup."
    assert files_in(harness.requests[0]) == ["image"]


def test_the_files_of_an_answer_stay_in_their_branch_until_the_branches_join(harness_for):
    flow = """
        agents: {reader: {instructions: Read.}, writer: {instructions: Write.}}
        steps: [{each: [1, 2], do: [{ask: "Receipt {{ item }}?"}, reader]}, writer]
    """
    harness = harness_for(flow, replies={"reader": ["One.", "Two."], "writer": ["Both."]})
    chat = harness.create()
    chat.send("My expenses")
    for name in ("1.txt", "2.txt"):
        chat.send("Here", attachments=[harness.upload(b"Paid.", name)])

    assert [files_in(request) for request in harness.requests] == [["1.txt"], ["2.txt"], ["1.txt", "2.txt"]]


def test_an_end_user_has_staffs_files_but_not_those_of_a_delayed_turn(desk):
    chat = desk.create(user="ada", view="user")
    shown, hidden = desk.upload(b"Terms", "terms.txt"), desk.upload(b"Notes", "notes.txt")
    desk.conversation(chat.id).send("Our terms", attachments=[shown])
    desk.conversation(chat.id).send("Follow up.", attachments=[hidden], delay="1h")

    assert chat.send("About these", attachments=[shown]).success
    with pytest.raises(NotFound):
        chat.send("And these", attachments=[hidden])
