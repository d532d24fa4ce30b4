"""A workflow needs an input that nobody gave."""

import pytest

from turnlog.client import TurnFailed
from turnlog.domain.errors import Invalid
from turnlog.workflow.missing_values import Inputs
from turnlog.workflow.templates import holds, items_of, render

NAMES = {"inputs": Inputs(given={"a": 1})}
ADVICE = """The input 'tone' was not given. Send "inputs": {"tone": ...} with the message"""


def test_the_turn_names_the_input_and_works_once_it_is_given(harness_for):
    flow = "{agents: {a: {instructions: 'Be {{ inputs.tone }}.'}}, steps: [a]}"
    chat = harness_for(flow, replies={"a": ["Done"]}).create()
    with pytest.raises(TurnFailed) as failed:
        chat.send("Go")

    assert ADVICE in failed.value.error
    assert chat.send("Go", inputs={"tone": "brief"}).success


@pytest.mark.parametrize(
    ("use", "source"),
    [
        (render, "{{ inputs['tone'] }}"),
        (render, "{{ inputs.tone.name }}"),
        (render, "{{ inputs.tone | upper }}"),
        (render, "{{ inputs.tone | tojson }}"),
        (render, "{{ inputs.tone | round }}"),
        (render, "{{ [inputs.tone] }}"),
        (render, "{{ 'a' ~ inputs.tone }}"),
        (render, "{% for each in inputs.tone %}{% endfor %}"),
        (holds, "inputs.tone"),
        (holds, "inputs.tone > 3"),
        (holds, "inputs.tone in ['a']"),
        (holds, "inputs.tone in 'text'"),
        (holds, "inputs.tone not in []"),
        (holds, "'text'.startswith(inputs.tone)"),
        (render, "{{ '{:9}'.format(inputs.tone) }}"),
        (items_of, "inputs.tone"),
    ],
)
def test_however_it_is_used(use, source):
    with pytest.raises(Invalid) as failed:
        use(source, NAMES)
    assert ADVICE in failed.value.error


def test_a_template_may_do_without_it():
    source = "{{ inputs.tone | default('a') }} {{ inputs.get('tone', 'b') }} {{ inputs.tone is defined }} {{ inputs }}"
    assert render(source, NAMES) == 'a b False {"given":{"a":1}}'


def test_a_missing_field_is_named_too():
    with pytest.raises(Invalid, match="the object has no field 'b'"):
        render("{{ inputs.given.b }}", NAMES)


@pytest.mark.parametrize(
    ("use", "source"), [(render, "{{ inputs.items }}"), (holds, "inputs.items"), (items_of, "inputs['items']")]
)
def test_one_with_the_name_of_a_method_is_missing_too(use, source):
    with pytest.raises(Invalid, match="The input 'items' was not given"):
        use(source, NAMES)


def test_such_a_name_gives_way_to_a_default_and_can_still_be_called():
    assert render("{{ inputs.keys | default('none') }} {{ inputs.keys() | list }}", NAMES) == 'none ["given"]'
