"""How the operators' commands reach Postgres and NATS."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import uvloop

from turnlog.domain.errors import Invalid, NotFound, Unavailable, no_conversation
from turnlog.store.database import Database
from turnlog.store.existence import existing
from turnlog.store.schema import open_database
from turnlog_cli.arguments import typed_id
from turnlog_cli.dev.running import use_running_stack

if TYPE_CHECKING:
    from turnlog.bus.queue.work_queue import Queue

T = TypeVar("T")


def run_command(work: Coroutine[Any, Any, T]) -> T:
    try:
        result = uvloop.run(work)
        sys.stdout.flush()  # Here, a closed pipe still ends the command quietly.
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Invalid("file.unusable", f"{error.filename or 'Reading or writing'}: {error.strerror}.") from None
    return result


def with_database(action: Callable[[Database], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_database() as database:
            try:
                return await action(database)
            except msgspec.DecodeError as error:
                remedy = "`turnlog replay --check` names the bad logs."
                raise Invalid("log.damaged", f"What is stored cannot be read: {error}. {remedy}") from None

    use_running_stack()
    return run_command(run())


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


def no_conversation_or_turn(id_: str) -> NotFound:
    return NotFound("conversation.not_found", f"There is no conversation {id_!r}, and no such turn has started.")


async def known_ids(database: Database, typed: Iterable[str], logs_only: bool = True) -> list[str]:
    ids = [typed_id(text) for text in typed]
    known = await existing(database, ids, logs_only) if ids else set()
    for conversation_id in ids:
        if conversation_id not in known:
            raise no_conversation(conversation_id)
    return ids
