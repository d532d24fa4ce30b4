"""Data that is replaced, never changed."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import msgspec
from rpds import HashTrieMap

K = TypeVar("K")
V = TypeVar("V")


class Value(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Defaults are not stored, so changing the default of a stored field changes the meaning of old logs."""


class FrozenMap(Mapping[K, V]):
    """A mapping in the order of insertion. `put` makes a changed one, in a time that does not depend on its size."""

    __slots__ = ("_ranked",)

    def __init__(self, ranked: "HashTrieMap[K, tuple[int, V]] | None" = None) -> None:
        self._ranked: HashTrieMap[K, tuple[int, V]] = HashTrieMap() if ranked is None else ranked

    def put(self, key: K, value: V) -> "FrozenMap[K, V]":
        known = self._ranked.get(key)
        rank = len(self._ranked) if known is None else known[0]
        return FrozenMap(self._ranked.insert(key, (rank, value)))

    def unordered_values(self) -> Iterator[V]:
        """For a search that may stop early: going in order sorts all of them first."""
        return (value for _, value in self._ranked.values())

    def get(self, key: K) -> V | None:  # type: ignore[override]
        """The inherited one goes through an exception, which takes several times as long."""
        known = self._ranked.get(key)
        return None if known is None else known[1]

    def values(self) -> list[V]:  # type: ignore[override]
        return [value for _, value in sorted(self._ranked.values())]  # Ranks differ, so no values are compared.

    def __getitem__(self, key: K) -> V:
        return self._ranked[key][1]

    def __contains__(self, key: object) -> bool:
        return key in self._ranked

    def __len__(self) -> int:
        return len(self._ranked)

    def __iter__(self) -> Iterator[K]:
        ranks = {key: rank for key, (rank, _) in self._ranked.items()}
        return iter(sorted(ranks, key=ranks.__getitem__))

    def __repr__(self) -> str:
        return f"FrozenMap({dict(self)!r})"
