"""A connection through either SDK, and its errors as faults."""

import math
import ssl
import time
from email.utils import mktime_tz, parsedate_tz
from types import ModuleType
from typing import Any

import aiohttp
import httpx2

from turnlog.domain import model_errors
from turnlog_worker.model import faults
from turnlog_worker.model.faults import Fault
from turnlog_worker.model.providers import Provider

HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "turnlog"}


class RequestFailed(Exception):
    """Any SDK's error. Without a response, its causes say what happened."""

    def __init__(self, response: httpx2.Response | None) -> None:
        self.response = response


NETWORK_ERRORS = (RequestFailed, httpx2.TransportError, aiohttp.ClientError, OSError)


class Connection:
    """One provider's pool of connections. `sdk` is the openai or the anthropic package, whose clients have one form."""

    def __init__(self, provider: Provider, sdk: ModuleType, client: Any, **options: object) -> None:
        self._url, self._sdk, self._client = provider.url, sdk, client
        self._stream_class = sdk.AsyncStream[object]
        authorization = f"Bearer {provider.key}" if provider.key else sdk.omit
        self._options = {
            "headers": {"Authorization": authorization, **provider.headers},
            # For each of these that is left out, every request makes a deep copy of its default.
            "params": {},
            "max_retries": 0,
            "timeout": None,
            **options,
        }

    async def post(self, body: bytes) -> httpx2.Response:
        """Returns at the headers. The caller closes the response."""
        try:
            response: httpx2.Response = await self._client.post(
                self._url,
                cast_to=httpx2.Response,
                content=body,
                options=self._options,
                stream=True,
                stream_cls=self._stream_class,
            )
        except self._sdk.APIError as error:
            raise RequestFailed(error.response if isinstance(error, self._sdk.APIStatusError) else None) from error
        return response

    async def close(self) -> None:
        await self._client.close()


def fault_of(error: Exception) -> Fault:
    if isinstance(error, RequestFailed) and (response := error.response) is not None:
        return faults.of_error(response.status_code, response.content, _retry_after(response.headers))
    causes: list[BaseException] = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    root = causes[-1]
    if isinstance(root, ssl.SSLCertVerificationError):
        return Fault(model_errors.UNTRUSTED, root.verify_message)
    # Not the text of any error: some of aiohttp's quote the request's URL and headers.
    detail = (root.strerror if isinstance(root, OSError) else None) or type(root).__name__
    for cause in causes:
        if isinstance(cause, aiohttp.ConnectionTimeoutError):
            return Fault(model_errors.UNREACHABLE, "connecting timed out", outage=True)
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError):
            return Fault(model_errors.UNREACHABLE, detail, outage=True)
    broken = isinstance(error, NETWORK_ERRORS)
    return Fault(model_errors.INCOMPLETE if broken else model_errors.BAD_RESPONSE, detail, outage=broken)


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        text = headers.get(name, "")
        try:
            seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(text)) else float(text) * unit
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None
