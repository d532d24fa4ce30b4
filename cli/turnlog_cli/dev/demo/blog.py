"""The demo model as the agents of the blog workflow. The first draft of each turn is refused."""

import json
import re
from collections.abc import Callable

from turnlog_cli.dev.demo.prompt import Answer, Prompt
from turnlog_cli.dev.demo.questions import only_asks
from turnlog_cli.dev.demo.text import NOTE, SIGNATURE, paragraphs, quoted

ENDING = "## What to do next"


def _requests(prompt: Prompt) -> tuple[str, list[str]]:
    """The topic, and the follow-ups."""
    task, *follow_ups = [*prompt.history("user"), prompt.message]
    topic = re.sub(r"^.{0,60}?\b(?:about|on)\s+|^(?:please )?(?:write|draft)\s+", "", quoted(task), flags=re.I, count=1)
    topic = topic.rstrip(".?!")
    return topic[:1].upper() + topic[1:], [quoted(text) for text in follow_ups if not only_asks(text)]


def blogger(prompt: Prompt) -> Answer:
    topic, follow_ups = _requests(prompt)
    brief = [
        f"- **Working title:** {topic}",
        "- **Readers:** curious newcomers",
        "- **Outline:** why it matters, how it works, where people go wrong, what to do next",
        *(f"- **Follow-up:** {text}" for text in follow_ups),
    ]
    return paragraphs("\n".join(brief), SIGNATURE)


def researcher(prompt: Prompt) -> Answer:
    return paragraphs("No new findings. A real model would search here; the demo stays offline.", SIGNATURE)


def author(prompt: Prompt) -> Answer:
    topic, follow_ups = _requests(prompt)
    ending = (
        "Pick the smallest thing in this post that you could try this week, and try it. Then send a follow-up such "
        "as “Add a section on costs”: the team keeps this draft and its findings, and reviews the new one afresh."
    )
    return paragraphs(
        f"# {topic}",
        f"This sample shows the shape of a post on your subject, “{topic}”. A real model would fill it with "
        "researched, linked facts, at the length that you ask for.",
        "## Why it matters",
        "A good post opens with something that the reader has run into, and says what they will be able to do by "
        "the end. One specific case earns more attention than a page of background.",
        "## How it works",
        "The middle explains one idea at a time:",
        "1. Start from what the reader knows.\n2. Add the one thing that is new.\n3. Show it in an example.",
        "## Where people go wrong",
        "Readers trust a writer who names the limits. This is the place for the common mistake and the best objection.",
        *(f"## Follow-up {n}\n\nYou asked: “{text}”" for n, text in enumerate(follow_ups, 1)),
        paragraphs(ENDING, ending) if prompt.output("reviewer") else "",
        NOTE,
    )


def reviewer(prompt: Prompt) -> Answer:
    if calls := prompt.due(count_words={}):
        return calls
    approved = ENDING in prompt.output("author")
    notes = (
        "The ending is there now." if approved else "The draft stops short. End with what the reader should do next."
    )
    if count := prompt.results.get("count_words"):
        notes += f" It has {count['words']} words ({count['length']}); the demo model does not judge length."
    return json.dumps({"approved": approved, "notes": notes})


def assistant(prompt: Prompt) -> Answer:
    post = prompt.plan("\n## Why it matters\n").partition(NOTE)[0]
    sections = ", ".join(f"“{heading}”" for heading in re.findall(r"^## (.+)$", post, re.M))
    return paragraphs(
        f"You asked: “{quoted(prompt.message)}” I know only the post. It has about {len(post.split())} words, "
        f"in the sections {sections}, and cites no sources. It stays as it is until you ask for a change.",
        NOTE,
    )


AGENTS: dict[str, Callable[[Prompt], Answer]] = {
    agent.__name__: agent for agent in (blogger, researcher, author, reviewer, assistant)
}
