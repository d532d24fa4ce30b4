"""The proxy that the usual environment variables name for a URL."""

import urllib.request

from yarl import URL


def proxy_for(url: URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.raw_authority):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"  # As curl reads it.
