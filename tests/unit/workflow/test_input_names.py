"""Which inputs a workflow is known to have."""

from turnlog.workflow.definition import Definition
from turnlog.workflow.input_names import input_names


def test_inputs_are_found_wherever_a_template_or_a_condition_reads_them():
    writer = {
        "instructions": "For {{ inputs.reader }}, as {{ inputs['pen name'] }}. Mind your inputs.spelling.",
        "input": "{{ inputs.get('tone', 'plain') }} {{ inputs.items() | list }} {{ inputs[message] }}",
        "tools": [{"use": "tools:pay", "approval": {"if": "arguments.sum > inputs.limit"}}],
    }
    steps = [
        {"each": "inputs.cities", "do": [{"if": "inputs.long", "then": ["writer"]}]},
        {"ask": "Is {{ inputs.day }} good?"},
    ]
    definition = Definition.model_validate(
        {
            "name": "letters",
            "inputs": {"lines": 3, "reader": "Ada"},
            "users": {"inputs": ["language"]},
            "agents": {"writer": writer},
            "routes": {"main": {"steps": steps, "notice": "{{ inputs.remark }}"}},
        }
    )

    declared = ["lines", "reader", "language"]
    assert input_names(definition) == [*declared, "pen name", "tone", "limit", "remark", "cities", "long", "day"]
