"""The log and the prompt agree with what the model is really given."""

import pytest

from tests.support.harnesses import write_files
from turnlog.testing import Harness, call, fail

OVERFLOW = fail("model.context_overflow")
NOTES = """
history: {tokens: 2000}
agents:
  writer:
    instructions: Write.
    input: "{{ range(9999) | random }} {{ kept.writer | join }}"
    keep: all
    reads: []
    tools: [tools:look]
steps: [writer]
produces: reply
"""
LOOK = "def look() -> str: return 'nothing'"


def logged_inputs(chat):
    return [event.data["input"] for event in chat.events() if event.type in ("step.started", "input.shortened")]


def sent_inputs(harness):
    return [
        [each for each in request.messages if each["role"] == "user"][-1]["content"] for request in harness.requests
    ]


def test_an_input_is_rendered_once_and_logged_as_the_model_sees_it(harness_for):
    harness = harness_for(NOTES, LOOK, replies={"writer": [call("look"), "note " * 200] * 30})
    chat = harness.create()
    for _ in range(30):
        chat.send("More")
    sent = sent_inputs(harness)
    assert sent[::2] == sent[1::2] == logged_inputs(chat)
    assert "left out to fit" in sent[-1] and len(sent[-1]) < 2000 * 4


def test_an_input_that_the_model_cannot_read_is_shortened_in_the_log_too(harness_for):
    harness = harness_for(NOTES, LOOK, replies={"writer": ["note " * 1000, OVERFLOW, "Done."]})
    chat = harness.create()
    chat.send("One"), chat.send("Two")
    _, refused, retried = sent_inputs(harness)
    assert len(retried) < len(refused) / 2
    assert sent_inputs(harness) == logged_inputs(chat)


QUOTING = NOTES.replace("{{ range(9999) | random }} ", "Notes: ")


def test_a_long_input_is_not_stored_and_each_call_of_its_step_gets_the_same(harness_for):
    note = "note " * 200
    harness = harness_for(QUOTING, LOOK, replies={"writer": [note, call("look"), "Done."]})
    chat = harness.create()
    chat.send("One"), chat.send("Two")
    assert sent_inputs(harness) == ["Notes: ", f"Notes: {note}", f"Notes: {note}"]
    assert [event.data.get("input") for event in chat.events() if event.type == "step.started"] == ["Notes: ", None]


def test_an_input_that_is_not_stored_also_shrinks_when_the_model_cannot_read_it(harness_for):
    harness = harness_for(QUOTING, LOOK, replies={"writer": ["note " * 1000, OVERFLOW, "Done."]})
    chat = harness.create()
    chat.send("One"), chat.send("Two")
    _, refused, retried = sent_inputs(harness)
    assert len(retried) < len(refused) / 2
    assert "input.shortened" not in [event.type for event in chat.events()]


def test_a_thread_keeps_a_long_input(harness_for):
    harness = harness_for(f"threads: shared{QUOTING}", LOOK, replies={"writer": ["note " * 200, "Done."]})
    chat = harness.create()
    chat.send("One"), chat.send("Two")
    assert logged_inputs(chat) == sent_inputs(harness)


@pytest.mark.parametrize("name", ["submit", "übergeben", "s" * 70])
def test_the_prompt_and_the_correction_name_the_finish_tool_as_it_is_offered(tmp_path, name):
    def finish_as_told(request):
        return call(request.messages[0]["content"].split()[-1].removesuffix("."))

    workflow = f"agents: {{a: {{instructions: Go., tools: ['one:{name}'], finish: 'two:{name}'}}}}\nsteps: [a]"
    modules = {f"{module}.py": f"def {name}() -> str: return '{module}'" for module in ("one", "two")}
    write_files(tmp_path, {"flow.yaml": workflow, **modules})
    with Harness(tmp_path, replies={"a": ["Only text.", finish_as_told]}) as harness:
        turn = harness.create().send("Go")
    assert turn.plan == "two"
    assert f"End by calling the tool {turn.steps[0].tool_calls[0].name};" in harness.requests[1].messages[-1]["content"]
