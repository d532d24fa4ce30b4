"""Users' own tools. They may do something real, so the demo model calls one only as the message dictates."""

import json
import re
import textwrap

from turnlog_cli.dev.demo.prompt import Calls, Prompt
from turnlog_cli.dev.demo.sample import sample
from turnlog_cli.dev.demo.text import paragraphs

LONGEST_RESULT = 2000
_CALL = re.compile(r"call ([\w-]+)\s*(\{.*\})?", re.I)


def dictated_call(prompt: Prompt) -> Calls:
    """From a last line such as `call find_order {"number": 1001}`. Empty if there is none, or it has been made."""
    last = prompt.messages[-1]
    dictated = _CALL.fullmatch(last.text.strip().rpartition("\n")[2])
    if last.role != "user" or not dictated or dictated[1] not in prompt.offered:
        return {}
    try:
        return {dictated[1]: json.loads(dictated[2] or "{}")}
    except ValueError:
        return {}


def about_tools(prompt: Prompt) -> str:
    """What the call gave, or else how to dictate one."""
    last = prompt.messages[-1]
    if last.role == "tool":
        return paragraphs("The call gave:", _as_code(last.text[:LONGEST_RESULT]))
    if not prompt.offered:
        return ""
    calls = [f"call {name} {json.dumps(sample(parameters))}" for name, parameters in prompt.offered.items()]
    return paragraphs("To try a tool, send one of these lines, with your own values:", _as_code("\n".join(calls)))


def _as_code(text: str) -> str:
    return textwrap.indent(text, "    ")
