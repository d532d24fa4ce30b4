"""Arguments in the forms that models and approvers give them."""

import json

import pytest

from turnlog.domain.errors import Invalid
from turnlog.domain.jobs import ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.engine.edited_arguments import check_edited
from turnlog.tool import ToolContext
from turnlog.toolbox.arguments import WrongArguments
from turnlog.toolbox.mcp_arguments import as_sent, check_against

ORDER = """
from decimal import Decimal
from typing import Annotated, Literal
from pydantic import BaseModel, Field

class Line(BaseModel):
    sizes: list[int]
    note: str = "none"

def order(
    values: list[int] = [],
    line: Line | None = None,
    text: str = "",
    either: list[int] | str = "",
    floor: Literal[1, 2] = 1,
    amount: Annotated[Decimal, Field(gt=0)] = Decimal(1),
):
    return [values, str(amount)]
"""
SEARCH = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
        "limit": {"type": "integer", "default": 10},
        "until": {"type": ["string", "null"]},
        "filter": {"$ref": "#/$defs/filter"},
        "other": {"$ref": "#/properties/filter"},
    },
    "required": ["name"],
    "$defs": {"filter": {"type": "object", "properties": {"ids": {"type": "array"}, "tag": {"type": "string"}}}},
}


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("values", "[1,2,3]", [1, 2, 3]),
        ("line", '{"sizes": [1], "note": "[2]"}', {"sizes": [1], "note": "[2]"}),
        ("line", {"sizes": "[1]", "note": None}, {"sizes": [1], "note": "none"}),
        ("line", "null", None),
        ("floor", "2", 2),
        ("text", "[1,2,3]", "[1,2,3]"),
        ("either", "[1,2,3]", "[1,2,3]"),
    ],
)
async def test_json_in_a_string_is_decoded_where_no_string_fits(tools, name, given, meant):
    box = await tools(ORDER, "order")
    assert (await box.check("order", {name: given})).checked[name] == meant
    assert (await box.check("order", json.dumps(json.dumps({name: given})))).checked[name] == meant


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"values": '[1, "x"]'}, "values.1: "),
        ({"values": json.dumps("[1]")}, "values: "),
        ({"values": "[" * 5000}, "values: "),
        ({"line": {"sizes": None}}, "line.sizes: "),
        (json.dumps(json.dumps("{}")), "one JSON object"),
    ],
    ids=range(5),
)
async def test_it_is_decoded_once_and_then_validated(tools, arguments, words):
    assert words in (await (await tools(ORDER, "order")).check("order", arguments)).problem


@pytest.mark.parametrize("amount", ["700.10", "700.00000000000000000001"])
async def test_an_approver_may_write_what_a_model_may(tools, amount):
    box = await tools(ORDER, "order")
    [spec] = await box.specs()
    call, edited = ToolCall("1", "order", "{}", parameters=spec.parameters), {"amount": amount, "values": "[1]"}
    check_edited(call, edited)
    result = await box.tools.run(ToolRun("tools:order", "order", edited, ToolContext()))
    assert json.loads(result.text) == [[1], amount]
    for wrong in ("-5", "lots", "NaN", "true"):
        with pytest.raises(Invalid, match="amount"):
            check_edited(call, {"amount": wrong})


def test_null_for_an_optional_mcp_parameter_is_as_if_it_were_left_out():
    given = {"name": "Zürich", "limit": None, "until": None, "filter": {"tag": None}, "other": None}
    assert check_against(SEARCH, given) == {"name": "Zürich", "limit": 10, "until": None, "filter": {}}
    with pytest.raises(WrongArguments, match="name: null"):
        check_against(SEARCH, {"name": None})


def test_mcp_arguments_are_decoded_at_any_depth_whoever_wrote_them():
    given = {"name": "true", "limit": "5", "filter": {"ids": "[1]", "tag": "[1]"}, "other": '{"ids": []}'}
    meant = {"name": "true", "limit": 5, "filter": {"ids": [1], "tag": "[1]"}, "other": {"ids": []}}
    assert check_against(SEARCH, given) == as_sent(SEARCH, given) == meant


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "Zürich", "Z1"),
        (r"^(?<year>\d{4})$", "2030", "٢٠٣٠"),
        ("^([A-Za-z]+ ?)*$", "a b", "a" * 50 + "."),
    ],
)
def test_an_mcp_schemas_patterns_are_javascripts(pattern, good, bad):
    schema = {"properties": {"text": {"type": "string", "pattern": pattern}}}
    assert check_against(schema, {"text": good}) == {"text": good}
    with pytest.raises(WrongArguments, match=r"text: .* does not match"):
        check_against(schema, {"text": bad})


@pytest.mark.parametrize(
    "part",
    [{"pattern": r"a\Z"}, {"required": True}, {"type": ["text"]}, {"$ref": "urn:elsewhere"}, {"$ref": "#/$defs/gone"}],
    ids=str,
)
def test_a_rule_that_cannot_be_compiled_is_left_to_the_server_and_the_others_hold(part):
    schema = {"properties": {"odd": part, "count": {"type": "integer"}}}
    assert check_against(schema, {"odd": "a", "count": "2"}) == {"odd": "a", "count": 2}
    with pytest.raises(WrongArguments, match="count"):
        check_against(schema, {"count": "many"})


def test_a_number_with_an_endless_exponent_is_refused_like_any_wrong_argument():
    call = ToolCall("1", "pay", "{}", parameters={"properties": {"amount": {"type": "number"}}})
    with pytest.raises(Invalid, match="amount"):
        check_edited(call, {"amount": "1e-99999999999999999999"})
