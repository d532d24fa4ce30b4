"""Tool names that every provider accepts."""

import hashlib
import re


def names_for(use: str, name: str) -> list[str]:
    """The names that a tool may be offered under, best first.

    They depend on no other tool, so any worker can map a name back to the server's own.
    """
    digest = hashlib.sha256(f"{use}\n{name}".encode(errors="replace")).hexdigest()[:6]
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    unique = f"{'' if re.match('[A-Za-z_]', readable) else '_'}{readable[:56]}_{digest}"
    return [name, unique] if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) else [unique]
