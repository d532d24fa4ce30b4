"""The AsyncAPI document tells the truth about NATS."""

import asyncio
import json
import re

import jsonschema
import nats

from tests.support.api import Api, ok
from tests.support.model import Tools
from turnlog.bus import messages


def fits(subject, address):
    return re.fullmatch(re.sub(r"\{\w+\}", "[^.]+", address.replace("{lane}", "(jobs|bulk)")), subject)


def test_every_message_type_is_on_the_page_which_needs_no_key(stack):
    with Api(stack.gateway.url) as stranger:
        document, page = ok(stranger.get("/asyncapi.json")), stranger.get("/asyncapi").text

    defined = {name for name, value in vars(messages).items() if getattr(value, "__module__", "") == messages.__name__}
    assert defined | {"LiveText", "Job"} == set(document["components"]["messages"])
    assert all(name in page for name in defined)
    assert "://" not in page


async def test_the_messages_of_a_real_turn_fit_their_channels(stack, api, model):
    document, seen = ok(api.get("/asyncapi.json")), set()
    async with await nats.connect(stack.nats.url) as client:
        subscription = await client.subscribe("turnlog.>")
        await client.flush()
        model.on("clerk", Tools(("look_up", {"order": "A1"})))
        assert (await asyncio.to_thread(api.conversation("shop").say))["success"]
        addressed = {name: channel for name, channel in document["channels"].items() if channel["address"]}

        while seen < set(addressed) - {"control"} or subscription.pending_msgs:
            message = await subscription.next_msg(30)
            [name] = [name for name, channel in addressed.items() if fits(message.subject, channel["address"])]
            payloads = [{"$ref": f"#/components/schemas/{kind}"} for kind in addressed[name]["messages"]]
            jsonschema.Draft7Validator({**document, "oneOf": payloads}).validate(json.loads(message.data))
            seen |= {name} - {"control"}
