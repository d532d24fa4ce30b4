"""Stored definitions keep their meaning in later versions, and do not break earlier ones without need."""

import json
from pathlib import Path

import pytest

from turnlog.workflow.definition import Definition

CHAT = "agents: {helper: {instructions: Help.}}\nsteps: [helper]"
SAMPLE = json.loads((Path(__file__).parents[2] / "fixtures/definition-format-2.json").read_text())


def holds(whole, part):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_only_the_keys_that_the_file_set_are_stored(read):
    assert json.loads(read(CHAT)[0].stored) == {
        "format": 2,
        "name": "flow",
        "agents": {"helper": {"instructions": "Help."}},
        "routes": {"main": {"steps": ["helper"]}},
    }


def test_the_defaults_of_format_2_never_change():
    meaning = Definition.from_stored(json.dumps(SAMPLE["stored"])).model_dump(mode="json")
    assert holds(meaning, SAMPLE["meaning"])


@pytest.mark.parametrize("later", [{"format": 3}, {"colour": "red"}, {"routes": {"main": {"steps": [{"dance": 1}]}}}])
def test_a_later_format_or_key_is_not_read_in_part(read, later):
    assert Definition.from_stored(json.dumps(json.loads(read(CHAT)[0].stored) | later)) is None
