"""The body of a request to the Messages API."""

from base64 import b64encode

import msgspec

from turnlog.domain.codec import Json
from turnlog.domain.files import PDF, Attachment
from turnlog.domain.messages import Message, ToolCall
from turnlog_worker.model import cache_points
from turnlog_worker.model.chat_fields import merged, translatable
from turnlog_worker.model.faults import Untranslatable
from turnlog_worker.model.layout import Text, in_order
from turnlog_worker.model.messages.output_format import output_format
from turnlog_worker.model.presets import MESSAGES_LIMIT
from turnlog_worker.model.request import Request, name_and_arguments, take_limit

_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_EFFORTS = {"none": "low", "minimal": "low"}
# Hints for OpenAI's routing, which change no answer.
_HINTS = ("stream_options", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")
_BLANK = "[An empty message]"
_JSON_ONLY = "Answer with one JSON object and nothing else."


def request_body(request: Request) -> Json:
    fields = translatable("messages", request.fields, request.provider.extra_body)
    for name in _HINTS:
        fields.pop(name, None)
    tools = [_tool(tool) for tool in fields.pop("tools", None) or ()]
    choice = _tool_choice(fields.pop("tool_choice", None), fields.pop("parallel_tool_calls", None))
    cache_control = fields.pop("cache_control", {"type": "ephemeral"})
    system, messages = _prompt(request, cache_control if request.marks_cache else None)
    effort, stop = fields.pop("reasoning_effort", None), fields.pop("stop", None)
    response_format = fields.pop("response_format", None) or {}
    output = {"effort": _EFFORTS.get(effort, effort), "format": output_format(response_format)}
    if not output["format"] and response_format.get("type") in ("json_object", "json_schema"):
        system.append({"type": "text", "text": _asking_for_json(response_format)})
    body = {
        "system": system or None,
        "messages": messages,
        "max_tokens": take_limit(fields) or request.default_limit or MESSAGES_LIMIT,
        "tools": tools or None,
        "tool_choice": choice if tools else None,
        "output_config": {name: value for name, value in output.items() if value},
        "stop_sequences": [stop] if isinstance(stop, str) else stop or None,
        "metadata": _metadata(fields),
    }
    return merged(body, fields)


def _asking_for_json(response_format: Json) -> str:
    schema = response_format.get("json_schema", {}).get("schema")
    return f"{_JSON_ONLY} Its JSON Schema: {msgspec.json.encode(schema).decode()}" if schema else _JSON_ONLY


def _metadata(fields: Json) -> Json | None:
    """OpenAI's `metadata` labels what is stored. Anthropic's holds only the user."""
    own = fields.pop("metadata", None) or {}
    users = [fields.pop("safety_identifier", None), fields.pop("user", None), own.get("user_id")]
    return next(({"user_id": user} for user in users if user), None)


def _tool(tool: Json) -> Json:
    if not (function := tool.get("function")):
        return tool
    # Not `strict`: a schema that is strict for OpenAI has keywords that Anthropic's strict mode refuses.
    described = {"description": function["description"]} if function.get("description") else {}
    return {"name": function["name"], **described, "input_schema": function.get("parameters") or {"type": "object"}}


def _tool_choice(choice: str | Json | None, parallel: bool | None) -> Json | None:
    match choice:
        case None if parallel is not False:
            return None
        case None | "auto" | "none" | "required":
            translated: Json = {"type": _CHOICES[choice or "auto"]}
        case {"function": {"name": name}}:
            translated = {"type": "tool", "name": name}
        case dict() if choice.get("type") in ("auto", "any", "tool", "none"):
            translated = dict(choice)
        case _:
            raise Untranslatable("this form of `tool_choice`")
    if parallel is False and translated["type"] != "none":
        translated["disable_parallel_tool_use"] = True
    return translated


def _block(content: str | tuple[Attachment, bytes]) -> Json:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    attachment, data = content
    source = {"type": "base64", "media_type": attachment.media_type, "data": b64encode(data).decode()}
    if attachment.media_type == PDF:
        return {"type": "document", "source": source, "title": attachment.name}
    return {"type": "image", "source": source}


def _assistant_blocks(request: Request, message: Message, ids: dict[str | None, str]) -> list[Json]:
    blocks: list[Json] = []
    for piece in in_order(message, request.opaque_of(message).get("messages", [])):
        if isinstance(piece, Text):
            blocks.append(_block(piece.text))
        elif isinstance(piece, ToolCall):
            name, arguments = name_and_arguments(piece)
            given = msgspec.json.decode(arguments)
            blocks.append({"type": "tool_use", "id": ids[piece.id], "name": name, "input": given})
        else:
            blocks.append(piece)
    return blocks


def _prompt(request: Request, cache_control: Json | None) -> tuple[list[Json], list[Json]]:
    """The system blocks, and messages whose roles alternate. The API refuses a blank text, so none is sent."""
    points = cache_points.shared_with_later_turns(request.messages)
    if request.fields.get("tools"):
        points += cache_points.shared_with_next_round(request.messages)
    system: list[Json] = []
    sent: list[Json] = []
    ids: dict[str | None, str] = {}
    for position, message in enumerate(request.messages):
        if message.role == "assistant":
            ids = request.call_ids(message, position)
            blocks = _assistant_blocks(request, message, ids)
        else:
            blocks = [_block(each) for each in request.content_of(message)]
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": ids.get(message.tool_call_id, message.tool_call_id)}
            blocks = [{**result, "content": blocks} if blocks else result]
        if blocks and cache_control and position in points and "thinking" not in blocks[-1]["type"]:
            blocks[-1]["cache_control"] = cache_control
        role = "assistant" if message.role == "assistant" else "user"
        if message.role == "system":
            system += blocks
        elif sent and sent[-1]["role"] == role:
            sent[-1]["content"] += blocks
        elif blocks:
            sent.append({"role": role, "content": blocks})
    # The API needs a message, and takes an answer at the end for one that it is to continue.
    if not sent or (sent[-1]["role"] == "assistant" and request.messages[-1].role != "assistant"):
        sent.append({"role": "user", "content": [_block(_BLANK)]})
    return system, sent
