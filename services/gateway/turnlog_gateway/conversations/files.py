"""Storing and reading a requester's files."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from turnlog.domain.errors import Overloaded, TooLarge
from turnlog.domain.files import Attachment
from turnlog.requests import FileReference
from turnlog.store.files import claim_files, file_pieces, find_file, save_file, unused_bytes
from turnlog.uploads import checked_upload
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.requester import Requester

_MOST_UNUSED_BYTES = 200 * 2**20
"""Of an end user, who could otherwise fill the database without ever sending a message."""
_MOST_IN_A_REQUEST = 200
"""A history of inline files could otherwise have tens of thousands, each a write to the database."""


class Files:
    def __init__(self, backend: Backend, requester: Requester) -> None:
        self._database, self._scope = backend.database, requester.scope
        self._uploads = 0

    async def upload(self, name: str, data: bytes) -> Attachment:
        scope = self._scope
        self._uploads += 1
        if self._uploads > _MOST_IN_A_REQUEST:
            raise TooLarge("request.too_large", f"A request may have {_MOST_IN_A_REQUEST} files in all.")
        upload = await asyncio.to_thread(checked_upload, scope.owner, scope.user, name, data)
        if scope.user_view and await unused_bytes(self._database, scope) >= _MOST_UNUSED_BYTES:
            error = f"You have {_MOST_UNUSED_BYTES // 2**20} MB of uploads that no message uses. They expire in a day."
            raise Overloaded("limit.unused_files", error)
        await save_file(self._database, scope, upload)
        return upload.attachment

    async def read(self, file_id: str) -> tuple[Attachment, AsyncIterator[bytes]]:
        file = await find_file(self._database, self._scope, file_id)
        return file, file_pieces(self._database, file)

    async def attachments(self, references: Sequence[FileReference]) -> list[Attachment]:
        return await claim_files(self._database, self._scope, [each.file_id for each in references])
