"""turnlog webhooks

A URL may hold credentials and be typed in the wrong place, so no refusal quotes what could be one.
"""

import json
from typing import Annotated

import asyncpg
import typer

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid, NotFound
from turnlog.domain.webhook_urls import receiver_url
from turnlog.projections.webhook_events import EVENT_TYPES
from turnlog.store.database import Database
from turnlog.store.webhooks.deliveries import STATUSES, DeliveryFilter, find_deliveries, retry_deliveries
from turnlog.store.webhooks.endpoints import ListedWebhook, add_webhook, list_webhooks, remove_webhook
from turnlog_cli.arguments import Owner, check_owner, chosen_names, quoted, typed_id
from turnlog_cli.operating import with_database
from turnlog_cli.output import AsJson, note, note_more_than, print_json, print_table
from turnlog_cli.terminal import command_line

app = command_line("Add, list and remove webhooks, and see their deliveries.")


def _no_webhook(typed: str) -> NotFound:
    return NotFound("webhook.not_found", f"There is no webhook {quoted(typed)}. `turnlog webhooks list` has the ids.")


@app.command(context_settings={"allow_extra_args": True})
def add(
    context: typer.Context,
    owner: str,
    url: str,
    events: Annotated[
        list[str] | None, typer.Option(metavar="E,E", help=f"Any of {', '.join(EVENT_TYPES)}. Default: all.")
    ] = None,
) -> None:
    """Send OWNER's events to URL. Prints the signing secret, which is shown only this once."""
    if context.args:
        raise Invalid("option.invalid", "Give one owner and one URL, and put commas between events.")
    check_owner(owner)
    shown, event_types = receiver_url(url).shown, chosen_names(events or EVENT_TYPES, EVENT_TYPES, "event")
    webhook_id, secret = with_database(lambda database: add_webhook(database, owner, url, event_types))
    note(f"Added webhook {webhook_id} for {owner}, to {shown}")
    print(secret, flush=True)


def _webhook_view(webhook: ListedWebhook) -> Json:
    where = {"id": webhook.id, "owner": webhook.owner, "url": webhook.shown_url}
    return where | {"events": webhook.event_types, "createdAt": webhook.created_at}


@app.command("list")
def list_(owner: Owner = None, as_json: AsJson = False) -> None:
    """List the webhooks. Of a URL, only the host is shown."""
    check_owner(owner)

    async def show(database: Database) -> None:
        found = await list_webhooks(database, owner)
        if as_json:
            print_json([_webhook_view(webhook) for webhook in found])
        elif found:
            rows = [
                [w.id, f"{w.created_at:%Y-%m-%d %H:%M}", w.owner, w.shown_url, ",".join(w.event_types)] for w in found
            ]
            print_table([["WEBHOOK", "ADDED", "OWNER", "URL", "EVENTS"], *rows])
        else:
            note("There are no such webhooks.")

    with_database(show)


@app.command()
def remove(id: str) -> None:
    """Remove a webhook and its deliveries, pending ones included."""
    if not (id.isprintable() and with_database(lambda database: remove_webhook(database, id))):
        raise _no_webhook(id)
    print(f"Removed webhook {id}.", flush=True)


def _delivery_view(row: asyncpg.Record) -> Json:
    return {
        "id": row["id"],
        "webhookId": row["webhook_id"],
        "owner": row["owner"],
        "conversationId": row["conversation_id"],
        "event": row["event_type"],
        "createdAt": row["created_at"],
        "status": row["status"],
        "attempts": row["attempts"],
        "lastResult": row["last_result"],
        "nextAt": row["next_at"],
        "finishedAt": row["finished_at"],
        "body": json.loads(row["body"]),
    }


def _delivery_line(row: asyncpg.Record) -> list[object]:
    what = [row["id"], row["webhook_id"], f"{row['created_at']:%Y-%m-%d %H:%M}", row["event_type"]]
    next_at = f"{row['next_at']:%H:%M:%S}Z" if row["next_at"] else ""
    return [*what, row["status"], row["attempts"], next_at, row["last_result"] or ""]


async def _show_deliveries(database: Database, which: DeliveryFilter, limit: int, as_json: bool) -> None:
    rows = await find_deliveries(database, which, limit + 1)
    if as_json:
        print_json([_delivery_view(row) for row in rows[:limit]])
    elif rows:
        head = ["DELIVERY", "WEBHOOK", "CREATED", "EVENT", "STATUS", "TRIES", "NEXT", "LAST RESULT"]
        print_table([head, *map(_delivery_line, rows[:limit])])
    else:
        note("There are no such deliveries.")
    if len(rows) > limit:
        note_more_than(limit)


async def _retry(database: Database, which: DeliveryFilter, as_json: bool) -> None:
    count = await retry_deliveries(database, which)
    if which.id and not count:
        raise NotFound("delivery.not_found", "There is no such delivery. `turnlog webhooks deliveries` has the ids.")
    if as_json:
        print_json({"retried": count})
    else:
        print(f"Queued {count:,} {'delivery' if count == 1 else 'deliveries'} again.")


@app.command()
def deliveries(
    webhook: Annotated[str | None, typer.Argument(help="A webhook's id. Default: all.")] = None,
    owner: Owner = None,
    status: Annotated[list[str] | None, typer.Option(metavar="S", help=f"Any of {', '.join(STATUSES)}.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Only this conversation's.")] = None,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Only this delivery.")] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Send all that match now. Delivered ones need --status or --id.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="How many to list. Default: 100.")] = None,
    as_json: AsJson = False,
) -> None:
    """List deliveries, newest first, or send them again."""
    if retry and limit:
        raise Invalid("option.invalid", "--retry takes all the deliveries that match. Leave out --limit.")
    check_owner(owner)
    by_default = ("pending", "failed") if retry and id is None else STATUSES
    conversation, id = (None if typed is None else typed_id(typed) for typed in (conversation, id))
    which = DeliveryFilter(chosen_names(status or by_default, STATUSES, "status"), webhook, owner, conversation, id)

    async def act(database: Database) -> None:
        if webhook is not None and webhook not in {each.id for each in await list_webhooks(database)}:
            raise _no_webhook(webhook)
        await (_retry(database, which, as_json) if retry else _show_deliveries(database, which, limit or 100, as_json))

    with_database(act)
