"""Where NATS is, and how to log in: the URLs, TLS and credentials of the settings."""

import re
import ssl
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import nats.aio.transport
from faststream.nats.security import NatsCredentials, NatsSecurity, NatsToken, NatsUserPassword

from turnlog.domain.errors import Invalid
from turnlog.settings import NatsSettings

_CREDS = re.compile(r"BEGIN NATS USER JWT.*BEGIN USER NKEY SEED-*\nSU[A-Z2-7]{56}\n", re.DOTALL)


def _parsed(url: str) -> SplitResult:
    try:
        parts = urlsplit(url if "://" in url else f"nats://{url}")
        known = parts.scheme in ("nats", "tls", "ws", "wss")
        # An @ after the host means that a password was cut short, and that its start was taken for the host.
        if known and parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@"):
            return parts
    except ValueError:
        pass  # The parser's own words can quote a piece of the password.
    hint = "Write it as nats://user:password@host:4222, with special characters percent-encoded."
    raise Invalid("settings.invalid", f"TURNLOG_NATS_URL is not a usable URL. {hint}")


def _tls(settings: NatsSettings) -> ssl.SSLContext | None:
    """With none, a `tls://` URL is checked against the system's certificates."""
    if settings.nats_key and not settings.nats_cert:
        raise Invalid("settings.invalid", "TURNLOG_NATS_KEY is set, but TURNLOG_NATS_CERT is not.")
    if not (settings.nats_ca or settings.nats_cert):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.nats_ca)
        if settings.nats_cert:
            context.load_cert_chain(settings.nats_cert, settings.nats_key)
    except OSError as error:
        raise Invalid("settings.invalid", f"TURNLOG_NATS_CA, _CERT or _KEY cannot be read: {error}") from None
    return context


def _credentials(path: Path) -> str:
    """Given the path, the client would misread CRLF, and never return from a file of another kind."""
    try:
        text = path.read_text("utf-8", errors="replace")
    except OSError as error:
        raise Invalid("settings.invalid", f"TURNLOG_NATS_CREDS cannot be read: {error}") from None
    if not _CREDS.search(text):
        raise Invalid("settings.invalid", "TURNLOG_NATS_CREDS is not a .creds file with a user's JWT and seed.")
    return text


def _security(settings: NatsSettings, urls: list[SplitResult]) -> NatsSecurity:
    context = _tls(settings)
    if settings.nats_creds:
        return NatsCredentials.from_raw(_credentials(settings.nats_creds), ssl_context=context)
    # The client does not percent-decode what it finds in a URL.
    match next(((url.username, url.password) for url in urls if url.username), None):
        case str(user), str(password):
            return NatsUserPassword(unquote(user), unquote(password), ssl_context=context)
        case str(token), None:
            return NatsToken(unquote(token), ssl_context=context)
    return NatsSecurity(ssl_context=context)


def _enable_websockets() -> None:
    """nats-py looks for aiohttp only as it is imported, when services hide that to save memory."""
    import aiohttp

    nats.aio.transport.aiohttp = aiohttp  # type: ignore[attr-defined]


def login(settings: NatsSettings) -> tuple[list[str], NatsSecurity]:
    """The servers, without credentials. The first URL that has some gives them for all."""
    urls = [_parsed(url.strip()) for url in settings.nats_url.strip(", ").split(",")]
    if any(url.scheme in ("ws", "wss") for url in urls):
        _enable_websockets()
    return [url._replace(netloc=url.netloc.rpartition("@")[2]).geturl() for url in urls], _security(settings, urls)
