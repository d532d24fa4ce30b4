"""Where in a route's nested steps something happens."""

from turnlog.domain.immutable import Value

Path = tuple[int, ...]
"""The index at each level of nesting. A loop's round and a branch's number are levels too."""


class Place(Value, frozen=True):
    path: Path = ()
    branch_levels: tuple[int, ...] = ()
    """The positions in `path` that number a branch, which runs beside its siblings and not after them."""

    def __str__(self) -> str:
        """As step ids and conditions store it."""
        return ".".join(map(str, self.path))

    def inner(self, index: int) -> "Place":
        return Place((*self.path, index), self.branch_levels)

    def branch(self, number: int) -> "Place":
        return Place((*self.path, number), (*self.branch_levels, len(self.path)))

    def enclosing(self) -> list[Path]:
        """The parts of the flow that hold this place, from the whole flow down to the place itself."""
        return [self.path[:length] for length in range(len(self.path) + 1)]

    def is_beside(self, other: "Place") -> bool:
        """Whether the two are in different branches of one `parallel` or `each`."""
        for level, (own, others) in enumerate(zip(self.path, other.path, strict=False)):
            if own != others:
                return level in self.branch_levels
        return False

    @property
    def own_branch(self) -> Path:
        """The innermost branch that holds it; the whole flow if none does."""
        return self.path[: self.branch_levels[-1] + 1] if self.branch_levels else ()


WHOLE_FLOW = Place()


def step_id_at(place: Place, agent: str) -> str:
    return f"{agent}@{place}"


def step_id_under(step_id: str, agent: str, *indexes: int) -> str:
    """For a step that another leads to. An agent's place has no places under it, so these ids are free."""
    return f"{agent}@{Place((*path_of(step_id), *indexes))}"


def path_of(step_id: str) -> Path:
    return tuple(map(int, step_id.partition("@")[2].split(".")))
