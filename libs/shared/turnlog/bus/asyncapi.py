"""Declares every subject to FastStream, which generates the AsyncAPI document."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from faststream.nats import NatsBroker
from faststream.specification import AsyncAPI
from pydantic import BaseModel

from turnlog.bus import subjects
from turnlog.bus.large_bodies import BUCKET
from turnlog.bus.messages import Control, Holding, Live, Nudge, Presence, Result, Tick, WhoHolds
from turnlog.bus.queue.work_queue import STREAM
from turnlog.bus.request_reply import REQUEST_KINDS
from turnlog.domain.codec import Json
from turnlog.domain.jobs import Job

_TITLE = "turnlog's NATS messages"
_ABOUT = (
    "What turnlog's services send each other. These messages are internal: applications use the HTTP API. "
    f"Subjects under `{subjects.QUEUED}` are in the JetStream work queue `{STREAM}`, which holds one message for each "
    f"subject. There, and in requests and their answers, a message too large for the server is `@` and the name of an "
    f"object in the bucket `{BUCKET}`. "
    "All other messages are core NATS, and may be lost. In a subject, `lane` is `jobs`, or `bulk` for a flood of "
    "turns or calls; `agent` may be `_router`; `key` is a hash of the call's name; and `version` is the log's."
)


def _declarations() -> NatsBroker:
    """A broker that never connects. It has only publishers, so it could not take a message if it did."""
    broker = NatsBroker(logger=None)

    def declare(name: str, subject: object, message: Any, description: str) -> None:
        broker.publisher(str(subject), title=name, schema=_as_model(message), description=description)

    of_turn = ("{conversationId}", "{turnId}")
    turns = subjects.Queued("inbox", "turns", "0", *of_turn, "{version}")
    jobs = subjects.Queued("{lane}", "{workflow}", "{agent}", *of_turn, "{key}")
    results = subjects.Queued("inbox", "results", "{attempt}", *of_turn, "{key}")
    live = subjects.live("{conversationId}")
    declare("turns", turns, Nudge, "From a gateway to one orchestrator: work to start.")
    declare("jobs", jobs, Job, "From an orchestrator to one worker. Each agent and lane has its own consumer.")
    declare("results", results, Result, "From a worker to one orchestrator: the outcome of an attempt at a job.")
    declare(
        "live", live, Live, "To a conversation's open streams: a call's first or resent text, and its log's changes."
    )
    declare("ticks", subjects.TICKS, Tick, "From a worker to all gateways: the further text of all its calls.")
    declare("control", subjects.CONTROL, Control, "From gateways, orchestrators and the CLI to all workers.")
    declare("presence", subjects.PRESENCE, Presence, "From each worker to all gateways and workers, every few seconds.")
    declare("holders", subjects.HOLDERS, WhoHolds, "From a worker to all workers, before it claims a call again.")
    declare("holders.answers", "_INBOX.{connectionId}.{requestId}", Holding, "From the worker that holds the call.")
    for kind in REQUEST_KINDS:
        name = kind.subject.removeprefix("turnlog.")
        declare(name, kind.subject, kind.request, f"A request to one orchestrator. {kind.description}")
        answers = f"The answer to a request on `{kind.subject}`. An empty one means: try again."
        declare(f"{name}.answers", "_INBOX.{connectionId}.{requestId}", kind.answer, answers)
    return broker


def _as_model(message: Any) -> type[BaseModel]:
    """FastStream takes schemas only from pydantic, so this model gives msgspec's as its own."""

    class Payload(BaseModel):
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Any:
            return _draft_7(msgspec.json.schema(message))

    return Payload


def _draft_7(schema: Any) -> Any:
    """msgspec writes a later JSON Schema than AsyncAPI reads, and OpenAPI's kind of discriminator."""
    if isinstance(schema, list):
        return [_draft_7(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    renamed = {"prefixItems": "items", "items": "additionalItems"} if "prefixItems" in schema else {}
    return {renamed.get(key, key): _draft_7(value) for key, value in schema.items() if key != "discriminator"}


@cache
def document() -> Json:
    generator = AsyncAPI(_declarations(), title=_TITLE, version=version("turnlog"), description=_ABOUT)
    generated: Json = generator.to_specification().to_jsonable()
    # FastStream names a server on localhost and a header that only requests have, and leaves out parameters.
    del generated["servers"]
    for message in generated["components"]["messages"].values():
        del message["correlationId"]
    for channel in generated["channels"].values():
        del channel["servers"]
        channel["parameters"] = {name: {} for name in re.findall(r"\{(\w+)\}", channel["address"])}
    return generated
