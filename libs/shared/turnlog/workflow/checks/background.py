"""After a background approval, its agent answers the user alone. That must be something that it may do."""

from collections.abc import Iterator

from turnlog.workflow.definition import Definition
from turnlog.workflow.fields import Location
from turnlog.workflow.steps import agents_in


def _why_not(definition: Definition, name: str) -> str | None:
    agent = definition.agents[name]
    if agent.output is not None or agent.finish:
        return "its `output` or `finish` is no text for the user"
    if not agent.visible:
        return "it has `visible: false`"
    for route_name, route in definition.routes.items():
        teams = map(definition.team_of, agents_in(route.steps))
        if route.last_step_for_staff is not None and any(name in team for team in teams):
            return f"staff must approve its text in the route {route_name!r}"
    return None


def background_problems(definition: Definition, name: str) -> Iterator[tuple[Location, str]]:
    for index, tool in enumerate(definition.agents[name].tools):
        if tool.approval and tool.approval.background and (cause := _why_not(definition, name)):
            remedy = "Remove `background`, or give the tool to another agent."
            yield (
                ("tools", index, "approval", "background"),
                f"{name!r} would tell the user of the decision, but {cause}. {remedy}",
            )
