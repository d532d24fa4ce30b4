import subprocess
import sys

import pytest

from turnlog import Client
from turnlog.client import Invalid

SERVER = {"fastapi", "starlette", "sqlalchemy", "nats", "faststream", "asyncpg", "openai", "turnlog_gateway"}


def loaded_by(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import turnlog", {"httpx2", "pydantic", "msgspec"}),
        ("from turnlog import Client; Client()", SERVER),
        ("import turnlog_cli.chat", SERVER | {"rich.live"}),
        ("import turnlog_gateway.app", {"ag_ui", "jwt"}),
    ],
)
def test_an_import_loads_only_what_it_needs(code, unwanted):
    assert not loaded_by(code) & unwanted


@pytest.mark.parametrize(
    "settings",
    [{"url": "localhost:8000"}, {"url": "http://"}, {"url": "http://a:b"}, {"api_key": "se\ncret"}, {"user": ""}],
)
def test_a_bad_setting_is_refused_without_showing_it(settings):
    with pytest.raises(Invalid) as raised:
        Client(**settings)
    assert "cret" not in str(raised.value)
