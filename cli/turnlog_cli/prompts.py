"""turnlog log prompt"""

from typing import Annotated

import typer

from turnlog.domain.codec import Json, as_text, clean
from turnlog.domain.errors import NotFound, no_conversation, no_turn
from turnlog.projections.model_calls import MadeCall, call_view, calls_in
from turnlog.store.database import Database
from turnlog.store.existence import existing
from turnlog.store.queries.requests import requests_of
from turnlog.store.queries.turn_list import conversation_of_turn, latest_turn
from turnlog.store.read import turn_records
from turnlog.views import RequestView
from turnlog_cli.arguments import typed_id
from turnlog_cli.operating import no_conversation_or_turn, with_database
from turnlog_cli.output import AsJson, money, print_json
from turnlog_cli.terminal import printable


def _section(title: str, text: str) -> str:
    """Indented, so that no text can pass for a title."""
    return "\n".join([f"[{title}]", *(f"  {line}".rstrip() for line in text.split("\n"))])


def _message(message: Json) -> str:
    calls = [
        f"calls {call['function']['name']}({call['function']['arguments']})" for call in message.get("tool_calls", ())
    ]
    files = [f"attached: {file['name']}" for file in message.get("attachments", ())]
    return _section(message["role"], "\n".join(filter(None, [message["content"], *calls, *files])))


def _shown(n: int, call: MadeCall, request: RequestView) -> str:
    view = call_view(n, call)
    parts = [f"== call {n}: {view.step_id or 'router'}, {view.provider}/{view.model}, cost {money(view.usage.cost)}"]
    if request.why_not_exact:
        parts.append(f"Not exact. {request.why_not_exact}")
    if settings := {name: value for name, value in request.parameters.items() if name not in ("provider", "model")}:
        parts.append(_section("parameters", as_text(settings)))
    if request.tools:
        parts.append(_section("tools", "\n".join(as_text(tool["function"]) for tool in request.tools)))
    parts += map(_message, request.messages)
    called = [f"calls {each.name}({as_text(each.arguments)})" for each in view.tool_calls]
    parts.append(_section(view.error_code or "reply", "\n".join(filter(None, [view.text, *called, view.error]))))
    return "\n".join(parts) + "\n"


async def _find_turn(database: Database, typed: str, turn: str | None) -> tuple[str, str]:
    id_ = typed_id(typed)
    if turn is None and (conversation_id := await conversation_of_turn(database, id_)):
        return conversation_id, id_
    if not await existing(database, [id_]):
        raise no_conversation(id_) if turn else no_conversation_or_turn(id_)
    found = await latest_turn(database, id_, clean(turn or "").strip().lower())
    if not found:
        raise no_turn(turn) if turn else NotFound("turn.not_found", "No turn of the conversation has started.")
    return id_, found


async def _print(database: Database, typed: str, turn: str | None, step: str | None, as_json: bool) -> None:
    conversation_id, turn_id = await _find_turn(database, typed, turn)
    records = await turn_records(database, conversation_id, turn_id)
    calls = dict(enumerate(calls_in(records), start=1))
    chosen = {n: call for n, call in calls.items() if step in (None, call.step_id, call.agent or "router")}
    if not chosen:
        agents = ", ".join(dict.fromkeys(call.agent or "router" for call in calls.values())) or "nobody"
        raise NotFound("call.not_found", f"The turn has no such model call. It has calls of: {agents}.")
    numbers = iter(chosen)
    async for request in requests_of(database, conversation_id, records[0].version, list(chosen.values())):
        n = next(numbers)
        if as_json:
            print_json(
                {**call_view(n, chosen[n]).model_dump(by_alias=True), "request": request.model_dump(by_alias=True)}
            )
        else:
            print(printable(_shown(n, chosen[n], request)))


def prompt(
    id: Annotated[str, typer.Argument(help="A conversation, or a turn.")],
    turn: Annotated[str | None, typer.Option(metavar="T", help="Its id, or the start. Default: the last.")] = None,
    step: Annotated[str | None, typer.Option(metavar="S", help="A step's id, an agent, or router.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print what a turn's models were asked, and what they answered."""
    with_database(lambda database: _print(database, id, turn, step, as_json))
