"""A connection through the anthropic package."""

from functools import cached_property

import anthropic

from turnlog_worker.model.connection import HEADERS, Connection
from turnlog_worker.model.providers import Provider
from turnlog_worker.model.transport import DirectClient


class _Client(anthropic.AsyncAnthropic):
    def __init__(self, provider: Provider) -> None:
        # With no key, the package would look for Anthropic's credentials in the environment and on the disk.
        super().__init__(
            api_key="unused", base_url=provider.address, http_client=DirectClient(provider.url), open_telemetry=False
        )
        self._custom_headers = {}  # ANTHROPIC_CUSTOM_HEADERS, which must not reach other providers

    @cached_property
    def default_headers(self) -> dict[str, str | anthropic.Omit]:
        return {**HEADERS, "anthropic-version": super().default_headers["anthropic-version"]}


def connect(provider: Provider) -> Connection:
    return Connection(provider, anthropic, _Client(provider))
