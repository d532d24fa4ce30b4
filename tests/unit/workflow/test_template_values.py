"""No address in memory gets into a prompt, which could then not be rebuilt."""

import pytest

from turnlog.domain.errors import Invalid
from turnlog.workflow.templates import holds, render

NAMES = {"names": ["a", "b"], "ages": {"a": 1}, "text": "hi"}


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ("names | map('upper')", '["A","B"]'),
        ("names | reverse", '["b","a"]'),
        ("ages | items", '[["a",1]]'),
        ("'Names: ' ~ names | unique", "Names: ['a', 'b']"),
        ("names | select | length", "2"),
    ],
)
def test_a_filter_gives_a_list(expression, printed):
    assert render("{{ " + expression + " }}", NAMES) == printed


def test_a_selection_of_nothing_is_false():
    assert not holds("names | select('eq', 'c')", NAMES)


def test_a_method_is_not_printed():
    with pytest.raises(Invalid, match=r"`title` is a method here, not a field. To call it, write title\(\)"):
        render("{{ text.title }}", NAMES)


@pytest.mark.parametrize("template", ["{{ text.format }}", "{% for name in names %}{{ loop.cycle }}{% endfor %}"])
def test_nor_is_one_that_is_written_in_python(template):
    with pytest.raises(Invalid, match="is a method here"):
        render(template, NAMES)
