"""A message's last line can dictate a tool call or an output.

Users' tools may do something real, so the demo model never chooses to call one.
"""

import json
import re
from typing import Any

from turnlog_cli.dev.demo.prompt import Calls, Prompt
from turnlog_cli.dev.demo.sample import sample
from turnlog_cli.dev.demo.text import paragraphs, verbatim

_CALL = re.compile(r"call\s+([\w-]+)(.*)", re.I)
_OUTPUT = re.compile(r"output\s+(.*)", re.I)


def dictated_call(prompt: Prompt) -> Calls:
    """From `call find_order {"number": 1001}`. Empty if there is none, or it has been made."""
    dictated = _CALL.fullmatch(_last_line(prompt))
    if dictated and dictated[1] in prompt.offered and (arguments := _json_object(dictated[2] or "{}")) is not None:
        return {dictated[1]: arguments}
    return {}


def dictated_output(prompt: Prompt, schema: Any) -> Any:
    """A sample, with those fields of `output {"approved": false}` that the schema has: other agents read it too."""
    output = sample(schema)
    dictated = _OUTPUT.fullmatch(_last_line(prompt))
    if dictated and isinstance(output, dict):
        fields = _json_object(dictated[1]) or {}
        output |= {name: value for name, value in fields.items() if name in output}
    return output


def tool_result(prompt: Prompt) -> str:
    return paragraphs("The call gave:", verbatim(prompt.messages[-1].text))


def why_no_call(prompt: Prompt) -> str:
    """It speaks only of this agent, since another in the turn may have made the call."""
    dictated = _CALL.fullmatch(_last_line(prompt))
    if not dictated:
        return ""
    name, arguments = dictated[1], dictated[2].strip()
    if name in prompt.offered:
        return "This agent called nothing: the arguments are not a JSON object. Put names in double quotes."
    if arguments and not arguments.startswith("{"):  # A sentence, such as "Call me tomorrow".
        return ""
    tools = ", ".join(f"`{tool}`" for tool in prompt.offered)
    return f"This agent called nothing: it has no tool `{name}`. " + (f"It has: {tools}." if tools else "It has none.")


def how_to_call(prompt: Prompt) -> str:
    if not prompt.offered:
        return ""
    calls = [f"call {name} {json.dumps(sample(parameters))}" for name, parameters in prompt.offered.items()]
    lines = "\n".join(map(verbatim, calls))
    return paragraphs("To try a tool, send one of these lines, with your own values:", lines)


def _last_line(prompt: Prompt) -> str:
    """Empty once a tool has answered."""
    last = prompt.messages[-1]
    return last.text.strip().rpartition("\n")[2].strip() if last.role == "user" else ""


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
