"""A connection through the openai package, for Chat Completions and Responses."""

import openai

from turnlog_worker.model.connection import HEADERS, Connection
from turnlog_worker.model.providers import Provider
from turnlog_worker.model.transport import DirectClient


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The inherited ones include OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID and more, whatever the provider."""
        return {**HEADERS}


def connect(provider: Provider) -> Connection:
    # Each credential that is left out here is read from OpenAI's variables.
    client = _Client(
        api_key="unused", admin_api_key="", base_url=provider.address, http_client=DirectClient(provider.url)
    )
    return Connection(provider, openai, client, security={})
