// The plan pane before there is a plan.

import { isOwner } from "../state/workflows.js";
import { dot } from "../turn/agents.js";
import { html, memo } from "../ui/html.js";

/** Which agents each of a workflow's routes runs. */
function RouteMap({ workflow: { name, agents, routes } }) {
  const cell = (state) => html`<td data-state=${state}>${dot()}<span class="unseen">${state}</span></td>`;
  const row = (route) => html`
    <tr title=${route.when}>
      <th scope="row">${route.name}</th>
      ${agents.map((agent) => cell(route.agents.includes(agent) ? "runs" : "skipped"))}
    </tr>
  `;
  return html`
    <table class="route-map">
      <caption>Each message takes one route through the <strong>${name}</strong> team</caption>
      <thead>
        <tr><td />${agents.map((agent) => html`<th scope="col"><span>${agent}</span></th>`)}</tr>
      </thead>
      <tbody>${routes.map(row)}</tbody>
    </table>
  `;
}

export const NoPlanYet = memo(
  ({ workflow }) => html`
    <div id="plan-empty">
      <h3>The document will appear here</h3>
      <p>It stays in view while you talk, and every version is kept.</p>
      ${workflow && isOwner() && html`<${RouteMap} workflow=${workflow} />`}
    </div>
  `,
);
