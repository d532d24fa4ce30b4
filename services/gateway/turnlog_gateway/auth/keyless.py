"""A gateway without keys trusts this machine's programs, but not the pages that are open in its browser."""

import re
from collections.abc import Container

from starlette.datastructures import Headers

from turnlog.domain.errors import Forbidden

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?")


def _from_another_page(headers: Headers, host: str) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")  # "same-site" takes in every other port.
    page = headers.get("origin") or headers.get("referer")
    return page is not None and not f"{page.lower()}/".startswith(f"http://{host}/")


def refuse_strangers(headers: Headers, origins: Container[str], linkable: bool) -> None:
    """`origins` are trusted by name; `*` is no name. Any page may lead its visitor to one that is `linkable`."""
    host = headers.get("host", "").lower()
    # A site can point its own name at 127.0.0.1, and is then the same origin as the gateway.
    if not _LOOPBACK.fullmatch(host):
        raise Forbidden("host.foreign", "This gateway has no keys, so it answers only as localhost or 127.0.0.1.")
    if not _from_another_page(headers, host) or headers.get("origin", "") in origins:
        return
    if not (linkable and headers.get("sec-fetch-dest", "document") == "document"):
        remedy = "To allow one, name its origin in TURNLOG_CORS_ORIGINS."
        raise Forbidden("request.cross_site", f"This gateway has no keys, so it refuses other sites' pages. {remedy}")
