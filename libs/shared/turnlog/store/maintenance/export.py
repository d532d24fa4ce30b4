"""Logs as the lines of an export."""

from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import suppress

import asyncpg
import msgspec
from sqlalchemy import ARRAY, Text, any_, cast, select

from turnlog.domain.codec import Json
from turnlog.domain.events import WithFiles, attachments_in
from turnlog.projections.export_format import FORMAT, Checksums
from turnlog.projections.log_lines import stored_line
from turnlog.store.database import Database
from turnlog.store.event_rows import stored_json
from turnlog.store.files import read_file
from turnlog.store.read import RECORD, record_of
from turnlog.store.scan import event_pages, id_batches
from turnlog.store.tables import definitions, events
from turnlog.store.tool_sets import stored_tool_set

_MAY_HOLD_FILES = {"attachments", "earlier", "history", "turn"}


def _line(row: asyncpg.Record) -> Json:
    try:
        stored = msgspec.json.decode(stored_json(row["data"]))
    except msgspec.DecodeError:  # One row that does not inflate must not stop the export of all the others.
        stored = row["data"].hex()
    return stored_line(row["version"], row["turn_id"], row["at"], stored)


async def read_lines(database: Database, conversation_id: str, after: int, limit: int) -> list[Json]:
    """Events as they are stored, whether or not they can be replayed."""
    query = select(*RECORD).where(events.c.conversation_id == conversation_id, events.c.version > after)
    return [_line(row) for row in await database.fetch(query.order_by(events.c.version).limit(limit))]


class _Writer:
    def __init__(self) -> None:
        self.sealed = Checksums().sealed
        self.conversations = self._events = 0
        self._current: str | None = None
        self._named: set[str] = set()
        self._written: set[str] = set()
        self._tool_sets: dict[str, bool] = {}
        self._files: dict[str, bool] = {}
        """For both, whether each that the logs name has been written."""

    async def close_conversation(self, database: Database) -> list[Json]:
        if self._current is None:
            return []
        lines = [self.sealed("conversation", conversationId=self._current, events=self._events)]
        self._current, self._events, self.conversations = None, 0, self.conversations + 1
        if new := self._named - self._written:
            query = select(definitions).where(definitions.c.version == any_(cast(list(new), ARRAY(Text))))
            lines += [self.sealed("definition", **row) for row in await database.fetch(query.order_by("version"))]
        self._written |= self._named
        self._named.clear()
        return lines

    async def add(self, database: Database, page: list[asyncpg.Record]) -> list[Json]:
        lines = []
        for row in page:
            if row["conversation_id"] != self._current:
                lines += await self.close_conversation(database)
            self._current, self._events, line = row["conversation_id"], self._events + 1, _line(row)
            if line["type"] == "turn.accepted":
                self._named.add(str(line["data"].get("workflowVersion")))
            self._note_files(row, line)
            self._note_tool_set(line["data"].get("reply") or line["data"].get("failure"))
            lines.append(self.sealed("event", conversationId=self._current, **line))
        return lines

    def _note_files(self, row: asyncpg.Record, line: Json) -> None:
        if not _MAY_HOLD_FILES.isdisjoint(line["data"]):
            with suppress(ValueError):  # A bad log is exported too.
                if isinstance(event := record_of(row).event, WithFiles):
                    for attachment in attachments_in(event):
                        self._files.setdefault(attachment.file_id, False)

    def _note_tool_set(self, model_call: object) -> None:
        if isinstance(model_call, dict) and isinstance(digest := model_call.get("toolSet"), str):
            self._tool_sets.setdefault(digest, False)

    async def new_tool_sets(self, database: Database) -> AsyncIterator[Json]:
        for digest in [digest for digest, is_written in self._tool_sets.items() if not is_written]:
            self._tool_sets[digest] = True
            if specs := await stored_tool_set(database, digest):
                yield self.sealed("tools", digest=digest, specs=specs)

    async def new_files(self, database: Database) -> AsyncIterator[Json]:
        for file_id in [file_id for file_id, is_written in self._files.items() if not is_written]:
            self._files[file_id] = True
            if row := await read_file(database, file_id):
                whose, data = {"owner": row["owner"], "user": row["end_user"]}, b64encode(row["data"]).decode()
                yield self.sealed(
                    "file", fileId=file_id, **whose, name=row["name"], mediaType=row["media_type"], data=data
                )


async def export_logs(database: Database, ids: Sequence[str] = ()) -> AsyncGenerator[list[Json]]:
    """Each conversation as it stood at one moment. With no ids, all of them. Use `aclosing`."""
    writer = _Writer()
    yield [writer.sealed("start", format=FORMAT)]
    async for batch in id_batches(database, ids):
        async with database.transaction(snapshot=True) as snapshot:
            async for page in event_pages(snapshot, batch):
                yield await writer.add(snapshot, page)
            yield await writer.close_conversation(snapshot)
            yield [line async for line in writer.new_tool_sets(snapshot)]
            async for line in writer.new_files(snapshot):
                yield [line]
    yield [writer.sealed("end", conversations=writer.conversations)]
