"""POST /api/markdown and /api/diff."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import ok
from tests.support.doc_examples import example
from turnlog.domain.errors import TooLarge
from turnlog_gateway.api.text import routes as routes
from turnlog_gateway.api.text.diff import compare
from turnlog_gateway.api.text.markdown import to_html


def test_the_documented_examples_give_the_documented_answers(stack, tmp_path):
    calls, answers = (example("web-app.md", "Rendering and comparing text", kind) for kind in ("sh", "json"))
    printed = calls.run(tmp_path, TURNLOG_URL=stack.gateway.url, TURNLOG_API_KEY=stack.key)
    assert printed == answers.code.replace("\n", "")


async def test_work_that_outlasts_the_deadline_is_refused_and_the_next_is_served(monkeypatch):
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


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("| a |\n|--:|\n| 1<br>2 |", '<td align="right">1<br>2</td>'),
        ("<div>\n**bold**\n</div>", "<strong>bold</strong>"),
        ("List<String>", "List&lt;String&gt;"),
        ("3. third", '<ol start="3">'),
        ("[a](https://example.com)", 'href="https://example.com" target="_blank" rel="noopener noreferrer nofollow"'),
    ],
)
def test_markdown_as_models_write_it(text, html):
    assert html in to_html(text)


@pytest.mark.parametrize("url", ["JaVaScRiPt:x", "&#106;avascript:x", "data:image/png;base64,AA", "/api", "//host"])
def test_only_web_and_mail_links_are_links(url):
    assert "href" not in to_html(f"[a]({url}) ![b]({url})")


def test_a_short_text_cannot_become_a_huge_page():
    text = f"[a]: https://example.com/{'x' * 20_000}\n\n" + "[a] " * 1000
    assert len(to_html(text)) < 2 * len(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(*[st.text("ab |\r\n\t€")] * 2)
def test_a_diff_holds_both_texts_whole(before, after):
    spans = compare(before, after)
    assert "".join(text for kind, text in spans if kind != "added") == before
    assert "".join(text for kind, text in spans if kind != "removed") == after
