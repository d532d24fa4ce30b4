"""A template's work and output are bounded, whatever the caller gives it."""

import tracemalloc

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from turnlog.client import TurnFailed
from turnlog.domain.errors import Invalid
from turnlog.testing import call
from turnlog.workflow.template_budget import MAX_CHARS
from turnlog.workflow.templates import holds, render

NAMES = {
    "n": 200_000_000,
    "text": "word\t \n" * 70_000,
    "word": "a" * 500_000,
    "numbers": list(range(20_000)),
    "rows": [{"name": f"Item {number}", "price": number, "tags": ["a", "b"]} for number in range(5000)],
}
TOO_LARGE = [
    "'x' * n",
    "n * 'x'",
    "[1] * n",
    "[text] * 1000",
    "'x' * 200000000",
    "9 ** n",
    "9 ** (9 ** 9)",
    "'%200000000s' % 1",
    "'%*s' % (n, 1)",
    "'%.*f' % (n, 1)",
    "('%(a)s' * 999) % {'a': text}",
    "'%*s' | format(n, 1)",
    "'{:200000000}'.format(1)",
    "'{:{}}'.format(1, n)",
    "('{0}' * 999).format(text)",
    "'{a:{n}}'.format_map({'a': 1, 'n': n})",
    "'x' | center(n)",
    "'x' | center(width=n)",
    "'x' | center(200000000)",
    "['x'] | map('center', n) | list",
    "'x'.ljust(n)",
    "'x'.rjust(n)",
    "'x'.zfill(n)",
    "'x'['center'](n)",
    "('x' | attr('center'))(n)",
    "text.expandtabs(9999)",
    "text | indent(9999)",
    "text | indent(word)",
    "'x'.encode().ljust(n)",
    "n.to_bytes(n, 'big')",
    "[1] | batch(n, 0) | list",
    "[1] | slice(n) | list",
    "1 | round(-n)",
    "1.5 | round(n, 'ceil')",
    "lipsum(n)",
    "numbers | join(text)",
    "text.join(numbers | map('string'))",
    "text | replace('o', text)",
    "text.replace('', text)",
    "word.translate({97: text})",
    "word | wordwrap(1)",
    "text[:9999] | wordwrap(1, wrapstring=text)",
    "numbers | tojson(indent=9999)",
    "1 | tojson(n)",
    "{}.fromkeys(numbers, text)",
    "[namespace(a=text)] * 200",
    "word | urlize",
    "word.strip(text)",
    "rows | map(attribute='absent', default=text) | list",
    "numbers | batch(1) | sum(start=numbers)",
    "'%200000000s' is divisibleby 1",
    "word | int(base=16) // 3",
]
TOO_LONG = [
    "{% for a in numbers %}{% for b in numbers %}{% endfor %}{% endfor %}",
    "{% for a in numbers %}{% for b in numbers if false %}{% endfor %}{% endfor %}",
    "{% for a in numbers %}{{ text }}{% endfor %}",
    "{% set all %}{% for a in numbers %}{{ text }}{% endfor %}{% endset %}",
    "{% set all %}{% for a in numbers %}" + "x" * 9999 + "{% endfor %}{% endset %}",
    "{% macro m(k) %}{% if k %}{{ m(k - 1) }}{{ m(k - 1) }}{% endif %}{% endmacro %}{{ m(50) }}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "{% for a in [1] recursive %}{{ loop([1, 2]) }}{% endfor %}",
    *(
        f"{{% set ns = namespace(v={start}) %}}"
        f"{{% for a in numbers %}}{{% set ns.v = {step} %}}{{% endfor %}}{{{{ ns.v }}}}"
        for start, step in [
            *[("'x'", "ns.v ~ ns.v"), ("'x'", "ns.v + ns.v"), ("[1]", "ns.v + ns.v"), ("3", "ns.v * ns.v")],
            *[("1", "[ns.v, ns.v]"), ("1", "(ns.v, ns.v)"), ("1", "text[1:]"), ("1", "text | upper")],
            *[("1", "'z' in text"), ("1", "-1 not in numbers"), ("1", "rows == rows"), ("1", "numbers | sort")],
            *[("1", "text.count('z')"), ("1", "text is lower"), ("1", "0 < 1 in numbers")],
            *[("1", "rows | sum(attribute='price')"), ("1", "rows | select | list"), ("1", "word | list")],
        ]
    ),
]
LIMIT = r"more than [\d,]+ (characters|steps|deep)"


@pytest.mark.parametrize("expression", TOO_LARGE)
def test_a_value_that_would_be_too_large_is_never_built(expression):
    tracemalloc.start()
    try:
        with pytest.raises(Invalid, match=LIMIT):
            render(f"{{{{ {expression} }}}}", NAMES)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * MAX_CHARS


@pytest.mark.parametrize("template", TOO_LONG, ids=lambda template: template[-70:])
def test_work_that_adds_up_is_stopped(template):
    with pytest.raises(Invalid, match=LIMIT):
        render(template, NAMES)


@pytest.mark.parametrize(
    "template",
    [
        "{{ plan }}",
        "{{ 'Plan: ' ~ plan | trim }}{{ plan[:100] }}{{ plan | length }}{{ 'Rome' in plan }}",
        "{{ plan | replace('Rome', 'Oslo') | truncate(500) }}",
        "{{ text | indent(2) }}{{ text | wordcount }}{{ text[:50000] | wordwrap(60) | title }}",
        "{% for r in rows %}{{ loop.index }}/{{ rows | length }} {{ r.name | upper }} {{ r.price * 2 }}{% endfor %}",
        "{% for r in rows if r.price > 9 %}{{ '%.2f' % r.price }} {{ r.tags | join(', ') }}{% endfor %}",
        "{{ rows | selectattr('price', 'gt', 9) | sort(attribute='name') | map(attribute='name') | join(', ') }}",
        "{{ rows | tojson(indent=2) }}{{ rows | sum(attribute='price') }}",
        "{% set ns = namespace(seen=[]) %}{% for r in rows[:2000] if r.name not in ns.seen %}"
        "{% set ns.seen = ns.seen + [r.name] %}{% endfor %}{{ ns.seen | length }}",
        "{% macro m(k) %}{{ k }}{{ m(k - 1) if k }}{% endmacro %}{{ m(64) }}",
        "{% macro m() %}[{{ caller() }}]{% endmacro %}{% call m() %}!{% endcall %}",
        "{% for a, b in [(1, 2), (3, 4)] %}{{ loop.cycle('x', 'y') }}{{ loop.changed(a) }}{{ 0 < a < b }}{% endfor %}",
        "{{ '{:>8,.2f} {a!r}'.format(1234.5, a='b') }}{{ '%s of %d' | format('x', n) }}{{ 1 ** n }}{{ 2 ** -1 }}",
        "{% filter upper %}{{ '-'.join(['a', 'b'] | reverse) }}{% endfilter %}{{ dict(a=1).get('a') is odd }}",
        "{{ '%(budget)s EUR' | format(budget=900) }}{{ '%d%% 50000000 people' % 3 }}",
        "{% set few = rows[:200] %}{% for r in few %}{{ r.price / few | sum(attribute='price') }}{% endfor %}",
        "{% set few = rows[:200] %}{% for r in few %}{{ few | selectattr('name', 'eq', r.name) | list | length }}"
        "{% endfor %}",
        "{% for row in range(5) | batch(2, 0) %}{{ row | join }}{% else %}none{% endfor %}{{ 'a' | center(width=5) }}",
    ],
)
def test_what_users_bring_renders_as_it_would_without_limits(template):
    names = NAMES | {"plan": "A day in Rome. " * 400_000}
    same = render(template, names) == ImmutableSandboxedEnvironment().from_string(template).render(names)
    assert same


def test_the_largest_inputs_can_be_printed():
    assert len(render("{{ inputs }}", {"inputs": {"a": [0] * 2**19}})) > 2**20


def test_the_limit_on_output_is_exact_and_each_rendering_starts_afresh():
    for _ in range(5):
        assert len(render("{{ 'x' * n }}!", {"n": MAX_CHARS - 1})) == MAX_CHARS
        with pytest.raises(Invalid, match="10,000,000 characters"):
            render("{{ 'x' * n }}!", {"n": MAX_CHARS})


def test_a_condition_has_the_same_limits():
    with pytest.raises(Invalid, match=LIMIT):
        holds("'x' * n", NAMES)


def test_an_error_does_not_quote_a_whole_input():
    with pytest.raises(Invalid) as raised:
        render("{{ {}[word] }}", NAMES)
    assert len(raised.value.error) < 1000


def test_text_in_place_of_a_number_fails_only_that_turn(harness_for):
    workflow = """
        agents: {clerk: {instructions: "The total is {{ inputs.nights * inputs.rate }}."}}
        steps: [clerk]
    """
    harness = harness_for(workflow, replies={"clerk": ["Booked."]})
    chat = harness.create()
    with pytest.raises(TurnFailed) as failed:
        chat.send("Book", inputs={"nights": "x", "rate": 200_000_000})
    assert failed.value.code == "workflow.template_error"
    assert harness.requests == []
    assert chat.send("Book", inputs={"nights": 2, "rate": 90}).plan == "Booked."


def test_an_approval_condition_that_hits_a_limit_asks_for_approval(harness_for):
    workflow = """
        agents:
          clerk: {instructions: Pay., tools: [{use: "tools:pay", approval: {if: "arguments.a * arguments.b == 1"}}]}
        steps: [clerk]
    """
    harness = harness_for(workflow, "def pay(a: str, b: int): ...", replies={"clerk": [call("pay", a="x", b=10**8)]})
    assert harness.create().send("Go").status == "waiting"
