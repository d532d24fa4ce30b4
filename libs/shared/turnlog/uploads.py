"""Bytes that someone has sent, as a file that a model can be given."""

import hashlib
from base64 import b64decode
from contextlib import suppress
from typing import NamedTuple

from turnlog.domain.errors import Invalid, TooLarge
from turnlog.domain.files import IMAGES, MAX_FILE_BYTES, PDF, TEXT, Attachment
from turnlog.domain.ids import derived_id

_NAME_CHARS = 200


class Upload(NamedTuple):
    attachment: Attachment
    data: bytes


def too_large() -> TooLarge:
    return TooLarge("file.too_large", f"A file may have up to {MAX_FILE_BYTES // 2**20} MB.")


def inline_bytes(given: object) -> bytes:
    """From base64, bare or as a data URL. Raises ValueError."""
    if not isinstance(given, str) or "://" in given[:20]:
        raise ValueError("turnlog fetches no URL and knows no provider's file id. Send the file's bytes in base64")
    encoded = given.partition(",")[2] if given.startswith("data:") else given
    try:
        # Unless told to validate, Python skips other characters, and so would store other bytes than were meant.
        return b64decode(encoded.encode().translate(None, b" \t\r\n"), validate=True)
    except ValueError:
        raise ValueError("the file is not in standard base64") from None


def _plain_name(name: str) -> str:
    last = name.replace("\\", "/").rpartition("/")[2]
    return "".join(filter(str.isprintable, last)).strip()[-_NAME_CHARS:] or "file"


def _typed(name: str, data: bytes) -> tuple[str, bytes]:
    """Its type, and the bytes to keep. Neither its name nor its sender's label counts."""
    # Text comes first, since a sentence may begin as a signature does. Only a PDF can be all text.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data and not data.startswith(b"%PDF-"):
            return TEXT, data.decode("utf-8-sig").replace("\r\n", "\n").encode()
    import puremagic  # Its tables take 1.4 MB.

    is_other_riff = data.startswith(b"RIFF") and data[8:12] != b"WEBP"  # puremagic offers WebP for WAV and AVI too.
    with suppress(puremagic.PureError):
        for match in puremagic.magic_string(data):
            if match.mime_type in (*IMAGES, PDF) and not is_other_riff:
                return match.mime_type, data
    raise Invalid("file.unsupported", f"{name!r} is not a PNG, JPEG, GIF or WebP image, a PDF, or text in UTF-8.")


def checked_upload(owner: str, user: str | None, name: str, data: bytes) -> Upload:
    """The same file from the same sender has the same id, so it is stored once however often it is sent."""
    name = _plain_name(name)
    if len(data) > MAX_FILE_BYTES:
        raise too_large()
    media_type, data = _typed(name, data) if data else (TEXT, data)
    if not data:
        raise Invalid("file.empty", f"{name!r} is empty.")
    file_id = derived_id("file", owner, user, name, hashlib.sha256(data).hexdigest())
    return Upload(Attachment(file_id, name, media_type, len(data)), data)
