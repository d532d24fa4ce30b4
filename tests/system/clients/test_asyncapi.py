"""The AsyncAPI document tells the truth about NATS."""

import asyncio
import json
import re

import jsonschema
import nats

from tests.support.api import Api, ok, until
from tests.support.model import Tools
from turnlog.bus import messages
from turnlog.bus.messages import RollCall
from turnlog.domain import codec


def fits(subject, address):
    return re.fullmatch(re.sub(r"\{\w+\}", "[^.]+", address.replace("{lane}", "(jobs|bulk)")), subject)


def referred_to(document, reference):
    found = document
    for key in reference["$ref"].split("/")[1:]:
        found = found[key]
    return found


def payload_of(document, channel):
    [message] = channel["messages"].values()
    return referred_to(document, referred_to(document, message)["payload"])


def test_every_message_type_is_on_the_page_which_needs_no_key(stack):
    with Api(stack.gateway.url) as stranger:
        document, page = ok(stranger.get("/asyncapi.json")), stranger.get("/asyncapi").text

    defined = {name for name, value in vars(messages).items() if getattr(value, "__module__", "") == messages.__name__}
    payloads = [payload_of(document, channel) for channel in document["channels"].values()]
    carried = {referred_to(document, one)["title"] for payload in payloads for one in payload.get("anyOf", [payload])}
    assert carried == defined | {"LiveText", "Job"}
    assert all(f'href="#{name}"' in page and f'id="{name}"' in page for name in carried)
    assert "://" not in page


def test_the_document_names_no_server_and_every_parameter(api):
    document = ok(api.get("/asyncapi.json"))

    assert "servers" not in document
    assert set(document["channels"]["turns"]["parameters"]) == {"conversationId", "turnId", "version"}


def refund_with_a_slow_answer(chat, model, file):
    model.on("clerk", Tools(("refund", {"order": "A1"})))
    held = model.hold("clerk", "It ")
    with chat.stream(attachments=[file]) as events:
        ok(chat.decide(until(events, "approval-required")[-1].data))
        until(events, "content")
        held.meanwhile.append("is ")
        until(events, "content")
        held.release()
        assert until(events, "complete")[-1].data["status"] == "completed"


async def test_the_messages_of_a_real_turn_fit_their_channels(stack, api, model):
    document, seen = ok(api.get("/asyncapi.json")), set()
    channels = document["channels"]
    async with await nats.connect(stack.nats.url) as client:
        subscription = await client.subscribe(">")
        await client.publish("turnlog.control", codec.encode(RollCall()))
        await client.flush()
        file = {"fileId": ok(api.post("/api/files", content="A1"), 201)["fileId"]}
        await asyncio.to_thread(refund_with_a_slow_answer, api.conversation("shop"), model, file)
        assert (await asyncio.to_thread(stack.cli, "status")).returncode == 0

        # Workers ask who holds a call only after a fault, and only code agents save records.
        expected = {name for name in channels if not name.startswith(("holders", "saves"))}
        answer_channels = {}
        while not seen >= expected or subscription.pending_msgs:
            message = await subscription.next_msg(30)
            if message.subject in answer_channels:
                name = answer_channels[message.subject]
            elif message.subject.startswith("turnlog."):
                [name] = [name for name, channel in channels.items() if fits(message.subject, channel["address"])]
            else:
                continue  # JetStream's own traffic.
            if f"{name}.answers" in channels:
                answer_channels[message.reply] = f"{name}.answers"
            schema = {"allOf": [payload_of(document, channels[name])], "components": document["components"]}
            validator = jsonschema.Draft7Validator(schema)
            validator.validate(json.loads(message.data))
            assert not validator.is_valid(["no such message", 1])
            seen.add(name)
