"""The three APIs. An SDK is slow to import, so it is loaded only for a provider that uses it."""

from collections.abc import Callable
from typing import NamedTuple, assert_never

from turnlog.domain.codec import Json
from turnlog_worker.model.chat_fields import ApiName
from turnlog_worker.model.connection import Connection
from turnlog_worker.model.partial_reply import Reader
from turnlog_worker.model.providers import Provider
from turnlog_worker.model.request import Request


class Api(NamedTuple):
    connect: Callable[[Provider], Connection]
    request_body: Callable[[Request], Json]
    reader: type[Reader]


def load_api(name: ApiName) -> Api:
    match name:
        case "chat":
            from turnlog_worker.model.chat.request import request_body
            from turnlog_worker.model.chat.stream import ChatReader
            from turnlog_worker.model.openai_connection import connect

            return Api(connect, request_body, ChatReader)
        case "responses":
            from turnlog_worker.model.openai_connection import connect
            from turnlog_worker.model.responses.request import request_body
            from turnlog_worker.model.responses.stream import ResponsesReader

            return Api(connect, request_body, ResponsesReader)
        case "messages":
            from turnlog_worker.model.messages.connection import connect
            from turnlog_worker.model.messages.request import request_body
            from turnlog_worker.model.messages.stream import MessagesReader

            return Api(connect, request_body, MessagesReader)
        case _:
            assert_never(name)
