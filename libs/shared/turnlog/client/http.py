"""Requests that outlast a gateway's restart, and their refusals as exceptions."""

import json
import random
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from turnlog.domain import errors
from turnlog.domain.codec import Json
from turnlog.domain.errors import TurnlogError
from turnlog.views import Problem

T = TypeVar("T")
V = TypeVar("V", bound=BaseModel)
SILENT_SECONDS = 45
"""A stream that lives sends something every 15."""
_ERRORS: dict[int, type[TurnlogError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.Invalid,
    429: errors.Overloaded,
    **dict.fromkeys((502, 503, 504), errors.Unavailable),
}
_LASTING = ("projection.damaged", "limit.delayed_turns", "limit.unused_files")
_NOT_IN_A_HEADER = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def keyed(key: str | None = None) -> dict[str, str]:
    return {"Idempotency-Key": quote(key or str(uuid.uuid4()))}


class Patience:
    """The pauses of one outage."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._pause = seconds, 0.05
        self._until: float | None = None

    def wait(self, error: TurnlogError) -> None:
        """Raises `error` once the time is used up."""
        self._until = self._until or time.monotonic() + self._seconds
        if (left := self._until - time.monotonic()) <= 0:
            raise error
        self._pause = 2 if isinstance(error, errors.Overloaded) else min(self._pause * 2, 1)
        time.sleep(min(self._pause * random.uniform(1, 1.5), left))


class Http:
    def __init__(self, url: str, headers: Mapping[str, str], patience: float) -> None:
        try:
            base = httpx2.URL(url)
        except httpx2.InvalidURL:
            base = httpx2.URL()
        if base.scheme not in ("http", "https") or not base.host or (base.port or 0) > 65535:
            raise errors.Invalid("settings.invalid", "The gateway's URL must look like http://127.0.0.1:8000.")
        if any(_NOT_IN_A_HEADER.search(value) for value in headers.values()):
            raise errors.Invalid("settings.invalid", "The API key or the user holds a control character.")
        self.url, self.patience, self._reached = str(base.copy_with(userinfo=b"")), patience, False
        self._client = httpx2.Client(
            base_url=base,
            headers={name.encode(): value.encode() for name, value in headers.items()},
            timeout=httpx2.Timeout(SILENT_SECONDS, connect=5),
            limits=httpx2.Limits(max_connections=None),
            verify=base.scheme == "https",  # Loading certificates is slow, and no redirect is followed.
        )

    def close(self) -> None:
        self._client.close()

    def lost(self, cause: object) -> errors.Unavailable:
        remedy = "Start one with `turnlog dev`, or set TURNLOG_URL to the address of yours."
        error = f"Cannot reach the gateway at {self.url}: {cause}. {remedy}"
        return errors.Unavailable("gateway.unreachable", error)

    def strange(self, response: httpx2.Response) -> TurnlogError:
        error = f"The answer from {self.url} (HTTP {response.status_code}) is not a turnlog gateway's."
        return _ERRORS.get(response.status_code, TurnlogError)("gateway.unrecognised", error)

    def parsed(self, response: httpx2.Response, view: type[V]) -> V:
        try:
            return view.model_validate_json(response.content)
        except ValidationError as error:
            raise self.strange(response) from error

    def once(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        params: Json | None = None,
        stream: bool = False,
    ) -> httpx2.Response:
        content = json.dumps(given(body)) if isinstance(body, dict) else body
        headers = {"Content-Type": "application/json", **(headers or {})} if isinstance(body, dict) else headers
        request = self._client.build_request(method, path, content=content, headers=headers, params=params or None)
        try:
            response = self._client.send(request, stream=stream)
            self._reached = True
            if response.is_success:
                return response
            with closing(response):
                response.read()
        except httpx2.RequestError as error:
            self._reached |= not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise self.lost(str(error) or type(error).__name__) from None
        problem = self.parsed(response, Problem)
        refusal = _ERRORS.get(response.status_code, TurnlogError)(problem.code, problem.error)
        refusal.details = problem.model_extra or {}
        raise refusal

    def may_pass(self, error: TurnlogError) -> bool:
        """A gateway that has never been reached is likelier a wrong URL than an outage."""
        passing = isinstance(error, errors.Unavailable | errors.Overloaded) and error.code not in _LASTING
        return passing and self._reached

    def request(self, method: str, path: str, body: Json | bytes | None = None, **options: Any) -> httpx2.Response:
        """Only for a request that is safe to repeat."""
        patience = Patience(self.patience)
        while True:
            try:
                return self.once(method, path, body, **options)
            except TurnlogError as error:
                if not self.may_pass(error):
                    raise
                patience.wait(error)

    def get(self, view: type[V], path: str, **params: object) -> V:
        return self.parsed(self.request("GET", path, params=given(params)), view)

    def post(self, view: type[V], path: str, body: Json, headers: Mapping[str, str] | None = None) -> V:
        return self.parsed(self.request("POST", path, body, headers=headers or keyed()), view)

    def pages(self, view: type[T], path: str, **params: object) -> Iterator[T]:
        adapter, query = TypeAdapter(list[view]), given(params)  # type: ignore[valid-type]
        while True:
            response = self.request("GET", path, params=query)
            try:
                page = adapter.validate_json(response.content)
            except ValidationError as error:
                raise self.strange(response) from error
            yield from page
            if "next" not in response.links:
                return
            # Only the query: behind a proxy, the gateway's own path may be wrong.
            query = dict(httpx2.URL(response.links["next"]["url"]).params)
