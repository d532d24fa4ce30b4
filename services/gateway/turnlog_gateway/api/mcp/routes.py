"""MCP over Streamable HTTP. It keeps no sessions, so any gateway can take any request."""

import asyncio
from importlib import import_module
from typing import Any

from fastapi import APIRouter, Response

from turnlog_gateway.http.dependencies import CallersService

router = APIRouter(tags=["MCP"])
_REFUSAL = {"description": "A JSON-RPC error.", "content": {"application/json": {}}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "JSON-RPC messages.", "content": {"text/event-stream": {}}},
    202: {"description": "A notification was taken."},
    400: _REFUSAL,
    406: _REFUSAL,
}
# The protocol's own server reads the request, so FastAPI knows nothing of it.
_FIELDS = {
    "jsonrpc": {"const": "2.0", "description": "The version of JSON-RPC."},
    "id": {"description": "Any number or text, which the answer repeats. A notification has none.", "examples": [1]},
    "method": {"type": "string", "description": "Such as `tools/list` or `tools/call`.", "examples": ["tools/list"]},
    "params": {
        "type": "object",
        "description": "For `tools/call`: a workflow's `name`, and `arguments` with a `message`.",
    },
}
_MESSAGE = {"type": "object", "properties": _FIELDS, "required": ["jsonrpc", "method"]}
_ACCEPT = {"const": "application/json, text/event-stream"}
_TAKES: dict[str, Any] = {
    "parameters": [
        {"name": "Accept", "in": "header", "required": True, "description": "As MCP demands.", "schema": _ACCEPT}
    ],
    "requestBody": {"required": True, "content": {"application/json": {"schema": _MESSAGE}}},
}


@router.post("/mcp", responses=_ANSWERS, openapi_extra=_TAKES)
async def serve_mcp(service: CallersService) -> Response:
    """Takes one JSON-RPC message. Each workflow is a tool. Disconnecting does not stop a turn."""
    # Most gateways never pay for importing mcp, and the others' streams go on during the second that it takes.
    await asyncio.to_thread(import_module, "turnlog_gateway.api.mcp.server")
    from turnlog_gateway.api.mcp.server import McpExchange

    return McpExchange(service)
