"""Summaries of a turn's steps by their place in the flow, so that no rule has to look at every step."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from turnlog.domain.immutable import FrozenMap, Value
from turnlog.domain.places import Path, Place
from turnlog.domain.steps import Step

_LastSteps = FrozenMap[str, Step]
"""By agent. Last in the order of the flow, which unlike the order of events is the same in every run."""


class _Summary(Value, frozen=True):
    """Of the steps under one path."""

    running: int = 0
    ended: _LastSteps = FrozenMap()
    ended_before: _LastSteps = FrozenMap()
    """Those that had ended under its parent when the first of its own started."""


_UNTOUCHED = _Summary()


def _stands_for_agent(step: Step, other: Step) -> bool:
    """A failure empties what came before it, but not what a sibling branch gave."""
    if step.status != other.status and step.place.is_beside(other.place):
        return step.status == "completed"
    return step.place.path > other.place.path


class FlowSummary(Value, frozen=True):
    by_path: FrozenMap[Path, _Summary] = FrozenMap()

    def _under(self, path: Path) -> _Summary:
        return self.by_path.get(path, _UNTOUCHED)

    def with_started(self, step: Step) -> "FlowSummary":
        by_path, parent = self.by_path, _UNTOUCHED
        for path in step.place.enclosing():
            summary = by_path.get(path) or _Summary(ended_before=parent.ended)
            by_path, parent = by_path.put(path, replace(summary, running=summary.running + 1)), summary
        return FlowSummary(by_path)

    def with_ended(self, step: Step) -> "FlowSummary":
        by_path = self.by_path
        for path in step.place.enclosing():
            summary = by_path[path]
            ended = summary.ended
            if step.agent not in ended or _stands_for_agent(step, ended[step.agent]):
                ended = ended.put(step.agent, step)
            by_path = by_path.put(path, replace(summary, running=summary.running - 1, ended=ended))
        return FlowSummary(by_path)

    def is_running(self, place: Place) -> bool:
        return self._under(place.path).running > 0

    @property
    def agents_ended(self) -> int:
        return len(self._under(()).ended)

    def _in_scope(self, place: Place) -> Iterator[_LastSteps]:
        """What came before the place's branch, from the outside in, and then the branch itself."""
        branch = place.own_branch
        for level in range(len(branch)):
            if level not in place.branch_levels:
                entered = self.by_path.get(branch[: level + 1])
                yield entered.ended_before if entered else self._under(branch[:level]).ended
        yield self._under(branch).ended

    def outputs(self, place: Place, agents: Collection[str] | None = None) -> dict[str, Step]:
        """By agent, its last step in scope at a place that the flow has now reached. A failed step leaves no output."""
        last: dict[str, Step] = {}
        for ended in self._in_scope(place):
            if agents is None:
                last |= {step.agent: step for step in ended.unordered_values()}
            else:
                last |= {agent: ended[agent] for agent in agents if agent in ended}
        in_order = sorted(last.values(), key=lambda step: step.place.path)
        return {step.agent: step for step in in_order if step.status == "completed"}
