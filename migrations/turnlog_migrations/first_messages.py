"""For migration 0002: the titles and search words that a replay would give, from two events of each log."""

from typing import Any

import msgspec
from sqlalchemy import Connection, Row, text

from turnlog.domain import codec
from turnlog.domain.events import TurnAccepted
from turnlog.domain.titles import opening_of, title_from
from turnlog.projections.search import searchable
from turnlog.store.event_rows import decode_event

_FIRST_TURN_BY = """
    SELECT status, last_version, (
        SELECT coalesce(deflated, convert_to(CAST(data AS text), 'UTF8')) FROM events
        WHERE conversation_id = c.id AND version = first_version
    ) AS event
    FROM turns WHERE conversation_id = c.id ORDER BY {} LIMIT 1
"""
# `naming` is the first turn that completed, or with none the last.
# With EXISTS, Postgres reads all events for each batch.
_READ = text(f"""
    SELECT CAST(c.id AS text), c.title, earliest.event AS first_event, naming.event AS naming_event,
        earliest.last_version IS NOT NULL AND naming.status <> 'completed' AS keeps_first_message,
        0 < (
            SELECT count(*) FROM events WHERE conversation_id = c.id AND turn_id IS NULL
            AND (data ->> 'title' IS NOT NULL OR data ->> 'type' = 'conversation.renamed')
        ) AS title_was_set
    FROM conversations AS c
    LEFT JOIN LATERAL ({_FIRST_TURN_BY.format("first_version")}) AS earliest ON true
    LEFT JOIN LATERAL ({_FIRST_TURN_BY.format("number, first_version DESC")}) AS naming ON true
    WHERE c.id > CAST(CAST(:after AS text) AS uuid) ORDER BY c.id LIMIT 500
""")
# Replay compares snapshots as text, so the field is added exactly as the code writes it.
_WRITE = text("""
    UPDATE conversations
    SET title = new.title, title_words = new.title_words, message_words = new.message_words,
        snapshot = CASE WHEN new.field IS NOT NULL AND json_typeof(snapshot -> 'id') = 'string'
            THEN CAST(left(CAST(snapshot AS text), -1) || new.field || '}' AS json) ELSE snapshot END
    FROM json_to_recordset(CAST(CAST(:rows AS text) AS json))
        AS new(id uuid, title text, title_words text, message_words text, field text)
    WHERE conversations.id = new.id
""")


def _opening(stored: bytes | None) -> str | None:
    try:
        event = decode_event(stored or b"")
    except msgspec.DecodeError:
        return None  # No turn; or a damaged log, which must not hold up the upgrade of the others.
    return opening_of(event) if isinstance(event, TurnAccepted) else None


def _new_values(row: Row[*tuple[Any, ...]]) -> codec.Json:
    first = _opening(row.first_event)
    field = f',"firstMessage":{codec.encode(first).decode()}'
    return {
        "id": row.id,
        "title": row.title or title_from(first),
        "title_words": searchable(row.title) if row.title_was_set else None,
        "message_words": searchable(first, _opening(row.naming_event)),
        "field": field if first and row.keeps_first_message else None,
    }


def fill_from_first_messages(connection: Connection) -> None:
    after = "00000000-0000-0000-0000-000000000000"
    while rows := connection.execute(_READ, {"after": after}).all():
        connection.execute(_WRITE, {"rows": codec.as_text([_new_values(row) for row in rows])})
        after = rows[-1].id
