"""turnlog: durable multi-turn conversations with teams of LLM agents."""

from typing import TYPE_CHECKING

from turnlog.domain.errors import TurnlogError
from turnlog.tool import ToolContext, ToolError

__all__ = ["Client", "ToolContext", "ToolError", "TurnlogError"]

if TYPE_CHECKING:
    from turnlog.client import Client
else:

    def __getattr__(name):
        """Every service and tool imports this package, and none of them needs the client."""
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from turnlog.client import Client

        return Client
