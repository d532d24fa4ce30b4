"""The things that a worker can be asked to do. Each holds all that the worker needs."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from turnlog.domain.calls import CallKey
from turnlog.domain.codec import Json
from turnlog.domain.files import Attachment
from turnlog.domain.immutable import Value
from turnlog.domain.messages import Message
from turnlog.tool import ToolContext


class McpServer(Value, frozen=True):
    """As written in the workflow file: `${VAR}` is not yet expanded."""

    url: str | None = None
    headers: dict[str, str] = {}
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}


class ToolSpec(Value, frozen=True):
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Json
    use: str
    """The workflow's entry that offers it: `module:function` or `mcp:server`."""
    strict: bool = False


class ModelCall(Value, frozen=True, tag="model"):
    messages: tuple[Message, ...]
    provider: str | None = None
    """None means the worker's default provider."""
    model: str | None = None
    """None means the provider's default model, or its router model."""
    router: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 600
    """Seconds for the whole call."""
    output_schema: Json | None = None
    tools: tuple[str, ...] = ()
    """Entries such as `tools:find_clause` and `mcp:docs`, with the agent's `finish` first."""
    mcp: dict[str, McpServer] = {}
    team_tools: tuple[ToolSpec, ...] = ()
    """Those that the engine answers."""
    approved_tools: tuple[str, ...] = ()
    """The entries whose calls may need approval."""
    tools_closed: bool = False
    """The rounds are used up: the model must now answer in text."""
    options: Json = {}
    """Further Chat Completions parameters, which a code agent has set."""
    files: dict[str, bytes] = {}
    """By id, its messages' attachments. The worker fetches them, so no job holds them."""

    def with_files(self, files: dict[str, bytes]) -> "ModelCall":
        """An attachment that is not among them has been erased, and becomes a note."""
        erased = [each for message in self.messages for each in message.attachments if each.file_id not in files]
        return replace(self, messages=tuple(message.without(erased) for message in self.messages), files=files)


class ToolRun(Value, frozen=True, tag="tool"):
    use: str
    name: str
    arguments: Json
    context: ToolContext
    mcp: dict[str, McpServer] = {}
    timeout: float = 60
    max_chars: int = 50_000
    checked_with: str | None = None
    """The digest of the tools that checked these arguments, unless a person has changed them since."""


class CodeRun(Value, frozen=True, tag="code"):
    """A code agent's function runs as a tool with no arguments and a larger context."""

    function: ToolRun
    model_call: ModelCall
    """The agent's settings, with no messages."""
    message: str
    history: tuple[Message, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    item: Any = None
    retries: int = 0
    provider_wait: float | None = None
    """None if an outage is not waited out."""
    model_name: str = ""
    files: dict[str, bytes] = {}
    """The worker fills in these two."""


Work = ModelCall | ToolRun | CodeRun


def uses_of(work: Work) -> tuple[str, ...]:
    """The functions and MCP servers that it needs."""
    if isinstance(work, ModelCall):
        return work.tools
    return (work.use if isinstance(work, ToolRun) else work.function.use,)


class Timing(Value, frozen=True):
    not_before: datetime | None = None
    wait_until: datetime | None = None
    """The provider is down, and the worker goes on trying up to this time."""
    may_wait: bool = False
    """This first try may be left out if the provider is known to be down."""


AT_ONCE = Timing()


class Job(Value, frozen=True):
    """One model call, one tool call, or the run of one code agent."""

    conversation_id: str
    version: int
    turn_id: str
    workflow: str
    agent: str
    call: CallKey
    work: Work
    attempt: int = 0
    must_be_claimed: bool = False
    timing: Timing = AT_ONCE
    recovered: bool = False
    """The sweeper queued this because the first copy was lost."""
    pending_at: datetime | None = None
    """Just before its orchestrator saw the call pending. If queued long after, the sweeper's copy may have run."""
    trace: str | None = None
