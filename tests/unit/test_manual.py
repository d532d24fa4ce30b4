"""The manual's links, its index, and the examples that are only settings."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.doc_examples import DOCS, example
from turnlog.settings import DatabaseSettings, NatsSettings
from turnlog.testing import Harness, fail

ROOT = DOCS.parent
PAGES = sorted(DOCS.glob("*.md"))
OTHERS = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "examples/README.md")]


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = parsed(page)
    headings = [tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ("".join(part.content for part in heading.children) for heading in headings)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def relative_links(page):
    """The file and the anchor of each link and image."""
    for part in (part for token in parsed(page) for part in token.children or ()):
        if part.type in ("link_open", "image"):
            url = urlsplit(part.attrs.get("href") or part.attrs["src"])
            if not url.scheme:
                yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


@pytest.mark.parametrize("page", PAGES + OTHERS, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_leads_somewhere(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {page.resolve() for page in PAGES if page != index} <= {file for file, _ in relative_links(index)}


def test_the_example_of_settings_has_all_that_is_required(monkeypatch):
    for line in example("settings.md", "Settings", "dotenv").code.splitlines():
        monkeypatch.setenv(*line.split("=", 1))
    assert "@db.example.com" in DatabaseSettings().database_url
    assert "@nats.example.com" in NatsSettings().nats_url


def test_in_the_example_of_an_outage_only_the_writer_waits(tmp_path):
    (file := tmp_path / "report.yaml").write_text(example("providers.md", "Outages", "yaml").code)
    replies = {"garnish": lambda request: fail(), "writer": [*(fail() for _ in range(5)), "The report."]}
    with Harness(file, replies=replies) as harness:
        assert harness.create().send("Go").plan == "The report."
        assert [request.agent for request in harness.requests].count("garnish") == 2
