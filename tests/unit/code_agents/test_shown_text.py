import tracemalloc
from unittest.mock import Mock

import pytest

from tests.unit.code_agents.attempts import Screen
from turnlog import AgentContext
from turnlog.toolbox.code_agents.shown_text import ShownText


@pytest.fixture
def screen():
    return Screen()


@pytest.fixture
def text(screen):
    return ShownText(screen)


def test_one_model_call_is_shown_at_a_time_and_the_next_replaces_it(text, screen):
    text.model_wrote("a", "One", is_first=True)
    text.model_wrote("b", "Two", is_first=True)
    text.model_ended("a")
    text.model_wrote("b", " more", is_first=False)
    assert screen.text == "One"

    text.model_wrote("c", "Only", is_first=True)
    assert (screen.text, screen.clears) == ("Only", 1)


def test_once_the_function_emits_its_model_is_not_shown(text, screen):
    text.emit("")
    text.model_wrote("a", "Hidden", is_first=True)
    text.emit("Shown")
    assert screen.text == "Shown"


def test_a_function_that_starts_again_does_not_repeat_its_text(text, screen):
    text.emit("One. ")
    text.function_began()
    text.emit("One. Two.")
    assert (screen.text, screen.clears) == ("One. Two.", 0)


def test_a_model_call_that_outlives_the_function_goes_on_where_it_was(text, screen):
    text.model_wrote("a", "Half ", is_first=True)
    text.function_began()
    text.model_wrote("a", "and half.", is_first=False)
    assert (screen.text, screen.clears) == ("Half and half.", 0)


def test_a_piece_does_not_copy_the_text_before_it():
    text = ShownText(Mock())
    text.emit("x" * 1_000_000)
    tracemalloc.start()
    text.emit("more")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000


def work(context: AgentContext) -> None:
    context.emit("Working. ")


def test_what_a_recorded_function_emits_is_shown_but_is_no_part_of_the_output(step):
    async def agent(context):
        await context.step(work)
        context.emit("Done.")

    first = step.attempt(agent).result.text

    assert step.screen.text.startswith("Working. ")
    assert first == step.attempt(agent).result.text == "Done."
