"""turnlog erase"""

from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from turnlog.bus.live.notices import announce_deleted
from turnlog.bus.queue.orphans import clear_orphans
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.codec import clean
from turnlog.domain.errors import Invalid, Unavailable
from turnlog.store.database import Database
from turnlog.store.existence import existing
from turnlog.store.maintenance.erasure import count_conversations, erase_scope
from turnlog.store.scope import Scope
from turnlog.store.webhooks.endpoints import remove_webhooks_of
from turnlog_cli.arguments import check_owner
from turnlog_cli.operating import open_queue, with_database
from turnlog_cli.output import AsJson, counted, one_line, print_json, progress
from turnlog_cli.terminal import command_line

app = command_line()


async def _erase(database: Database, scope: Scope, as_json: bool) -> None:
    erased = 0
    async with open_queue(database) as queue, progress("Erasing", partial(count_conversations, database)) as advance:
        outage = None if isinstance(queue, Queue) else queue
        # First, so that nothing is sent during a long erasure.
        webhooks = await remove_webhooks_of(database, scope.owner) if scope.user is None else 0
        async for ids in erase_scope(database, scope, advance):
            erased += len(ids)
            if isinstance(queue, Queue) and queue.bus.client.is_connected:
                with suppress(Unavailable):  # What this misses is cleared with the orphans.
                    await announce_deleted(queue, set(ids))
        if isinstance(queue, Queue):
            try:
                await clear_orphans(queue, partial(existing, database))
            except Unavailable as error:
                outage = error
    if as_json:
        counts = {"conversations": erased, "webhooks": webhooks}
        print_json({"owner": scope.owner, "user": scope.user, **counts, "complete": outage is None})
    else:
        whose = f"owner {scope.owner}" if scope.user is None else f"user {scope.user} of {scope.owner}"
        what = counted(erased, "conversation") + (f" and {counted(webhooks, 'webhook')}" if webhooks else "")
        print(one_line(f"Erased {what} of {whose}."), flush=True)
    if outage:
        raise Unavailable(outage.code, f"{outage.error}\nNATS may still hold their messages. Run this command again.")


@app.command()
def erase(
    owner: str,
    user: Annotated[str | None, typer.Option(metavar="U", help="Only this end user of the owner.")] = None,
    as_json: AsJson = False,
) -> None:
    """Erase all of their conversations, runs, forks, sessions and queued messages, and an owner's webhooks.

    Safe to run again.
    """
    check_owner(owner)
    if user is not None and not user.strip():
        raise Invalid("user.invalid", "--user is blank. To erase all of the owner's data, leave it out.")
    with_database(lambda database: _erase(database, Scope(owner, clean(user)), as_json))
