// What a step's row opens to: its tool calls, its text, its model calls, and what it used.

import { asJson } from "../data/json.js";
import { joined, usageInFull } from "../ui/format.js";
import { html, prose, useContext } from "../ui/html.js";
import { Markdown } from "../ui/markdown.js";
import { Calls, CallsOfTurn } from "./calls.js";
import { ToolCall } from "./tool-call.js";

export function StepWork({ step }) {
  const isRunning = step.status === "running";
  const json = !isRunning && asJson(step.output);
  return html`
    <div>${step.toolCalls.map((call) => html`<${ToolCall} call=${call} />`)}</div>
    ${json ? html`<pre>${json}</pre>` : html`<${Markdown} text=${step.output} growing=${isRunning} />`}
    ${step.error && html`<p class="callout bad">${prose(step.error)}</p>`}
  `;
}

export function StepBody({ turn, step }) {
  const calls = useContext(CallsOfTurn).filter(({ stepId }) => stepId === step.stepId);
  const models = new Set(step.modelCalls.map(({ model }) => model));
  return html`
    <div class="step-body">
      <${StepWork} step=${step} />
      ${calls.length > 0 && html`<${Calls} turn=${turn} calls=${calls} />`}
      <p class="hint">${joined(...models, usageInFull(step.usage))}</p>
    </div>
  `;
}
