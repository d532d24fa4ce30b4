"""Makes a pending call into a job that holds all that a worker needs."""

from turnlog.bus.messages import Job
from turnlog.context.memory import Script, output_of
from turnlog.context.prompts import agent_prompt, router_prompt
from turnlog.domain.ids import derived_id
from turnlog.domain.jobs import McpServer, ModelCall, ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.domain.state import Conversation, Step, Turn
from turnlog.engine.model_step import retry_delay, tool_rounds
from turnlog.engine.pending import Call
from turnlog.tool import ToolContext
from turnlog.workflow.definition import Definition

_FINISH_CHARS = 1_000_000


def _servers(definition: Definition, uses: tuple[str, ...]) -> dict[str, McpServer]:
    return {
        name: McpServer(server.url, server.headers, tuple(server.command), server.env)
        for name, server in definition.mcp.items()
        if f"mcp:{name}" in uses
    }


def _router_call(script: Script, turn: Turn) -> ModelCall:
    router = script.definition.router
    provider = router.provider or turn.accepted.provider
    return ModelCall(router_prompt(script, turn), provider, router.model, router=True, timeout=router.timeout)


def _model_call(script: Script, state: Conversation, turn: Turn, step: Step) -> ModelCall:
    definition = script.definition
    agent = definition.agents[step.agent]
    spent = tool_rounds(step) >= definition.limits.tool_rounds
    uses = [] if spent and agent.finish else [tool.use for tool in agent.tools]
    tools = tuple(dict.fromkeys([*uses, agent.finish] if agent.finish else uses))
    return ModelCall(
        agent_prompt(script, state, turn, step),
        provider=agent.provider or turn.accepted.provider,
        model=agent.model,
        temperature=agent.temperature,
        max_tokens=agent.max_tokens,
        timeout=agent.timeout,
        output_schema=agent.output,
        tools=tools,
        mcp=_servers(definition, tools),
        tools_closed=spent and not agent.finish,
    )


def _tool_run(script: Script, state: Conversation, turn: Turn, step: Step, tool: ToolCall, key: str) -> ToolRun:
    definition, use = script.definition, tool.use or ""
    agent, limits = definition.agents[step.agent], definition.limits
    context = ToolContext(
        conversation_id=state.id,
        idempotency_key=derived_id(state.id, turn.id, key),
        user=state.user,
        inputs=script.inputs(turn),
        outputs={name: output_of(done).value for name, done in turn.outputs().items()},
        kept=script.kept(),
        plan=script.memory.plan,
    )
    timeout = next((entry.timeout for entry in agent.tools if entry.use == use), None) or limits.tool_timeout
    max_chars = _FINISH_CHARS if use == agent.finish else limits.tool_result_chars
    return ToolRun(use, tool.name, tool.checked or {}, context, _servers(definition, (use,)), timeout, max_chars)


def job_for(script: Script, state: Conversation, call: Call, recovered: bool = False) -> Job:
    turn, step = state.turn, call.step
    assert turn
    work: ModelCall | ToolRun
    if step is None:
        work = _router_call(script, turn)
    elif call.tool is None:
        work = _model_call(script, state, turn, step)
    else:
        work = _tool_run(script, state, turn, step, call.tool, call.key)
    return Job(
        state.id,
        state.version,
        turn.id,
        state.workflow,
        call.agent,
        call.key,
        work,
        attempt=turn.attempt(call.key),
        delay=retry_delay(step) if step else 0,
        recovered=recovered,
        trace=turn.accepted.trace,
    )
