"""The JSON Schema of a workflow file as it is written, short forms included.

Refresh the copy in the docs with `python -m turnlog.workflow.editor_schema > docs/workflow.schema.json`.
"""

import json

from pydantic.json_schema import GenerateJsonSchema

from turnlog.domain.codec import Json
from turnlog.workflow.definition import NAME_PATTERN, Definition

_SCALAR = {"type": ["string", "number", "boolean"]}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_more(item: Json) -> Json:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _widen(part: Json, key: str, form: Json) -> None:
    description = part["properties"][key].get("description")
    part["properties"][key] = ({"description": description} if description else {}) | form


def editor_schema() -> str:
    schema = Definition.model_json_schema(schema_generator=_Untitled)
    parts, top = schema["$defs"], schema["properties"]
    parts["Step"] = {"anyOf": [{"type": "string"}, *map(_ref, ("Parallel", "Loop", "If", "Approval"))]}
    parts["Steps"] = _one_or_more(_ref("Step"))
    for part, key in ("Route", "steps"), ("Loop", "loop"), ("If", "then"), ("If", "else"):
        _widen(parts[part], key, _ref("Steps"))
    for part, key in ("Loop", "until"), ("If", "if"), ("ToolApproval", "if"):
        _widen(parts[part], key, {"type": ["string", "boolean"]})
    _widen(parts["Parallel"], "parallel", {"type": "array", "items": _ref("Steps"), "minItems": 1})
    _widen(parts["Agent"], "tools", _one_or_more({"anyOf": [{"type": "string"}, _ref("Tool")]}))
    _widen(parts["Tool"], "approval", {"anyOf": [{"type": "boolean"}, _ref("ToolApproval")]})
    _widen(parts["Mcp"], "command", {"type": "array", "items": _SCALAR})
    for key in "env", "headers":
        _widen(parts["Mcp"], key, {"type": "object", "additionalProperties": _SCALAR})
    for key in "agents", "routes", "mcp":
        top[key]["propertyNames"] = {"pattern": NAME_PATTERN}
    del top["name"], schema["required"]
    top |= parts["Route"]["properties"]
    schema["oneOf"] = [{"required": [key]} for key in ("routes", "steps", "reply")]
    return json.dumps({"$schema": _Untitled.schema_dialect, **schema, "title": "turnlog workflow"}, indent=2) + "\n"


if __name__ == "__main__":
    print(editor_schema(), end="")
