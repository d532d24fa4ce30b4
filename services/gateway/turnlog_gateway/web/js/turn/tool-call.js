// A tool call, which opens to its arguments and its result.

import { asJson, indented } from "../data/json.js";
import { Disclosure } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { html } from "../ui/html.js";

function toolData({ arguments: values, result, exception }) {
  const part = (heading, text) => html`<h4>${heading}</h4><pre>${text}</pre>`;
  return [
    part("Arguments", indented(values)),
    result !== null && part("Result", asJson(result) ?? result),
    exception && part("Exception", exception),
  ];
}

/** An end user may be given only the name, or the rest only once staff release it. */
export function ToolCall({ call, agent }) {
  const outcome = call.isError ? "error" : call.result === null && "no result";
  const summary = html`<code>${call.name}</code><span class="hint">${joined(agent, outcome)}</span>`;
  const hasData = call.arguments !== null || Boolean(call.result);
  return html`
    <div class="tool ${call.isError ? "failed" : ""}">
      ${hasData ? html`<${Disclosure} summary=${summary} body=${() => toolData(call)} />` : html`<p>${summary}</p>`}
    </div>
  `;
}
