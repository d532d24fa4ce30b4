"""Lists are bare arrays. A `Link` header leads to the next page."""

import base64
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

import msgspec
from fastapi import Depends, Query, Request, Response

from turnlog.domain.errors import Invalid
from turnlog.store.read import LAST_VERSION

T = TypeVar("T")
Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]
Version = Annotated[int, msgspec.Meta(ge=0, le=LAST_VERSION)]
TimeAndId = tuple[Annotated[datetime, msgspec.Meta(tz=True)], Id]


class Page:
    """Fetch `limit + 1` items after `place`, and give them to `cut`."""

    def __init__(self, request: Request, response: Response, limit: int, cursor: str | None) -> None:
        self._request, self._response, self.limit, self._cursor = request, response, limit, cursor

    def place(self, kind: Any) -> Any:
        if not self._cursor:
            return None
        try:
            place = msgspec.json.decode(base64.urlsafe_b64decode(self._cursor), type=kind)
            return (place[0].astimezone(UTC), place[1]) if kind is TimeAndId else place
        except (ValueError, OverflowError, RecursionError):
            raise Invalid("request.invalid", "cursor: take it unchanged from a Link header.") from None

    def cut(self, items: Sequence[T], place_of: Callable[[T], object]) -> Sequence[T]:
        if len(items) > self.limit:
            cursor = base64.urlsafe_b64encode(msgspec.json.encode(place_of(items[self.limit - 1]))).decode()
            query = urlencode({**self._request.query_params, "cursor": cursor})
            # Relative, since a proxy in front may have another scheme and host.
            path = self._request.scope["raw_path"].decode("latin-1")
            self._response.headers["Link"] = f'<{path}?{query}>; rel="next"'
        return items[: self.limit]


async def _page(
    request: Request,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(description="From the `Link` header of the page before.")] = None,
) -> Page:
    return Page(request, response, limit, cursor)


Paged = Annotated[Page, Depends(_page)]
