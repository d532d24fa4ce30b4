"""The AsyncAPI document of the NATS messages, made from their types and subjects."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, get_args

import msgspec

from turnlog.bus import messages as m
from turnlog.bus import subjects
from turnlog.bus.queue.work_queue import BUCKET, STREAM
from turnlog.domain.calls import RouterKey
from turnlog.domain.codec import Json
from turnlog.domain.jobs import Job
from turnlog.projections.turn_stream import LiveText


class _Channel(NamedTuple):
    name: str
    address: str | None
    description: str
    senders: dict[type, str]
    receivers: str


_IDS = ("{conversationId}", "{turnId}")
_PARAMETERS = {
    "conversationId": "The conversation.",
    "turnId": "The turn.",
    "version": "The version of the log after the gateway's append.",
    "lane": "`jobs`, or `bulk` for an owner with many running turns.",
    "workflow": "The workflow's name.",
    "agent": "The agent's name, or `_router`.",
    "attempt": "The number of the attempt at the call.",
    "key": "A hash of the call's name.",
}
_CHANNELS = (
    _Channel(
        "turns",
        str(subjects.nudge(*_IDS, 0)._replace(key="{version}")),
        "Queued. Work for an orchestrator to start.",
        {m.Nudge: "gateway"},
        "orchestrator",
    ),
    _Channel(
        "jobs",
        str(subjects.Queued("{lane}", "{workflow}", "{agent}", *_IDS, "{key}")),
        "Queued, with one consumer for each agent and lane.",
        {Job: "orchestrator"},
        "worker",
    ),
    _Channel(
        "results",
        str(subjects.result(*_IDS, RouterKey(), 0)._replace(agent="{attempt}", key="{key}")),
        "Queued. The outcome of one attempt at a job.",
        {m.Result: "worker"},
        "orchestrator",
    ),
    _Channel(
        "claims",
        subjects.CLAIMS,
        "A request to any one orchestrator, before a tool call or a redelivered job.",
        {m.ClaimRequest: "worker"},
        "orchestrator",
    ),
    _Channel("claimAnswers", None, "The reply subject of a claim.", {m.ClaimAnswer: "orchestrator"}, "worker"),
    _Channel(
        "live",
        subjects.live(_IDS[0]),
        "What a conversation's open streams are told. The log heals any loss.",
        {LiveText: "worker", m.Appended: "gateway orchestrator", m.Deleted: "gateway orchestrator"},
        "gateway",
    ),
    _Channel(
        "control",
        subjects.CONTROL,
        "A broadcast to all workers.",
        dict.fromkeys(get_args(m.Control), "gateway") | {m.Abort: "gateway orchestrator", m.Backlog: "orchestrator"},
        "worker",
    ),
    _Channel("presence", subjects.PRESENCE, "Each worker, every few seconds.", {m.Presence: "worker"}, "gateway"),
)
_ABOUT = (
    "What turnlog's services send each other. These messages are internal: applications use the HTTP API. "
    f"Subjects under `{subjects.QUEUED}` are in the JetStream work queue `{STREAM}`, which holds one message for each "
    f"subject. There, a message too large for the server is `@` and the name of an object in the bucket `{BUCKET}`. "
    "All other messages are core NATS, and may be lost."
)


def _draft_7(schema: Any) -> Any:
    """msgspec writes a later JSON Schema than AsyncAPI reads, and OpenAPI's kind of discriminator."""
    if isinstance(schema, list):
        return [_draft_7(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    renamed = {"prefixItems": "items", "items": "additionalItems"} if "prefixItems" in schema else {}
    return {renamed.get(key, key): _draft_7(value) for key, value in schema.items() if key != "discriminator"}


def _channel(channel: _Channel) -> Json:
    names = re.findall(r"\{(\w+)\}", channel.address or "")
    return {
        "address": channel.address,
        "description": channel.description,
        "parameters": {name: {"description": _PARAMETERS[name]} for name in names},
        "messages": {kind.__name__: {"$ref": f"#/components/messages/{kind.__name__}"} for kind in channel.senders},
    }


def _operations(channel: _Channel) -> Json:
    operations: Json = {}
    place = f"#/channels/{channel.name}"
    for kind, senders in channel.senders.items():
        for action, services in (("send", senders), ("receive", channel.receivers)):
            for service in services.split():
                blank = {"action": action, "channel": {"$ref": place}, "tags": [{"name": service}], "messages": []}
                operation = operations.setdefault(f"{service}_{action}_{channel.name}", blank)
                operation["messages"].append({"$ref": f"{place}/messages/{kind.__name__}"})
    return operations


@cache
def document() -> Json:
    kinds = [kind for channel in _CHANNELS for kind in channel.senders]
    payloads, schemas = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "turnlog's NATS messages", "version": version("turnlog"), "description": _ABOUT},
        "defaultContentType": "application/json",
        "channels": {channel.name: _channel(channel) for channel in _CHANNELS},
        "operations": {name: found for channel in _CHANNELS for name, found in _operations(channel).items()},
        "components": {
            "messages": {kind.__name__: {"payload": payload} for kind, payload in zip(kinds, payloads, strict=True)},
            "schemas": _draft_7(schemas),
        },
    }
