import pytest

from tests.support.harness_turns import numbered

CHAT = "agents: {helper: {instructions: helper}}\nsteps: [helper]\nproduces: reply\n"
DOCUMENT = """
history: {tokens: 2000}
agents:
  finder: {instructions: finder, keep: all}
  writer: {instructions: writer}
routes:
  full: {when: New., steps: [finder, writer]}
  edit: {when: A change., steps: [writer]}
  ask: {when: A question., steps: [writer], produces: reply}
"""


@pytest.fixture
def chats(harness_for):
    return harness_for(CHAT, replies=numbered("helper"))


@pytest.fixture
def small_chats(harness_for):
    return harness_for(CHAT + "history: {tokens: 2000}", replies=numbered("helper"))


@pytest.fixture
def documents(harness_for):
    return harness_for(DOCUMENT, replies=numbered("finder", "writer"))
