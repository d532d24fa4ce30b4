"""The workflows on offer."""

from turnlog.domain.codec import Json
from turnlog.domain.events import Produces
from turnlog.views.base import View


class RouteView(View):
    name: str
    """For a message's `route`."""
    when: str
    """What the router is told of it."""
    agents: list[str]
    """The agents in its steps."""
    produces: Produces
    """Whether its answer is a new version of the conversation's document, or a reply."""


class WorkflowView(View):
    name: str
    """For a conversation's or a run's `workflow`."""
    description: str
    """What it does."""
    examples: list[str]
    """Messages to start with."""
    inputs: Json
    """Its inputs' defaults."""
    input_names: list[str] = []
    """The inputs that have a default or that its templates read. For an end user, those that they may set."""
    on_busy: str = "reject"
    """What a message does while a turn is unfinished, unless it says so itself."""
    threads: str
    """Which transcripts it keeps: `none`, `shared`, `per_agent` or `fork_per_agent`."""
    agents: list[str]
    """Its agents' names."""
    routes: list[RouteView]
    """The ways that a turn can take."""
    version: str
    """The hash of its definition."""
    ready: bool
    """A worker serves it."""
    providers: dict[str, str | None]
    """What its workers can call, each with its default model."""
    provider: str | None
    """The default provider."""
    see: list[str] | None = None
    """In the end user's view, what the workflow's `users.see` opens. Null in the owner's."""
