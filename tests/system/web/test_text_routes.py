"""POST /api/markdown and /api/diff."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import ok
from tests.support.doc_examples import example
from turnlog.domain.errors import TooLarge
from turnlog_gateway.api.text import routes as routes


def test_the_documented_examples_give_the_documented_answers(stack, tmp_path):
    calls, answers = (example("web-app.md", "Rendering and comparing text", kind) for kind in ("sh", "json"))
    printed = calls.run(tmp_path, TURNLOG_URL=stack.gateway.url, TURNLOG_API_KEY=stack.key)
    assert printed == answers.code.replace("\n", "")


def test_work_that_outlasts_the_deadline_is_refused_and_the_next_is_served(monkeypatch):
    with ThreadPoolExecutor(1) as other_thread:  # Playwright has this thread's event loop.
        other_thread.submit(asyncio.run, outlast_the_deadline(monkeypatch)).result()


async def outlast_the_deadline(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TooLarge) as refusal:
        await routes.render_markdown(routes.MarkdownTexts(texts=[]))  # Starts the child process.
        patch.setattr(routes, "DEADLINE_SECONDS", 0.01)
        await routes.render_markdown(routes.MarkdownTexts(texts=["[" * routes.MAX_CHARS]))

    assert refusal.value.code == "text.too_complex"
    assert (await routes.render_markdown(routes.MarkdownTexts(texts=["a", ""]))).html == ["<p>a</p>\n", ""]


@pytest.mark.parametrize(
    ("path", "body"),
    [("/api/markdown", {"texts": ["a" * 125_001] * 2}), ("/api/diff", {"before": "", "after": "a" * 250_001})],
)
def test_a_key_is_needed_and_the_size_is_bounded(api, path, body):
    assert api.post(path, json={}, headers={"X-Api-Key": ""}).status_code == 401
    assert ok(api.post(path, json=body), 413)["code"] == "text.too_large"
