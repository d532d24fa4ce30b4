"""Old exports stay readable, and every event and field has a sample and an entry in the docs."""

import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnlog.domain import codec
from turnlog.domain.errors import Invalid
from turnlog.domain.events import Event
from turnlog.projections.export_format import Checksums, read_export
from turnlog.projections.log_lines import event_line, record_from
from turnlog.projections.rows import Projection

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/event-log.md").read_text()
FILES = sorted(ROOT.glob("tests/fixtures/format-*/*.jsonl"))
SAMPLE = (ROOT / "tests/fixtures/format-1/every-event.jsonl").read_text().rstrip().split("\n")


def events_in(texts):
    return [line.fields for line in read_export(texts) if line.kind == "event"]


def structs_in(type_, found):
    if isinstance(type_, msgspec.inspect.StructType):
        found[type_.cls] = type_
        inner = [field.type for field in type_.fields]
    else:
        inner = [*getattr(type_, "types", ()), *filter(None, [getattr(type_, "item_type", None)])]
    for each in inner:
        structs_in(each, found)
    return found


def fields_set_in(value):
    if isinstance(value, msgspec.Struct):
        yield type(value), None
        stored = msgspec.to_builtins(value)
        yield from ((type(value), name) for name in (stored if isinstance(stored, dict) else value.__struct_fields__))
        value = msgspec.structs.astuple(value)
    for item in value if isinstance(value, tuple) else ():
        yield from fields_set_in(item)


STRUCTS = list(structs_in(msgspec.inspect.type_info(Event), {}).values())
STORED = [line for file in FILES for line in events_in(file.read_text().rstrip().split("\n"))]
SAMPLED = {pair for line in STORED for pair in fields_set_in(record_from(line).event)}
each_struct = pytest.mark.parametrize("struct", STRUCTS, ids=lambda struct: struct.tag or struct.cls.__name__)


@each_struct
def test_there_is_a_sample_with_every_field(struct):
    names = [None, *(field.encode_name for field in struct.fields)]
    assert [name for name in names if (struct.cls, name) not in SAMPLED] == []


@each_struct
def test_the_docs_name_every_field(struct):
    row = re.search(rf"^\| `{re.escape(struct.tag or struct.cls.__name__)}` \|.*", PAGE, re.MULTILINE)
    assert row
    assert [field.encode_name for field in struct.fields if f"`{field.encode_name}`" not in row[0]] == []


def test_samples_lose_nothing_when_read_and_still_replay():
    projections = {}
    for line in STORED:
        record = record_from(line)
        assert json.loads(codec.encode(event_line(record))).items() <= line.items()
        projections.setdefault(id_ := line["conversationId"], Projection(id_, None)).add(record)
    first = projections["cccccccc-0000-4000-8000-000000000001"].state
    assert (first.title, first.completed_turns, first.plan, first.usage.input) == ("Broken kettle", 2, 12, 300)


def test_the_export_in_the_docs_is_sound():
    assert len(events_in(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1].splitlines())) == 1


def test_a_field_from_a_later_version_is_refused_not_dropped():
    with pytest.raises(ValueError, match="no field 'colour'"):
        record_from(STORED[0] | {"data": STORED[0]["data"] | {"colour": "red"}})


def refused_at(texts):
    with pytest.raises(Invalid) as refusal:
        events_in(texts)
    assert refusal.value.error.startswith(f"line {refusal.value.details['line']}: ")
    return refusal.value.details["line"]


def test_a_file_cut_after_any_line_is_refused_there():
    assert [refused_at(SAMPLE[:kept]) for kept in range(len(SAMPLE))] == list(range(1, len(SAMPLE) + 1))


def test_a_lost_or_repeated_event_is_found_at_once():
    for index in (index for index, text in enumerate(SAMPLE) if text.startswith('{"kind":"event"')):
        assert refused_at(SAMPLE[:index] + SAMPLE[index + 1 :]) == index + 1
        if '"version":1,' not in SAMPLE[index]:
            assert refused_at(SAMPLE[: index + 1] + SAMPLE[index:]) == index + 2


def test_a_lost_conversation_is_found_at_the_end():
    kept = [text for text in SAMPLE if '"conversationId":"cccccccc-0000-4000-8000-000000000002"' not in text]
    assert refused_at(kept) == len(kept)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, len(SAMPLE) - 1), st.integers(0, 10_000), st.sampled_from('Z"{~'), st.booleans())
def test_a_changed_character_or_a_cut_is_refused_on_its_line(index, place, new, cut):
    text = SAMPLE[index]
    place = place % (len(text) - 1) + 1
    edited = text[:place] if cut else text[:place] + (new if text[place] != new else "?") + text[place + 1 :]
    assert refused_at([*SAMPLE[:index], edited, *SAMPLE[index + 1 :]]) == index + 1


def test_json_written_another_way_and_joined_exports_are_read():
    respelled = [json.dumps(json.loads(text), sort_keys=True) for text in SAMPLE]
    assert events_in([*respelled, "", *SAMPLE]) == events_in(SAMPLE) * 2


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(Invalid, match=r"line 1: the format is 2.*Upgrade"):
        events_in([json.dumps(Checksums().sealed("start", format=2))])
