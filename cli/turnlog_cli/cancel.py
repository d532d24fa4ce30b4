"""turnlog cancel"""

from typing import Annotated

import typer

from turnlog.bus.live.notices import BusNotices
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.conversations import Conversation
from turnlog.domain.turns import Turn
from turnlog.engine.commands import Cancel
from turnlog.store.database import Database
from turnlog.store.existence import existing
from turnlog.store.log import Log
from turnlog.store.queries.turn_list import conversation_of_turn
from turnlog.store.read import corrupt, load
from turnlog_cli.arguments import typed_id
from turnlog_cli.operating import no_conversation_or_turn, open_queue, with_database
from turnlog_cli.output import AsJson, note, print_json
from turnlog_cli.terminal import command_line

app = command_line()


async def _find(database: Database, id_: str) -> tuple[Conversation, Turn | None]:
    """The conversation, and the turn to cancel if it is unfinished."""
    conversation_id = await conversation_of_turn(database, id_) or id_
    if state := await load(database, conversation_id):
        return state, state.turn if state.turn and id_ in (state.id, state.turn.id) else None
    raise corrupt(conversation_id) if await existing(database, [conversation_id]) else no_conversation_or_turn(id_)


async def _end(database: Database, conversation_id: str, turn: Turn) -> bool:
    async with open_queue(database) as queue:
        notices = BusNotices(queue) if isinstance(queue, Queue) else None
        change = await Log(database, notices).execute(
            conversation_id, Cancel(turn.id, "An operator cancelled the turn.")
        )
        if change.ended and not isinstance(queue, Queue):
            note(f"{queue.error}. The turn has ended, but a call in flight was not told to stop.")
        return change.ended is not None


async def _cancel(database: Database, id_: str, as_json: bool) -> None:
    state, turn = await _find(database, id_)
    turn_id = turn.id if turn else None
    cancelled = turn is not None and await _end(database, state.id, turn)
    if as_json:
        print_json({"conversationId": state.id, "turnId": turn_id, "cancelled": cancelled})
    elif cancelled:
        print(f"Cancelled turn {turn_id} of conversation {state.id}.")
    else:
        print("Nothing to cancel:", "no turn is running or waiting." if id_ == state.id else "the turn has ended.")


@app.command()
def cancel(id: Annotated[str, typer.Argument(help="A conversation, or a turn.")], as_json: AsJson = False) -> None:
    """End a conversation's running or waiting turn. Needs no worker, orchestrator or NATS."""
    id_ = typed_id(id)
    with_database(lambda database: _cancel(database, id_, as_json))
