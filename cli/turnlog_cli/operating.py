"""How the operators' commands reach Postgres and NATS."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
import uvloop

from turnlog.domain.errors import Invalid, Unavailable, no_conversation
from turnlog.domain.ids import is_id
from turnlog.store.database import Database
from turnlog.store.schema import open_database
from turnlog.store.whole_logs import existing
from turnlog_cli.dev.running import use_running_stack

if TYPE_CHECKING:
    from turnlog.bus.queue.work_queue import Queue

T = TypeVar("T")
MAX_OWNER_CHARS = 256
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Conversations. Default: all.")]


def with_database(action: Callable[[Database], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_database() as database:
            result = await action(database)
        # Here, a closed pipe still ends the command quietly.
        sys.stdout.flush()
        return result

    use_running_stack()
    try:
        return uvloop.run(run())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Invalid("file.unusable", f"{error.filename or 'Reading or writing'}: {error.strerror}.") from None


@asynccontextmanager
async def open_queue(database: Database) -> AsyncIterator["Queue | Unavailable"]:
    """The queue, or why it cannot be reached: a command does what it can without NATS.

    Raises if the queue is known to be that of another database.
    """
    # Most commands need no NATS client, and it is slow to import.
    from turnlog.bus.connection import open_bus
    from turnlog.bus.queue.work_queue import Queue
    from turnlog.installation import check_one_installation
    from turnlog.telemetry.logs import configure_logs

    configure_logs("cli")
    async with AsyncExitStack() as stack:
        queue: Queue | Unavailable
        try:
            queue = Queue(await stack.enter_async_context(open_bus()))
        except Unavailable as error:
            queue = error
        else:
            await check_one_installation(database, queue.bus)
        yield queue


def typed_id(typed: str) -> str:
    """An id as the database spells it."""
    if is_id(spelled := typed.strip().lower()):
        return spelled
    raise Invalid("id.invalid", f"{typed!r} is not an id. An id is a UUID, as `turnlog turns` shows them.")


async def known_ids(database: Database, typed: Iterable[str], logs_only: bool = True) -> list[str]:
    ids = [typed_id(text) for text in typed]
    known = await existing(database, ids, logs_only) if ids else set()
    for conversation_id in ids:
        if conversation_id not in known:
            raise no_conversation(conversation_id)
    return ids


def check_owner(owner: str) -> None:
    if not (owner.strip() and owner.isprintable() and len(owner) <= MAX_OWNER_CHARS):
        raise Invalid("owner.invalid", f"An owner's name has 1 to {MAX_OWNER_CHARS} printable characters.")
