"""How much one answer holds."""

PAGE_BYTES = 1_000_000


class PageRoom:
    """Takes up to `limit` items of up to PAGE_BYTES in all. The first always fits, so that paging moves on."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._items = self._bytes = 0

    def take(self, size: int) -> bool:
        """Counts the item if it fits."""
        too_large = self._items > 0 and self._bytes + size > PAGE_BYTES
        if too_large or self._items == self._limit:
            return False
        self._items += 1
        self._bytes += size
        return True
