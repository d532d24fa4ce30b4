"""Which part the demo model is asked to play."""

import json
import re
from contextlib import suppress
from typing import Any

from turnlog_cli.dev.demo import blog, panel, travel
from turnlog_cli.dev.demo.dictation import dictated_call, dictated_output, how_to_call, tool_result, why_no_call
from turnlog_cli.dev.demo.prompt import Answer, Prompt
from turnlog_cli.dev.demo.routing import route
from turnlog_cli.dev.demo.text import NOTE, SIGNATURE, paragraphs, verbatim

_PART = re.compile(r"You are the (\w+)(?: reviewer)? of a (travel team|blog team|review panel)[.,]")
_TEAMS = {"travel team": travel.AGENTS, "blog team": blog.AGENTS, "review panel": panel.AGENTS}
_OUTPUT_LABEL = re.compile(r"(?:Earlier output|Output) of ([\w-]+)")
_FINISH = re.compile(r"\n\nEnd by calling the tool (\w+)\.\Z")


def answer(prompt: Prompt) -> Answer:
    if prompt.system.startswith("You route messages."):
        return route(prompt)
    part = _PART.match(prompt.system)
    if part and (agent := _TEAMS[part[2]].get(part[1])):
        return agent(prompt)
    return _as_any_agent(prompt)


def _schema(prompt: Prompt) -> Any:
    if schema := (prompt.response_format or {}).get("json_schema", {}).get("schema"):
        return schema
    if start := re.match(r".*matching this JSON Schema: ", prompt.system, re.S):
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(prompt.system, start.end())[0]
    return None


def _as_any_agent(prompt: Prompt) -> Answer:
    if call := dictated_call(prompt):
        return call
    finish = _FINISH.search(prompt.system)
    if finish and finish[1] in prompt.offered:
        return {finish[1]: dictated_output(prompt, prompt.offered[finish[1]])}
    if (schema := _schema(prompt)) is not None:
        return json.dumps(dictated_output(prompt, schema))
    if prompt.messages[-1].role == "tool":
        return paragraphs(tool_result(prompt), SIGNATURE)
    read = [found[1] for label in prompt.sections if (found := _OUTPUT_LABEL.match(label))]
    return paragraphs(
        why_no_call(prompt),
        paragraphs("You wrote:", verbatim(prompt.message, 200)) if prompt.message else "",
        "A real model would answer here, following this agent's instructions:",
        verbatim(prompt.system.strip(), 200),
        f"It would build on the output of {', '.join(dict.fromkeys(read))}." if read else "",
        how_to_call(prompt),
        NOTE,
    )
