"""The web app's files. They are many, so the page names them by an edition, which a browser may keep for good."""

import hashlib
from functools import lru_cache
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "web"


@lru_cache(maxsize=1)
def _digest(changed_at: tuple[tuple[Path, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _ in changed_at:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@lru_cache(maxsize=1)
def edition() -> str:
    """It follows from what the files hold, so gateways agree on it."""
    files = sorted(path for path in FOLDER.rglob("*.*") if path.suffix in (".js", ".css", ".svg"))
    return _digest(tuple((path, path.stat().st_mtime_ns) for path in files))


def app_page_html() -> str:
    """Modules and stylesheets name each other by relative paths, so they stay in the edition."""
    edition.cache_clear()  # An edited file shows at the next reload.
    return (FOLDER / "index.html").read_text(encoding="utf-8").replace('"/static/', f'"/static/edition/{edition()}/')
