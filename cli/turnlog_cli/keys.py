"""turnlog keys"""

from turnlog.domain.errors import NotFound
from turnlog.store.database import Database
from turnlog.store.keys import create_key, id_in, list_keys, revoke_key
from turnlog_cli.arguments import check_owner, quoted
from turnlog_cli.operating import with_database
from turnlog_cli.output import AsJson, note, one_line, print_json
from turnlog_cli.terminal import command_line

app = command_line("Create, list and revoke API keys.")


@app.command()
def create(owner: str) -> None:
    """Print a new key for OWNER. It is shown only this once."""
    check_owner(owner)
    key_id, key = with_database(lambda database: create_key(database, owner))
    note(f"Created key {key_id} for {owner}.")
    print(key, flush=True)


async def _list(database: Database, as_json: bool) -> None:
    keys = await list_keys(database)
    if as_json:
        return print_json([dict(zip(("id", "owner", "createdAt", "revokedAt"), key, strict=True)) for key in keys])
    for key_id, owner, created_at, revoked_at in keys:
        print(f"{key_id}  {created_at:%Y-%m-%d %H:%M}  {'revoked' if revoked_at else 'active '}  {one_line(owner)}")
    return None


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the keys' ids, dates and owners."""
    with_database(lambda database: _list(database, as_json))


@app.command()
def revoke(id: str) -> None:
    """Revoke a key, given its id or the key itself. Gateways refuse it within seconds."""
    key_id = id_in(id)
    if not (key_id.isprintable() and with_database(lambda database: revoke_key(database, key_id))):
        raise NotFound("key.not_found", f"There is no key {quoted(key_id)}. `turnlog keys list` shows the ids.")
    print(f"Revoked key {key_id}.", flush=True)
