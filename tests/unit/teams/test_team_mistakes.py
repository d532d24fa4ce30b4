"""What `turnlog check` says of a team: the line, the cause and the remedy."""

import pytest

from tests.support.harnesses import write_files
from turnlog.workflow.loading.catalog import read_workflows

WORKFLOW = """\
agents:
  planner:
    instructions: Plan.
    output:
      type: object
      properties:
        title: {type: string}
        topics: {type: array, items: {type: object, properties: {name: {type: string}}}}
  scout:
    instructions: Find {{ topic.name }}.
    output: {type: array, items: {type: object, properties: {url: {type: string}}}}
  critic:
    instructions: Judge {{ scout[0].url }}.
    output: {type: object, properties: {score: {type: integer}}}
  writer:
    instructions: Write for {{ user }} on {{ now.date() }}.
    tools: ["tools:look"]
    delegates: [checker]
    handoffs: [lawyer]
    asks: true
  checker: {instructions: Check.}
  lawyer: {instructions: Object.}
steps:
  - planner
  - each: planner.topics
    as: topic
    concurrency: 5
    do: [scout, critic, {if: critic.score > 1, then: checker}]
  - {ask: "Go on?", as: reply}
  - writer
result: "{{ writer }} {{ critic[0].score }} {{ scout[0][0].url }}"
"""
EACH = "each: planner.topics"


@pytest.fixture
def mistakes_with(tmp_path):
    def mistakes_with(*changes):
        text = WORKFLOW
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        write_files(tmp_path, {"flow.yaml": text, "tools.py": "def look(): ...\ndef ask_user(): ...\n"})
        return [(mistake.line, mistake.text) for mistake in sorted(set(read_workflows(tmp_path / "flow.yaml")[1]))]

    return mistakes_with


@pytest.mark.parametrize(
    ("old", "new", "line", "cause", "remedy"),
    [
        (EACH, "each: planner.topic", 25, "no field 'topic'", "Did you mean 'topics'?"),
        (EACH, "each: planner", 25, "is an object", "Name its field"),
        (EACH, "each: planner.title", 25, "is text", "an agent's `output`"),
        (EACH, "each: message", 25, "is text", "an agent's `output`"),
        (EACH, "each: 3", 25, "needs a list", "range(3)"),
        (EACH, 'each: "{{ planner.topics }}"', 25, "`each` is a list or an expression", "Remove the {{ }}"),
        (EACH, "each: planner.topics |", 25, "broken", "Write it"),
        (EACH, "each: topic.parts", 25, "item 'topic' outside", "Move it inside"),
        ("concurrency: 5", "concurrency: 0", 27, "cannot be 0", "greater than or equal to 1"),
        ("  - writer\n", "  - {each: [1]}\n", 30, "has no `do`", "Add the steps"),
        ("  - writer\n", "  - {each: [1], as: planner, do: writer}\n", 30, "already means", "another name"),
        ("topic.name", "topic.nam", 10, "no field 'nam'", "Did you mean 'name'?"),
        ("  - writer\n", "  - scout\n", 30, "'scout' uses the item 'topic' outside", "Move it inside"),
        ("Check.", '"{{ topic }}"', 30, "'checker' uses the item 'topic' outside", "Move it inside"),
        ("Object.", '"{{ topic }}"', 30, "'lawyer' uses the item 'topic' outside", "Move it inside"),
        ("Go on?", "{{ topic }}?", 29, "item 'topic' outside", "Move it inside"),
        ("{{ writer }}", "{{ topic }}", 31, "item 'topic' outside", "Move it inside"),
        ("  - writer\n", "  - {if: critic.score, then: writer}\n", 30, "that is a list", "`critic[0].score`"),
        ("critic[0].score", "critic[0].scor", 31, "no field 'scor'", "Did you mean 'score'?"),
        ("[checker]", "[cheker]", 18, "no agent 'cheker'", "Did you mean 'checker'?"),
        ("[checker]", "[checker, checker]", 18, "offered as the tool 'checker'", "Remove or rename one"),
        ("[lawyer]", "[writer]", 19, "to itself", "Remove it"),
        ("handoffs:", "handoff:", 19, "no key 'handoff'", "Did you mean 'handoffs'?"),
        ("Plan.\n", "Plan.\n    handoffs: lawyer\n", 4, "in another form", "the same `output` or `finish`"),
        ("tools:look", "tools:ask_user", 20, "offered as the tool 'ask_user'", "Remove or rename one"),
        ("Go on?", " ", 29, "blank", "Write what the user is asked"),
        ("as: reply", "as: message", 29, "already means", "another name"),
        ("now.date()", "now.date", 16, "is a method", "now.date()"),
        ("now.date()", "now().date()", 16, "not a function", "Remove the brackets"),
        ("now.date()", "now.yer", 16, "no field 'yer'", "Did you mean 'year'?"),
    ],
)
def test_a_mistake_has_its_line_and_remedy(mistakes_with, old, new, line, cause, remedy):
    [(found_line, text)] = mistakes_with((old, new))
    assert (found_line, cause in text, remedy in text) == (line, True, True), text


@pytest.mark.parametrize(
    "steps",
    [
        "do: [{if: '{{ topic.name }}', then: scout}]",
        "do: [{parallel: [scout, {if: '{{ topic.name }}', then: checker}]}]",
        "do: [scout]\n  - parallel: [lawyer, {if: '{{ planner.title }}', then: checker}]",
    ],
)
def test_braces_in_a_condition_are_a_mistake_in_a_branch_too(mistakes_with, steps):
    found = mistakes_with(
        ("do: [scout, critic, {if: critic.score > 1, then: checker}]", steps),
        ("  - writer\n", "  - {each: planner.topics, as: topic, do: critic}\n  - writer\n"),
    )
    assert ["Remove the {{ }}" in text for _, text in found] == [True], found


@pytest.mark.parametrize(
    "changes",
    [
        [],
        [(EACH, "each: planner.topics | selectattr('name')")],
        [(EACH, "each: [{name: tea}, {name: jam}]")],
        [("  - writer\n", "  - {each: checker, do: writer}\n")],
        [("  - writer\n", "  - critic\n  - {if: critic.score, then: writer}\n")],
        [("as: topic", "as: user"), ("topic.name", "user.name")],
        [("as: reply", "as: topic"), ("Object.", '"{{ topic }}"')],
        [("Object.", '"{% for topic in planner.topics %}{{ topic }}{% endfor %}"')],
    ],
)
def test_what_works_is_no_mistake(mistakes_with, changes):
    assert mistakes_with(*changes) == []


def test_a_condition_cannot_see_an_agent_that_only_works_for_others(mistakes_with):
    [(_, text)] = mistakes_with(("  - writer\n", "  - writer\n  - {if: lawyer, then: {approval: Sure?}}\n"))
    assert text.startswith("'lawyer' is in no route's `steps`, so it is always empty here.")


def test_a_template_cannot_see_an_agent_that_only_works_for_others(mistakes_with):
    fields = ("Object.", "Object., output: {type: object, properties: {reply: {type: string}}}, keep: 1")
    text = "lawyer runs only by hand-off, so its answer is in `writer`. Write writer.reply."
    assert mistakes_with(fields, ("{{ writer }}", "{{ lawyer.reply }}")) == [(31, text)]
    assert mistakes_with(fields, ("Go on?", "{{ lawyer.reply }}")) == [(29, text)]
    assert mistakes_with(fields, ("{{ writer }}", "{{ writer.reply }} {{ kept.lawyer }}")) == []
    assert mistakes_with(("{{ writer }}", "{% for lawyer in [1] %}{{ lawyer }}{% endfor %}")) == []

    [(_, text)] = mistakes_with(("{{ writer }}", "{{ checker }}"), (", {if: critic.score > 1, then: checker}", ""))
    assert text.startswith("checker is in no route's `steps`")
