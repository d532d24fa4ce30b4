import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from turnlog.domain.errors import Invalid
from turnlog.domain.model_errors import CODES
from turnlog_worker.model.presets import PRESETS
from turnlog_worker.model.providers import Providers

PAGE = (Path(__file__).parents[3] / "docs/providers.md").read_text()


def read(**environ):
    return Providers.from_environment(environ)


def test_blank_and_borrowed_variables_configure_nothing():
    providers = read(OPENAI_API_KEY=" ", ANTHROPIC_BASE_URL="http://gateway", TURNLOG_MODEL="m")
    assert (providers.default, providers.models) == (None, {})


@pytest.mark.parametrize("name", PRESETS)
def test_one_usual_key_is_enough(name):
    providers = read(**{f"{name.upper()}_API_KEY": "secret-key\r\n"})
    assert (providers.default, providers.get(None).key) == (name, "secret-key")
    assert f"`{providers.models[name]}`" in PAGE
    assert "secret-key" not in repr(providers)


def test_the_model_settings_apply_to_the_default_provider_alone():
    providers = read(
        OPENAI_API_KEY="a", GROQ_API_KEY="b", TURNLOG_PROVIDER="Groq", TURNLOG_MODEL="big", TURNLOG_ROUTER_MODEL="small"
    )
    assert providers.models == {"openai": PRESETS["openai"].model, "groq": "big"}
    assert [providers.get(name).router_model for name in (None, "openai")] == ["small", PRESETS["openai"].model]


@pytest.mark.parametrize(
    ("environ", "base"),
    [
        ({"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434/v1"),
        ({"OLLAMA_HOST": ":5000"}, "http://127.0.0.1:5000/v1"),
        ({"OLLAMA_HOST": "[::1]:5000"}, "http://[::1]:5000/v1"),
        ({"OLLAMA_HOST": "box"}, "http://box:11434/v1"),
        ({"OLLAMA_HOST": "https://box/"}, "https://box/v1"),
        ({"TURNLOG_PROVIDER": "ollama"}, "http://127.0.0.1:11434/v1"),
        ({"GROQ_API_KEY": "k", "GROQ_BASE_URL": "http://box"}, "http://box/openai/v1"),
        ({"OPENAI_BASE_URL": "http://box/v1/chat/completions/"}, "http://box/v1"),
    ],
)
def test_addresses_are_read_as_people_write_them(environ, base):
    assert read(**environ).get(None).url == f"{base}/chat/completions"


@pytest.mark.parametrize(
    ("url", "field"),
    [
        ("https://api.openai.com/v1", "max_completion_tokens"),
        ("https://mine.openai.azure.com/openai/v1", "max_completion_tokens"),
        ("http://localhost:11434/v1", "max_tokens"),
    ],
)
def test_the_address_in_openai_base_url_picks_the_preset(url, field):
    assert read(OPENAI_BASE_URL=url).get(None).max_tokens_field == field


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("OPENAI_BASE_URL", "localhost:8000", None),
        ("OPENAI_BASE_URL", "http://box:port", None),
        ("OPENAI_BASE_URL", "http://me:hunter2@box", None),
        ("OPENAI_API_KEY", "hunter2 “", None),
        ("TURNLOG_PROVIDER", "groq", "GROQ_API_KEY"),
        ("TURNLOG_PROVIDER_MINE_API_KEY", "hunter2", "TURNLOG_PROVIDER_MINE_BASE_URL"),
        ("TURNLOG_PROVIDER_MINE_URL", "http://box", None),
        ("TURNLOG_PROVIDER_OPENAI_MAX_TOKENS_FIELD", "tokens", None),
        ("TURNLOG_PROVIDER_OPENAI_HEADERS", "key: hunter2", None),
        ("TURNLOG_PROVIDER_OPENAI_HEADERS", '{"key": "hunter2\\n"}', None),
        ("TURNLOG_PROVIDER_OPENAI_EXTRA_BODY", "[]", None),
        ("TURNLOG_PROVIDER_OPENAI_JSON_SCHEMA", "maybe", None),
        ("TURNLOG_MODEL_IDLE_TIMEOUT", "nan", None),
        ("TURNLOG_MODEL_IDLE_TIMEOUT", "soon", None),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(variable, value, named):
    with pytest.raises(Invalid, match=named or variable) as raised:
        read(**{"OPENAI_API_KEY": "k", variable: value})
    assert "hunter2" not in raised.value.error


def test_reading_the_settings_loads_no_http_client():
    code = "import sys, turnlog_worker.model.providers; print({'openai', 'aiohttp', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_each_example_in_the_docs_sets_up_a_model():
    examples = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    for example in examples:
        providers = read(**dict(word.split("=", 1) for word in shlex.split(example, comments=True)))
        assert providers.default
        assert all(providers.models.values())


def test_the_docs_list_every_error_code():
    assert set(re.findall(r"^\| `(model\.\w+)`", PAGE, re.MULTILINE)) == CODES
