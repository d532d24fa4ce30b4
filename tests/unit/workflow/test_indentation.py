"""A key of an agent that is indented too far, or not far enough."""

import pytest

START = "steps: [helper]\nagents:\n  helper:\n    instructions: |\n      Help.\n"
INSIDE = "`tools:` is inside the text of `instructions`, so helper has no tools. Indent it as far as `instructions:`."


@pytest.mark.parametrize(
    "rest",
    [
        '      tools: ["tools:pay_fee"]  # a remark',
        "      tools:\n        - tools:pay_fee\n        - tools:verdict",
        '      tools:  # a remark\r\n        - {use: "tools:pay_fee", approval: true}',
        "      tools: [mcp:files]\nmcp: {files: {command: [serve]}}",
    ],
)
def test_tools_inside_the_instructions_are_named(read, rest):
    assert read(START + rest)[1] == [(6, INSIDE)]


@pytest.mark.parametrize(
    "rest",
    [
        "      tools: none",
        "      tools: [garden:spade]",
        "      tools: tools:pay_fee is not for you",
        "      tools: [tools:pay_fee]\n    tools: [tools:pay_fee]",
        "  tools: {instructions: Lend tools.}",
        "  output: {instructions: Write it out.}",
    ],
)
def test_what_only_looks_like_a_slip_loads(read, rest):
    assert read(START + rest)[1] == []


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("entry", ["tools: [tools:pay_fee]", "reads: []", "input: Hi", "output: {type: object}"])
def test_a_key_outside_its_agent_is_named(read, indent, entry):
    [(line, text)] = read(START + indent + entry)[1]
    assert line == 6 and text.startswith(f"`{entry.partition(':')[0]}` belongs to an agent. Indent it under")


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("tools", [" [tools:pay_fee]", "\n      - tools:pay_fee"])
def test_it_is_named_above_the_agents_other_keys_too(read, indent, tools):
    [(line, text)] = read(f"agents:\n  helper:\n{indent}tools:{tools}\n    instructions: Help.\nsteps: [helper]")[1]
    assert line == 3 and text.startswith("`tools` belongs to an agent.")


def test_a_key_that_is_in_its_place_is_not_blamed_for_the_next(read):
    [(line, text)] = read("agents:\n  helper:\n    tools: []\n      instructions: Help.\nsteps: [helper]")[1]
    assert line == 4 and "Check the indentation" in text
