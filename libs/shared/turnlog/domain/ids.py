"""Conversations, turns, approvals and threads are named by UUIDs in their usual lower-case spelling."""

import json
import re
import uuid

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def derived_id(*parts: str | None) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))
