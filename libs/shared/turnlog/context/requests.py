"""Builds what a worker is asked to do, from the state, the definition and the memory alone."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from turnlog.context.router_prompt import router_prompt
from turnlog.context.step_outputs import output_values
from turnlog.context.step_prompt import StepPrompt
from turnlog.context.team_specs import team_specs
from turnlog.context.transcript import attachments_for, message_for
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain.calls import CodeKey, ToolKey, stamp_of
from turnlog.domain.codec import Json
from turnlog.domain.conversations import Conversation
from turnlog.domain.ids import derived_id
from turnlog.domain.jobs import CodeRun, McpServer, ModelCall, ToolRun
from turnlog.domain.reply_limits import MAX_REPLY_CHARS
from turnlog.domain.steps import Step
from turnlog.domain.turns import Turn
from turnlog.tool import ToolContext
from turnlog.workflow.definition import Agent, Definition
from turnlog.workflow.tool_names import function_name, mcp_server

_FINISH_CHARS = 1_000_000


def _servers(definition: Definition, uses: Collection[str]) -> dict[str, McpServer]:
    used = {mcp_server(use) for use in uses}
    return {
        name: McpServer(server.url, server.headers, tuple(server.command), server.env)
        for name, server in definition.mcp.items()
        if name in used
    }


def router_call(setup: TurnSetup, turn: Turn) -> ModelCall:
    router = setup.definition.router
    provider = router.provider or turn.accepted.provider
    return ModelCall(router_prompt(setup, turn), provider, router.model, router=True, timeout=router.timeout)


def _settings(agent: Agent, turn: Turn) -> ModelCall:
    provider = agent.provider or turn.accepted.provider
    return ModelCall(
        (), provider, agent.model, temperature=agent.temperature, max_tokens=agent.max_tokens, timeout=agent.timeout
    )


def model_call(setup: TurnSetup, state: Conversation, turn: Turn, step: Step) -> ModelCall:
    definition = setup.definition
    agent = definition.agents[step.agent]
    rounds_spent = step.tool_rounds >= definition.limits.tool_rounds
    only_finish = rounds_spent and agent.finish
    # The finish tool is first, so that it is the one that keeps a name that two tools have.
    uses = [agent.finish] if agent.finish else []
    if not only_finish:
        uses += [tool.use for tool in agent.tools if tool.use != agent.finish]
    return replace(
        _settings(agent, turn),
        messages=StepPrompt(setup, state, turn, step).messages(),
        output_schema=agent.output,
        tools=tuple(uses),
        mcp=_servers(definition, uses),
        team_tools=() if only_finish else team_specs(definition, agent),
        approved_tools=tuple(tool.use for tool in agent.tools if tool.approval),
        tools_closed=rounds_spent and not agent.finish,
    )


def _idempotency_key(state: Conversation, turn: Turn, key: ToolKey | CodeKey, *called: str | None) -> str:
    if turn.accepted.key_rule == 1:
        return derived_id(state.id, turn.id, str(key))
    # Ids and places come again after a restore, or after a deletion if the requests repeat their own keys.
    return derived_id(state.id, str(stamp_of(state.created_at)), turn.id, str(key), *called)


def _context(setup: TurnSetup, state: Conversation, turn: Turn, idempotency_key: str, outputs: Json) -> ToolContext:
    memory = setup.memory.for_workflow
    return ToolContext(
        conversation_id=state.id,
        idempotency_key=idempotency_key,
        user=state.user,
        inputs=setup.inputs(turn),
        outputs=outputs,
        kept={name: [output.value for output in memory.kept.get(name, ())] for name in setup.definition.agents},
        plan=memory.plan,
        routes=tuple(setup.definition.routes),
    )


def code_run(setup: TurnSetup, state: Conversation, turn: Turn, key: CodeKey) -> CodeRun:
    step = turn.steps[key.step_id]
    agent = setup.definition.agents[step.agent]
    seen_from = setup.standpoint(turn, step.place)
    use, message, items = agent.run or "", message_for(turn, step), seen_from.turn.items_at(seen_from.place)
    idempotency_key = _idempotency_key(state, turn, key, use, message)
    context = _context(setup, state, turn, idempotency_key, output_values(seen_from.turn, seen_from.place, agent.reads))
    return CodeRun(
        ToolRun(use, function_name(use), {}, context, timeout=agent.timeout, max_chars=MAX_REPLY_CHARS),
        _settings(agent, turn),
        message,
        history=StepPrompt(setup, state, turn, step).history(),
        attachments=attachments_for(turn, step),
        item=items[-1][1] if items else None,
        retries=agent.retries,
        provider_wait=setup.definition.limits.provider_wait if agent.waits_for_provider else None,
    )


def tool_run(setup: TurnSetup, state: Conversation, turn: Turn, key: ToolKey) -> ToolRun:
    definition, step = setup.definition, turn.steps[key.step_id]
    agent, limits = definition.agents[step.agent], definition.limits
    call = turn.approved_call(key)
    use, arguments = call.use or "", msgspec.json.encode(call.checked, order="sorted").decode()
    idempotency_key = _idempotency_key(state, turn, key, call.use, call.name, arguments)
    seen_from = setup.standpoint(turn, step.place)
    context = _context(setup, state, turn, idempotency_key, output_values(seen_from.turn, seen_from.place))
    own_timeout = next((tool.timeout for tool in agent.tools if tool.use == use), None)
    return ToolRun(
        use,
        call.name,
        call.checked or {},
        context,
        mcp=_servers(definition, [use]),
        timeout=own_timeout or limits.tool_timeout,
        max_chars=_FINISH_CHARS if use == agent.finish else limits.tool_result_chars,
        checked_with=None if turn.approval_at(key) else step.rounds[-1].reply.tool_set,
    )
