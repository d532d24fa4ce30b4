"""Markdown as HTML, and the difference between two texts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnlog.text_diff import compare
from turnlog_gateway.api.text.markdown import to_html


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


@pytest.mark.parametrize("paragraphs", [12, 300])
def test_an_added_paragraph_leaves_only_the_changed_words_of_the_others_struck_out(paragraphs):
    def text(price):
        days = range(paragraphs)
        return [
            f"On day {day} walk to sight{day} and view{day}, then eat at inn{day} for {price} euros." for day in days
        ]

    added = "Bring an umbrella."
    spans = compare("\n\n".join(text(20)), "\n\n".join([added, *text(30)]))

    assert [text for kind, text in spans if kind == "removed"] == ["20 "] * paragraphs
    assert {text.strip() for kind, text in spans if kind == "added"} == {added, "30"}
