// What a step's row opens to: its tool calls, its text, and what it used.

import { asJson, indented } from "../data/json.js";
import { Disclosure } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { html } from "../ui/html.js";
import { Markdown } from "../ui/markdown.js";

function toolData({ arguments: values, result, exception }) {
  const part = (heading, text) => html`<h4>${heading}</h4><pre>${text}</pre>`;
  return [
    part("Arguments", indented(values)),
    part("Result", asJson(result) ?? result),
    exception && part("Exception", exception),
  ];
}

/** An end user may be given only the name, or the rest only once staff release it. */
function ToolCall({ call }) {
  const outcome = call.isError ? "error" : call.result === null && "no result";
  const summary = html`<code>${call.name}</code><span class="hint">${outcome}</span>`;
  const hasData = call.arguments !== null || Boolean(call.result);
  return html`
    <div class="tool">
      ${hasData ? html`<${Disclosure} summary=${summary} body=${() => toolData(call)} />` : html`<p>${summary}</p>`}
    </div>
  `;
}

function usageOf({ usage, modelCalls }) {
  const count = (kind, label) => usage?.[kind] != null && `${usage[kind].toLocaleString()} ${label}`;
  const models = new Set(modelCalls.map(({ model }) => model));
  return joined(...models, count("input", "tokens in"), count("cached", "of them cached"), count("output", "out"));
}

export function StepBody({ step }) {
  const isRunning = step.status === "running";
  const json = !isRunning && asJson(step.output);
  return html`
    <div class="step-body">
      <div>${step.toolCalls.map((call) => html`<${ToolCall} call=${call} />`)}</div>
      ${json ? html`<pre>${json}</pre>` : html`<${Markdown} text=${step.output} growing=${isRunning} />`}
      ${step.error && html`<p class="callout bad">${step.error}</p>`}
      <p class="hint">${usageOf(step)}</p>
    </div>
  `;
}
