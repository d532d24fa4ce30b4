"""Prompts are derived from the log, never stored. What changes least comes first, so that providers' caches hit."""

from msgspec.structs import replace

from turnlog.context.budget import cut, prompt_tokens, tokens
from turnlog.context.earlier_turns import Past, dialogue, exchanges
from turnlog.context.memory import Script
from turnlog.context.transcript import transcript
from turnlog.domain.capacity import BLIND_TOKENS, Capacity, learned, model_key
from turnlog.domain.codec import as_text
from turnlog.domain.errors import Invalid
from turnlog.domain.messages import Message
from turnlog.domain.state import Conversation, Step, Turn
from turnlog.engine.routing import turn_choices
from turnlog.workflow.templates import is_plain, render

ROUTER_MESSAGES = 8
ROUTER_CHARS = 400
ROUTER_MESSAGE_CHARS = 4000

Prompt = tuple[Message, ...]


class _Prompts:
    """A step's next prompt, at any size."""

    def __init__(self, script: Script, state: Conversation, turn: Turn, step: Step) -> None:
        self.script, self.turn, self.step = script, turn, step
        self.agent, self.past = script.definition.agents[step.agent], Past(script, state.effects, step.agent)
        whole, plan = script.definition.history.tokens, tokens(script.memory.plan or "") * self.past.plan_copies
        self.budget = max(whole - plan, whole // 4)

    def build(self, budget: int, plan_budget: int | None = None, steady: bool = False) -> Prompt:
        agent, turn, step = self.agent, self.turn, self.step
        shown = self.past.within(budget, plan_budget, steady)

        def filled(template: str) -> str:
            if is_plain(template):
                return template
            try:
                return render(template, replace(self.script, memory=shown.memory).names(turn, before=step))
            except Invalid:
                # It needs an item or a field that did not fit.
                whole = render(template, self.script.names(turn, before=step))
                return cut(whole, budget // 2 + tokens(template, turn.accepted.message))

        system = [filled(agent.instructions), *(m.content for m in shown.memory.opening if m.role == "system")]
        if agent.output is not None:
            system.append(f"Answer with JSON alone, matching this JSON Schema: {as_text(agent.output)}")
        if agent.finish:
            system.append(f"End by calling the tool {agent.finish.partition(':')[2]}.")
        fresh = [
            Message("user", f"[Output of {name}]\n{done.output}")
            for name, done in turn.outputs(before=step).items()
            if agent.reads is None or name in agent.reads
        ]
        own = transcript(turn, replace(step, input=agent.input and filled(agent.input)))
        return Message("system", "\n\n".join(system)), *shown.messages, *fresh, *own

    def trimmed(self, limit: int, capacity: Capacity, extra: int) -> Prompt:
        """A request of `limit` tokens, `extra` of them taken by tools and the answer. Only the past can shrink."""
        least = prompt_tokens(self.build(0)) + extra
        room = limit - least
        if self.past.plan_copies and least > max(capacity.answered, capacity.refused * 19 // 20):
            # The model cannot read the plan. If it stayed whole, every later turn would fail.
            room = max(limit - prompt_tokens(self.build(0, 0)) - extra, 0)
            return self.build(min(room // 4, self.budget), room * 3 // 4 // self.past.plan_copies)
        if not capacity.answered:
            room = max(room, min((capacity.refused - least) // 2, BLIND_TOKENS))
        return self.build(min(max(room, 0), self.budget))


def agent_prompt(script: Script, state: Conversation, turn: Turn, step: Step) -> Prompt:
    prompts = _Prompts(script, state, turn, step)
    model = model_key(prompts.agent.provider or turn.accepted.provider, prompts.agent.model)
    capacity = learned(state.capacities, turn.model_calls).get(model, Capacity())
    extra = next((call.request.extra for call in step.model_calls if call.request), prompts.agent.max_tokens or 0)
    if step.overflowed:
        return prompts.trimmed(capacity.safe, capacity, extra)
    prompt, limit = prompts.build(prompts.budget, steady=True), capacity.first_try(state.completed_turns)
    if limit is None or prompt_tokens(prompt) + extra <= limit:
        return prompt
    return prompts.trimmed(limit, capacity, extra)


def router_prompt(script: Script, turn: Turn) -> Prompt:
    definition = script.definition
    routes = [f"- {name}: {' '.join(definition.routes[name].when.split())}" for name in turn_choices(definition, turn)]
    system = "\n".join(
        ["You route messages. Choose the route for the new message:", *routes, "Answer with its name alone."]
    )
    recent = dialogue(exchanges(script.memory)[-ROUTER_MESSAGES // 2 :])
    context = "".join(f"{message.role}: {message.content[:ROUTER_CHARS]}\n" for message in recent)
    message, half = turn.accepted.message, ROUTER_MESSAGE_CHARS // 2
    if len(message) > ROUTER_MESSAGE_CHARS:
        message = f"{message[:half]}\n[...]\n{message[-half:]}"
    heading = f"Recent messages:\n{context}\n" if context else ""
    return Message("system", system), Message("user", f"{heading}New message:\n{message}")
