// How a turn ended.

import { focusBox, focusOn } from "../shell/focus.js";
import { showPlan, titleOfPlan } from "../state/plans.js";
import { sendAgain } from "../state/sending.js";
import { wrote } from "../state/workflows.js";
import { Action } from "../ui/controls.js";
import { html, prose } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Markdown } from "../ui/markdown.js";

const ENDINGS = { failed: "The turn failed.", cancelled: "Stopped.", rejected: "Not approved." };

/** The workflow's remark on an answer, such as a reviewer's verdict. */
export const Verdict = ({ notice }) => html`<${Markdown} class="callout info verdict" text=${notice} />`;

function PlanLink({ turn, version }) {
  const onClick = () => {
    showPlan(turn.turnId);
    focusOn("#plan-scroll");
  };
  return html`
    <button class="plan-link" onClick=${onClick}>
      ${icon("plan")}
      <strong dir="auto">${titleOfPlan(turn.plan)}</strong>
      <span class="hint">Version ${version}</span>
    </button>
  `;
}

function Ending({ turn, isLast }) {
  // An edit would also replace all that has been said since.
  const mayRetry = wrote(turn, turn.user) && (isLast || !turn.replaces);
  const retry = async () => {
    if (await sendAgain(turn)) focusBox();
  };
  return html`
    <div class="callout ending ${turn.status === "failed" ? "bad" : ""}">
      <span><strong>${ENDINGS[turn.status]}</strong> ${prose(turn.error)}</span>
      ${mayRetry && html`<${Action} act=${retry}>${icon("retry")}Try again<//>`}
    </div>
  `;
}

export function Outcome({ turn, version, isLast }) {
  if (!turn.success) return html`<${Ending} turn=${turn} isLast=${isLast} />`;
  return html`
    ${version && html`<${PlanLink} turn=${turn} version=${version} />`}
    ${turn.notice && html`<${Verdict} notice=${turn.notice} />`}
  `;
}
