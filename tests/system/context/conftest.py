"""One stack for this folder. Beside the default provider it has `other`, and `down`, which refuses connections."""

import socket

import pytest

from benchmarks import token_bill
from tests.support.fake_services import fake_services
from tests.support.stack import Stack
from tests.system.context.providers import ChunkModel

OTHER_KEY, DOWN_KEY = "ok-Zq81LmXw04TtRr9vBn27Hhk3", "dk-Pw55NcVa73YyUu1eJd64Ggs8"
CHAT = "agents: {helper: {instructions: helper%s}}\nsteps: [helper]\nproduces: reply\n"
WORKFLOWS = {
    "chat.yaml": CHAT % "",
    "counted.yaml": CHAT % ", retries: 2",
    "impatient.yaml": CHAT % ", retries: 0",
    "small.yaml": CHAT % "" + "history: {tokens: 2000}",
    "mixed/tools.py": "def look_up() -> str:\n    return 'found'",
    "mixed/workflow.yaml": """
        limits: {tokens_per_turn: 100}
        agents:
          finder: {instructions: finder, provider: other, model: chosen, tools: ["tools:look_up"]}
          writer: {instructions: writer, tools: ["tools:look_up"]}
        routes:
          full: {when: New., steps: [finder, writer]}
          edit: {when: A change., steps: [writer]}
    """,
    **token_bill.workflows(),
}


@pytest.fixture(scope="package")
def second_model():
    with ChunkModel() as running:
        yield running


@pytest.fixture
def other(second_model):
    second_model.reset()
    return second_model


@pytest.fixture(scope="package")
def stack(tmp_path_factory, second_model):
    with socket.socket() as closed, fake_services() as services:
        closed.bind(("127.0.0.1", 0))
        environment = services.environment | {"TURNLOG_MODEL_IDLE_TIMEOUT": "3"}
        down = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        for name, url, key in ("OTHER", second_model.url, OTHER_KEY), ("DOWN", down, DOWN_KEY):
            settings = {"BASE_URL": url, "API_KEY": key, "MODEL": name.lower()}
            environment |= {f"TURNLOG_PROVIDER_{name}_{option}": value for option, value in settings.items()}
        with Stack(tmp_path_factory.mktemp("stack"), WORKFLOWS, environment) as running:
            yield running
