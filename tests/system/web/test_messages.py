"""What a user can do beside sending text to an idle conversation."""

from playwright.sync_api import expect

from tests.support.model import Cut, Status, Tools

_WITH_FILE = """([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
}"""
_PASTE = "(box, clipboardData) => box.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}))"


def test_files_are_attached_by_button_paste_and_drop(visit, trip, model):
    tab = visit(trip)
    page, attached = tab.page, tab.page.locator("#composer .file")
    with page.expect_file_chooser() as choosing:
        tab.button("Attach files").click()
    files = {"wishes.txt": b"No museums.", "tool.exe": b"MZ\0\xff\xfe", "wrong.txt": b"Not this one."}
    choosing.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])
    tab.box.evaluate(_PASTE, page.evaluate_handle(_WITH_FILE, ["pasted.txt", "No boats."]))
    tab.box.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(_WITH_FILE, ["<b>.txt", "No hills."])})

    expect(tab.notices).to_contain_text("tool.exe was not attached.")
    tab.button("Remove wrong.txt").click()
    expect(attached).to_have_text(["wishes.txt11 bytes", "pasted.txt9 bytes", "<b>.txt9 bytes"])
    tab.button("Send").click()

    expect(tab.last.locator(".file span")).to_have_text(["wishes.txt", "pasted.txt", "<b>.txt"])
    expect(tab.last).to_have_attribute("data-status", "completed")
    expect(attached).to_have_count(0)
    prompt = str(model.calls_of("writer")[-1].messages)
    assert [text in prompt for text in ("No museums.", "No boats.", "No hills.", "Not this")] == [True] * 3 + [False]
    with page.expect_download() as download:
        tab.last.get_by_role("button", name="wishes.txt").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("wishes.txt", "No museums.")


def test_an_answer_is_rated_and_regenerated_and_an_edit_replaces_what_follows(visit, trip, model):
    model.on("writer", "# Oslo", "# Bergen", Cut("# Li", "length"), "# Lima")
    oslo = trip.say("Oslo")["turnId"]
    tab = visit(trip)
    said, versions = tab.page.locator(".said"), tab.versions.locator("option")

    tab.turns.first.get_by_role("button", name="Good answer").click()
    expect(tab.turns.first.get_by_role("button", name="Good answer")).to_have_attribute("aria-pressed", "true")
    tab.last.get_by_role("button", name="Bad answer").click()
    expect(tab.page.get_by_label("Comment")).to_be_focused()
    tab.page.keyboard.type("Too cold\n")
    expect(tab.last.locator(".rating")).to_have_text("You rated this bad: “Too cold”")
    assert trip.turn(oslo)["feedback"] == [{"score": -1, "comment": "Too cold", "user": None}]

    tab.button("Regenerate").click()
    expect(versions).to_have_text(["Version 2 · Oslo", "Version 1 · Plan Rome"])
    expect(tab.plan).to_have_text("Bergen")
    expect(said).to_have_text(["Plan Rome", "Oslo"])

    tab.button("Edit the message").first.click()
    tab.page.get_by_label("Edited text").fill("Plan Lima")
    tab.page.keyboard.press("Enter")
    tab.expect_turn("Plan Lima", "failed")
    expect(tab.plan).to_have_text("Bergen")
    tab.button("Try again").click()
    expect(said).to_have_text(["Plan Lima"])
    expect(versions).to_have_text(["Version 1 · Plan Lima"])
    assert [message["content"] for message in trip.history()] == ["Plan Lima", "# Lima"]


def test_try_again_neither_replaces_later_turns_nor_answers_a_question(visit, api, model):
    question = Tools(("ask_user", {"question": "Which order?"}))
    model.on("clerk", "Hello.", Status(400), Status(400), question)
    shop = api.conversation("shop")
    shop.say("Hello there", replaces=shop.say("Hi")["turnId"])
    for message in ("Where is it?", "Refund me"):
        shop.say(message)
    tab = visit(shop)
    expect(tab.page.locator(".ending")).to_have_count(2)
    expect(tab.turns.nth(1).get_by_role("button", name="Try again")).to_be_hidden()

    tab.button("Try again").click()

    expect(tab.notices).to_have_text("Answer the open question first.")
    assert shop.read()["activeTurn"]["status"] == "waiting"


def test_an_edit_in_a_conversation_that_was_deleted_meanwhile_is_kept(visit, api, trip):
    tab = visit(trip)
    tab.button("Edit the message").click()
    tab.page.get_by_label("Edited text").fill("Plan Lima")
    tab.page.route("**/messages", lambda route: (api.delete(trip.path), route.continue_()), times=1)

    tab.button("Send edit").click()

    expect(tab.notices).to_contain_text("has been deleted")
    expect(tab.box).to_have_value("Plan Lima")


def test_messages_queue_behind_a_running_turn_and_scheduled_ones_are_in_view(visit, trip, model):
    held = model.hold("writer", "Day 1.")
    trip.post("Ask whether they have booked", delay="2d")
    trip.start("Longer")
    tab = visit(trip)
    expect(tab.plan).to_have_text("Day 1.")

    for message in ("Cheaper", "By train"):
        tab.box.fill(message)
        tab.button("Queue").click()
        expect(tab.box).to_be_empty()

    expect(tab.queue).to_contain_text(["QueuedCheaper", "QueuedBy train", "Scheduled for"])
    tab.queue.first.get_by_role("button", name="Cancel").click()
    expect(tab.box).to_have_value("Cheaper")
    held.release()
    tab.expect_turn("By train")
    expect(tab.queue).to_contain_text(["Ask whether they have booked"])
    tab.queue.get_by_role("button", name="Cancel").click()
    expect(tab.queue).to_have_count(0)
    expect(tab.page.locator(".said")).to_have_text(["Plan Rome", "Longer", "Cheaper", "By train"])


def test_inputs_have_fields_and_a_verdict_is_on_the_card_and_over_its_version(visit, model):
    model.on("scribe", "# Dear Ada", "# Dear Ada\n\nA much longer letter.")
    tab = visit()
    page = tab.page
    page.locator(".choice", has_text="trip").click()
    expect(tab.button("Inputs")).to_be_hidden()
    page.locator(".choice", has_text="letter").click()
    expect(page.get_by_label("lines")).to_have_attribute("placeholder", "3")

    page.get_by_label("reader").fill("Ada")
    tab.say("Thank her")

    expect(page.locator("#plan-heading")).to_have_text("Dear Ada")
    for place in (tab.last, page.locator("#plan")):
        expect(place.locator(".verdict strong")).to_have_text("Unapproved")
    tab.button("Inputs").click()
    page.get_by_label("lines").fill("9")
    tab.say("Longer")
    expect(page.locator("#plan .verdict")).to_be_hidden()
    assert [call.system for call in model.calls] == ["scribe to Ada in 4 lines", "scribe to Ada in 10 lines"]
    tab.versions.select_option(label="Version 1 · Thank her")
    expect(page.locator("#plan .verdict")).to_be_visible()


def test_a_missing_input_is_named_and_its_field_opens(visit, api):
    letter = api.conversation("letter")
    letter.say("Thank her", inputs={"reader": "Ada"})
    tab = visit(letter)

    tab.say("Longer", "failed")

    expect(tab.last.locator(".ending")).to_contain_text("The input 'reader' was not given.")
    tab.page.get_by_label("reader").fill("Ada")
    tab.button("Try again").click()
    expect(tab.plan).to_contain_text("scribe to Ada in 4 lines 2")
