"""The demo model as a router, by keywords."""

import re

from turnlog_cli.dev.demo.prompt import Prompt
from turnlog_cli.dev.demo.questions import CHANGE, only_asks
from turnlog_cli.dev.demo.text import mentions
from turnlog_cli.dev.demo.trip import DAY_NAMED, budget_in, days_in, destination_in, themes_in, travellers_in

LONGEST_MESSAGE = 2000
_TRAVEL_ROUTES = {"full", "replan", "rebudget", "reaudit", "clarify", "offtopic"}
_TRAVEL = (
    r"trip|travel|plan|itinerar|day|week|holiday|vacation|hotel|stay|lodging|room|flight|fly|train|transport|visa|visit|"
    r"weather|rain|pack|safe|cost|price|budget|total|money|contingency|morning|afternoon|evening|night|tour|status|verdict"
)
_AUDIT = r"re-?audit|audit (?:it|the|this|again)|re-?check|double.check|verify|(?:check|review)\b.{0,30}(?:again|plan)"
_MONEY = r"cheap|budget|expensive|afford|luxur|upgrade|splurge|spend|cost|price|save|money"


def travel_route(message: str) -> str:
    asks = only_asks(message)
    if mentions(message, _AUDIT):
        return "reaudit"
    if not asks:
        if destination_in(message, guess=False) or days_in(message) or travellers_in(message):
            return "full"
        if themes_in(message) or DAY_NAMED.search(message):
            return "replan"
        if budget_in(message) or mentions(message, _MONEY):
            return "rebudget"
        if mentions(message, rf"(?:{CHANGE})\b"):
            return "replan"
    if themes_in(message) or mentions(message, rf"{_TRAVEL}|{_MONEY}|thank|(?:there|it|that|we)\b"):
        return "clarify"
    return "offtopic"


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())} - {"that", "this", "with", "about", "user"}


def route(prompt: Prompt) -> str:
    routes = dict(re.findall(r"^- ([\w-]+):(.*)$", prompt.system, re.M))
    message = prompt.messages[-1].text.rpartition("New message:\n")[2][:LONGEST_MESSAGE]
    if {"full", "offtopic"} <= routes.keys() <= _TRAVEL_ROUTES:
        choice = travel_route(message)
        return choice if choice in routes else "full"
    if routes.keys() == {"main", "question"}:
        return "question" if only_asks(message) else "main"
    said = _stems(message) | ({"quest"} if "?" in message else set())
    return max(routes, key=lambda name: len(said & _stems(f"{name} {routes[name]}")), default="none")
