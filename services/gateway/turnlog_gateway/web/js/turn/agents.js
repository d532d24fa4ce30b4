// A route drawn as a line, with a dot for each agent.

import { agentState } from "../state/turn.js";
import { isOwner } from "../state/workflows.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";

export const STATE_NAMES = {
  skipped: "skipped",
  pending: "not started",
  running: "working",
  waiting: "waiting for a person",
  completed: "done",
  failed: "failed",
  cancelled: "stopped",
};

export const dot = () => html`<i class="dot" />`;

/** How many of an agent's steps are done, if it has several. */
function countOf(steps) {
  const done = steps.filter(({ status }) => status === "completed").length;
  return done === steps.length ? `× ${done}` : `${done} of ${steps.length}`;
}

function Station({ turn, agent, steps }) {
  const state = agentState(turn, agent, steps);
  return html`
    <li data-agent=${agent} data-state=${state} title="${agent}: ${STATE_NAMES[state]}">
      ${dot()}
      <span class="name">${agent}</span>
      ${steps.length > 1 && html`<small>${countOf(steps)}</small>`}
      <span class="unseen">: ${STATE_NAMES[state]}</span>
    </li>
  `;
}

/** The owner also sees the agents that the route passes by. The turn may have run on a definition with others. */
export function AgentLine({ turn, workflow }) {
  const steps = Map.groupBy(turn.steps, (step) => step.agent);
  const team = isOwner() ? (workflow?.agents ?? []) : [];
  const agents = [...new Set([...team, ...turn.agentsToRun, ...steps.keys()])];
  const station = (agent) =>
    html`<${Station} key=${agent} turn=${turn} agent=${agent} steps=${steps.get(agent) ?? []} />`;
  return agents.length > 0 && html`<ol class="line" aria-label="Agents">${agents.map(station)}</ol>`;
}

export function Handoffs({ turn }) {
  const handed = turn.steps.filter(({ handedTo }) => handedTo);
  const sentences = new Set(handed.map(({ agent, handedTo }) => `${agent} handed over to ${handedTo}`));
  return [...sentences].map((sentence) => html`<p class="handoff hint">${icon("arrow")}<span>${sentence}</span></p>`);
}
