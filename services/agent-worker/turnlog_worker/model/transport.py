"""aiohttp under the openai package. Unlike the package's own transport, it lets the caller read the body directly."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import httpx2
from yarl import URL

from turnlog.proxies import Proxies
from turnlog_worker.model.faults import LONGEST_ERROR
from turnlog_worker.model.last_check import CheckedBody

# aiohttp's own read time-out would set a timer for each read. `connect` also covers looking up the name.
_TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_connect=5)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """The SDKs read only the bodies of errors this way, and would read one of any size."""
        size = 0
        while size < LONGEST_ERROR and (data := await self._response.content.readany()):
            size += len(data)
            yield data

    async def aclose(self) -> None:
        self._response.release()  # Closes the connection unless the body has ended.


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, url: str) -> None:
        self._proxy = Proxies().for_url(URL(url))
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=30, ssl=httpx2.create_ssl_context())
            self._session = aiohttp.ClientSession(
                connector=connector, timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar()
            )
        response = await self._session.post(
            str(request.url),
            data=CheckedBody(request.content),
            headers=request.headers.multi_items(),
            allow_redirects=False,
            proxy=self._proxy,
        )
        # aiohttp has undone any compression.
        headers = [header for header in response.raw_headers if header[0].lower() != b"content-encoding"]
        return httpx2.Response(
            response.status,
            headers=headers,
            stream=_Body(response),
            request=request,
            extensions={"body": response.content},
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class DirectClient(httpx2.AsyncClient):
    """For requests to one URL. It sends them as they are, with no cookies, redirects or headers of its own."""

    def __init__(self, url: str) -> None:
        super().__init__(transport=_Transport(url), trust_env=False)

    def build_request(self, method: str, url: httpx2.URL | str, **options: Any) -> httpx2.Request:
        return httpx2.Request(
            method, url, params=options["params"], content=options["content"], headers=options["headers"]
        )

    async def send(self, request: httpx2.Request, **_: object) -> httpx2.Response:
        return await self._transport.handle_async_request(request)


def body_of(response: httpx2.Response) -> aiohttp.StreamReader:
    body: aiohttp.StreamReader = response.extensions["body"]
    return body


def unread_before_break(body: aiohttp.StreamReader) -> bytes:
    """Once a connection has broken, aiohttp's public reads raise, even if the answer's end is in its buffer."""
    return body._read_nowait(-1) if body.exception() else b""
