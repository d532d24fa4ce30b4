"""Lists are bare arrays. A `Link` header leads to the next page."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, Response

from turnlog_gateway.conversations.pages import Item, Page, PageRequest


class Paging:
    def __init__(self, request: Request, response: Response, wanted: PageRequest) -> None:
        self._request, self._response, self.wanted = request, response, wanted

    def answer(self, page: Page[Item]) -> list[Item]:
        if page.next_cursor:
            query = urlencode({**self._request.query_params, "cursor": page.next_cursor})
            # Relative, since a proxy in front may have another scheme and host.
            path = self._request.scope["raw_path"].decode("latin-1")
            self._response.headers["Link"] = f'<{path}?{query}>; rel="next"'
        return page.items


async def _paging(
    request: Request,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")] = 100,
    cursor: Annotated[str | None, Query(description="From the `Link` header of the page before.")] = None,
) -> Paging:
    return Paging(request, response, PageRequest(limit, cursor))


Paged = Annotated[Paging, Depends(_paging)]
