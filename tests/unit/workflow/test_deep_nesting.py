"""What nests too deeply, or cannot be compiled, is a mistake with its line."""

import pytest

from turnlog.domain.errors import Invalid
from turnlog.workflow.templates import names_in, render

DEEP_EXPRESSIONS = {
    "brackets": "(" * 500 + "1" + ")" * 500,
    "lists": "[" * 50 + "]" * 50,
    "not": "not " * 2000 + "1",
    "minus": "- " * 150 + "1",
    "sum": "1" + " + 1" * 2000,
    "fields": "inputs" + ".a" * 500,
    "filters": "message" + " | trim" * 300,
    "choices": "1 if 1 else " * 300 + "1",
}
DEEP_TAGS = {
    "if": "{% if 1 %}" * 120 + "{% endif %}" * 120,
    "many ifs": "{% if 1 %}" * 1000 + "{% endif %}" * 1000,
    "for": "{% for a in [1] %}" * 25 + "{% endfor %}" * 25,
}
TEMPLATES = {name: f"{{{{ {expression} }}}}" for name, expression in DEEP_EXPRESSIONS.items()} | DEEP_TAGS


def with_template(template):
    return f"steps: [a]\nagents:\n  a:\n    instructions: |\n      Help.\n      {template}\n"


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_deep_template(read, name):
    [(line, text)] = read(with_template(TEMPLATES[name]))[1]
    assert line == 6 and "nests too deeply" in text


@pytest.mark.parametrize("name", DEEP_EXPRESSIONS)
def test_a_deep_condition(read, name):
    steps = f"steps:\n  - if: '{DEEP_EXPRESSIONS[name]}'\n    then: a\n  - a"
    [(line, text)] = read("agents: {a: {instructions: Help.}}\n" + steps)[1]
    assert line == 3 and "nests too deeply" in text


@pytest.mark.parametrize(
    "template",
    ["{{ " + "9" * 5000 + " }}", "{{ dict(a=1, a=2) }}", "{% if 1 %}" + "{% elif 1 %}" * 4000 + "{% endif %}"],
    ids=["digits", "argument", "elif"],
)
def test_what_only_python_refuses(read, template):
    assert len(read(with_template(template))[1]) == 1


@pytest.mark.parametrize(
    "template",
    ["{{ " + "(" * 20 + "1" + ")" * 20 + " }}", "{{ 1" + " + 1" * 75 + " }}", "(" * 500 + "{{ '" + "(" * 500 + "' }}"],
    ids=["brackets", "sum", "text"],
)
def test_what_is_accepted_also_renders(read, template):
    assert read(with_template(template))[1] == []
    assert render(template, {})


def test_checking_works_out_no_constants(read):
    assert read(with_template("{{ 9 ** (9 ** 12) }}{% set a = 'x' | center(99999999999) %}"))[1] == []


def test_a_deep_template_that_was_stored_earlier_fails_its_turn():
    with pytest.raises(Invalid, match="nests too deeply"):
        names_in(TEMPLATES["brackets"])


@pytest.mark.parametrize("depth", [70, 600])
def test_a_deep_output_schema(read, depth):
    schema = "{items: " * depth + "{}" + "}" * depth
    [(line, text)] = read(f"steps: [a]\nagents:\n  a:\n    instructions: Help.\n    output: {schema}")[1]
    assert line == 5 and "nests too deeply" in text
