"""The web app's files. They are many, so the page names them by an edition, which a browser may keep for good."""

import hashlib
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "web"


@cache
def edition() -> str:
    """It follows from what the files hold, so gateways agree on it."""
    digest = hashlib.sha256()
    for path in sorted(FOLDER.rglob("*")):
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def app_page_html() -> str:
    """Modules and stylesheets name each other by relative paths, so they stay in the edition."""
    page = (FOLDER / "index.html").read_text(encoding="utf-8")
    return page.replace('"/static/', f'"/static/edition/{edition()}/')
