"""Long lists, a page at a time. A cursor holds the sort key of the last item of the page before."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from turnlog.domain.errors import Invalid
from turnlog.domain.events import LAST_VERSION

Row = TypeVar("Row")
Item = TypeVar("Item")
Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]
Version = Annotated[int, msgspec.Meta(ge=0, le=LAST_VERSION)]
TimeAndId = tuple[Annotated[datetime, msgspec.Meta(tz=True)], Id]


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next_cursor: str | None


@dataclass(frozen=True)
class PageRequest:
    limit: int
    cursor: str | None

    @property
    def rows_to_read(self) -> int:
        """One more than fits shows whether there is a next page."""
        return self.limit + 1

    def after(self, key_type: Any) -> Any:
        if not self.cursor:
            return None
        try:
            key = msgspec.json.decode(base64.urlsafe_b64decode(self.cursor), type=key_type)
            return (key[0].astimezone(UTC), key[1]) if key_type is TimeAndId else key
        except (ValueError, OverflowError, RecursionError):
            raise Invalid("request.invalid", "cursor: take it unchanged from a Link header.") from None

    def page(self, rows: Sequence[Row], key: Callable[[Row], object], view: Callable[[Row], Item]) -> Page[Item]:
        """From up to `rows_to_read` rows."""
        return page_of(rows[: self.limit], len(rows) > self.limit, key, view)


def page_of(rows: Sequence[Row], more: bool, key: Callable[[Row], object], view: Callable[[Row], Item]) -> Page[Item]:
    items = [view(row) for row in rows]
    if not more:
        return Page(items, None)
    last_key = msgspec.json.encode(key(rows[-1]))
    return Page(items, base64.urlsafe_b64encode(last_key).decode())
