"""The providers that the environment configures. Light to import: it loads no HTTP client."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self, TypeVar, cast
from urllib.parse import urlsplit

import msgspec

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid
from turnlog_worker.model.base_urls import base_url
from turnlog_worker.model.chat_fields import ApiName
from turnlog_worker.model.presets import (
    ANY_SERVER,
    MESSAGES_LIMIT,
    OLLAMA_CLOUD,
    PRESETS,
    Preset,
    default_api,
    preset_for,
)
from turnlog_worker.model.prices import Price

T = TypeVar("T")

_PREFIX = "TURNLOG_PROVIDER_"
_OPTIONS = (
    "BASE_URL",
    "API_KEY",
    "API",
    "MODEL",
    "MAX_TOKENS",
    "MAX_TOKENS_FIELD",
    "JSON_SCHEMA",
    "STARTS_THINKING",
    "HEADERS",
    "EXTRA_BODY",
    "PRICES",
)
_SETTING = re.compile(f"{_PREFIX}([A-Z0-9_]+)_(?:{'|'.join(_OPTIONS)})")
_PRICES_FORM = 'dollars for a million tokens by model, such as {"my-model": {"input": 0.5, "output": 2}}'
_PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
_HEADER = re.compile(r"[\w-]+\n[ -~]+", re.ASCII)
_SECRET_FIELD = re.compile("key|token|secret|password|authorization|credential", re.IGNORECASE)
_OPENAI_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


@dataclass(frozen=True)
class Provider:
    name: str
    address: str
    """Scheme, host and port: the part of the URL that is safe to show."""
    url: str = field(repr=False)
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    extra_body: Json = field(repr=False)
    model: str | None
    router_model: str | None
    api: ApiName
    preset: Preset
    max_tokens: int | None
    """For a call that sets none."""
    max_tokens_field: str
    json_schema: bool
    starts_thinking: bool | None
    prices: Mapping[str, Price]

    @property
    def secrets(self) -> list[str]:
        found = (self.key, *self.headers.values(), urlsplit(self.url).query, *_secrets_in(self.extra_body))
        return [secret for secret in found if secret]


@dataclass(frozen=True)
class Providers:
    configured: Mapping[str, Provider]
    default: str | None
    idle_timeout: float
    wait_for_connection: bool = True
    """False under `turnlog dev`, where a server that cannot be reached has more likely not been started."""

    @property
    def models(self) -> dict[str, str | None]:
        """Each usable provider's default model."""
        return {name: provider.model for name, provider in self.configured.items()}

    def get(self, name: str | None) -> Provider | None:
        return self.configured.get(_normal(name or self.default or ""))

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> Self:
        env = {variable: value.strip() for variable, value in environ.items() if value.strip()}
        chosen = _normal(env.get("TURNLOG_PROVIDER", ""))
        declared = sorted({_declared_name(variable) for variable in env if variable.startswith(_PREFIX)})
        names = [name for name in dict.fromkeys([*PRESETS, *declared]) if _usable(name, env, {chosen, *declared})]
        for name in (chosen, *declared):
            if name and name not in names:
                raise _invalid(f"The provider {name!r} is named in the settings but not set up. {how_to_set_up(name)}")
        default = chosen or next(iter(names), None)
        configured = {name: _provider(name, env, name == default) for name in names}
        return cls(configured, default, _idle_timeout(env), wait_for_connection=not env.get("TURNLOG_UNDER_DEV"))


def setting(name: str, option: str) -> str:
    return f"{_PREFIX}{_normal(name).upper()}_{option}"


def key_variable(name: str) -> str:
    return PRESETS[name].key_variables[0] if name in PRESETS else setting(name, "API_KEY")


def how_to_set_up(name: str) -> str:
    if name == "ollama":
        return "Set OLLAMA_HOST."
    return f"Set {key_variable(name) if name in PRESETS else setting(name, 'BASE_URL')}."


def _secrets_in(value: object, field_name: str = "") -> Iterator[str]:
    """Proxies take their upstream's key in the body, and Azure that of a search index."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _secrets_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, field_name)
    elif isinstance(value, str) and _SECRET_FIELD.search(field_name):
        yield value


def _normal(name: str) -> str:
    return name.lower().replace("-", "_")


def _invalid(sentence: str) -> Invalid:
    return Invalid("settings.invalid", sentence)


def _declared_name(variable: str) -> str:
    if match := _SETTING.fullmatch(variable):
        return match[1].lower()
    raise _invalid(f"{variable} is not a setting. After {_PREFIX}<NAME>_ comes one of {', '.join(_OPTIONS)}.")


def _variables(name: str, env: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Which variables hold the provider's URL and its key."""
    preset = PRESETS.get(name, ANY_SERVER)
    urls, keys = (setting(name, "BASE_URL"), *preset.url_variables), (setting(name, "API_KEY"), *preset.key_variables)
    return next(filter(env.get, urls), None), next(filter(env.get, keys), None)


def _usable(name: str, env: Mapping[str, str], named: set[str]) -> bool:
    url, key = _variables(name, env)
    if name == "ollama":
        return bool(url or key) or name in named
    # Other programs set ANTHROPIC_BASE_URL and the like for themselves, so these alone connect nothing.
    return url in ("OPENAI_BASE_URL", setting(name, "BASE_URL")) or (name in PRESETS and key is not None)


def _provider(name: str, env: Mapping[str, str], is_default: bool) -> Provider:
    url_variable, key_from = _variables(name, env)
    key = env[key_from] if key_from else ""
    if not re.fullmatch("[!-~]*", key):
        raise _invalid(f"{key_from} holds a space or a character that no key has. Copy the key again.")
    if url_variable:
        url = base_url(url_variable, env[url_variable])
        if not url.path and name in PRESETS and name != "openai":
            url = url._replace(path=urlsplit(PRESETS[name].base_url).path)
        preset = preset_for(name, url)
    else:
        preset = OLLAMA_CLOUD if name == "ollama" and key else PRESETS[name]
        url = urlsplit(preset.base_url)

    def option(suffix: str, kind: object, default: T, expected: str) -> T:
        if (text := env.get(setting(name, suffix))) is None:
            return default
        try:
            value = msgspec.json.decode(text) if isinstance(default, dict) else text
            return cast(T, msgspec.convert(value, kind, strict=False))
        except msgspec.DecodeError:
            raise _invalid(f"{setting(name, suffix)} must be {expected}.") from None

    headers = {header: env[source] for source, header in _OPENAI_HEADERS.items() if name == "openai" and source in env}
    headers |= option("HEADERS", dict[str, str], {}, "a JSON object of strings")
    if not all(_HEADER.fullmatch(f"{header}\n{value}") for header, value in headers.items()):
        raise _invalid(f"A header of the provider {name!r} is not plain ASCII text. Check {setting(name, 'HEADERS')}.")
    model = env.get(setting(name, "MODEL")) or preset.model or PRESETS.get(name, ANY_SERVER).model
    if is_default:
        model = env.get("TURNLOG_MODEL", model)
    fields = Literal["max_tokens", "max_completion_tokens"]
    extra_body: Json = option("EXTRA_BODY", Json, {}, "a JSON object")
    api: ApiName = option("API", ApiName, default_api(url, extra_body), "chat, responses or messages")
    limit = MESSAGES_LIMIT if api == "messages" else preset.max_tokens
    return Provider(
        name=name,
        address=f"{url.scheme}://{url.netloc}",
        url=url._replace(path=url.path.removesuffix(_PATHS[api]) + _PATHS[api]).geturl(),
        key=key,
        headers=headers,
        extra_body=extra_body,
        model=model,
        router_model=env.get("TURNLOG_ROUTER_MODEL", model) if is_default else model,
        api=api,
        preset=preset,
        max_tokens=option("MAX_TOKENS", Annotated[int, msgspec.Meta(gt=0)], limit, "a whole number above 0"),
        max_tokens_field=option(
            "MAX_TOKENS_FIELD", fields, preset.max_tokens_field, "max_tokens or max_completion_tokens"
        ),
        json_schema=option("JSON_SCHEMA", bool, preset.json_schema or api != "chat", "true or false"),
        starts_thinking=option("STARTS_THINKING", bool, None, "true or false"),
        prices=option("PRICES", dict[str, Price], {}, _PRICES_FORM),
    )


def _idle_timeout(env: Mapping[str, str]) -> float:
    try:
        seconds = float(env.get("TURNLOG_MODEL_IDLE_TIMEOUT", 300))
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise _invalid("TURNLOG_MODEL_IDLE_TIMEOUT must be a number of seconds above 0.")
    return seconds
