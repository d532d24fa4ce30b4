"""One signed request to a receiver.

Of the answer, only the status code and `Retry-After` are used. A receiver's own words and a library's error messages
can quote the URL, so neither is kept.
"""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.client import responses

import aiohttp
from standardwebhooks import Webhook
from yarl import URL

from turnlog.domain.webhook_urls import receiver_url
from turnlog.proxies import Proxies
from turnlog.store.webhooks.outbox import Delivery
from turnlog_orchestrator.webhooks.backoff import asked_wait

# Below the 5 s after which many servers close an idle connection.
_KEEP_ALIVE_SECONDS = 2
_CAUSES: tuple[tuple[type[Exception], str], ...] = (
    (TimeoutError, "no answer in time"),
    (aiohttp.ClientConnectorDNSError, "host not found"),
    (aiohttp.ClientConnectorCertificateError, "certificate not trusted"),
    (aiohttp.ClientSSLError, "TLS failed"),
    (aiohttp.ClientProxyConnectionError, "cannot connect to the proxy"),
    (aiohttp.ClientHttpProxyError, "refused by the proxy"),
    (aiohttp.ClientConnectorError, "cannot connect"),
    (aiohttp.ClientResponseError, "answer is not valid HTTP"),
    (aiohttp.ClientConnectionError, "connection closed"),
)


@dataclass(frozen=True)
class Result:
    delivered: bool
    summary: str
    asked_wait: timedelta = timedelta(0)
    is_gone: bool = False
    """The receiver has said that no try will ever succeed."""


def _signed_headers(delivery: Delivery, now: datetime) -> dict[str, str]:
    return {
        "content-type": "application/json",
        "user-agent": "turnlog",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(delivery.id, now, delivery.body),
    }


class WebhookClient:
    def __init__(self, timeout: float) -> None:
        self._timeout, self._proxies = timeout, Proxies()
        self._session = aiohttp.ClientSession(
            # With a limit on all connections, slow receivers could take those of the others.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def _post(self, delivery: Delivery) -> Result:
        receiver, headers = receiver_url(delivery.url), _signed_headers(delivery, datetime.now(UTC))
        if receiver.authorization:
            headers["authorization"] = receiver.authorization
        url = URL(receiver.target, encoded=True)  # A signed URL is valid only as it was written.
        request = self._session.post(
            url, data=delivery.body.encode(), headers=headers, allow_redirects=False, proxy=self._proxies.for_url(url)
        )
        # The body is not read. If more of it is to come, leaving this block closes the connection.
        async with request as response:
            summary = f"{response.status} {responses.get(response.status, '')}".strip()
            wait = asked_wait(response.headers.get("retry-after", ""), datetime.now(UTC))
            return Result(200 <= response.status < 300, summary, wait, is_gone=response.status == 410)

    async def send(self, delivery: Delivery) -> Result:
        """Whatever goes wrong is a result."""
        try:
            async with asyncio.timeout(self._timeout):
                return await self._post(delivery)
        except Exception as error:
            causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
            return Result(False, next(causes, f"request failed ({type(error).__name__})"))

    async def close(self) -> None:
        await self._session.close()
