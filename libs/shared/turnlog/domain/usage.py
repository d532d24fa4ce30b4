"""What model calls have used."""

from turnlog.domain.immutable import Value


def _sum(a: int | None, b: int | None) -> int | None:
    return b if a is None else a + (b or 0)


class Usage(Value, frozen=True):
    """Tokens. None means that the provider did not say. `cached` is a part of `input`."""

    input: int | None = None
    cached: int | None = None
    output: int | None = None

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(_sum(self.input, other.input), _sum(self.cached, other.cached), _sum(self.output, other.output))

    @property
    def total(self) -> int:
        return (self.input or 0) + (self.output or 0)


NO_USAGE = Usage()
