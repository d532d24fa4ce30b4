"""The proxy that the usual environment variables name for a URL."""

import urllib.request

from yarl import URL


class Proxies:
    def __init__(self) -> None:
        self._by_scheme = urllib.request.getproxies()

    def for_url(self, url: URL) -> str | None:
        proxy = self._by_scheme.get(url.scheme) or self._by_scheme.get("all")
        if not proxy or urllib.request.proxy_bypass(url.raw_authority):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"  # As curl reads it.
