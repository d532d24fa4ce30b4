import { indented } from "../data/json.js";
import { html } from "../ui/html.js";

/** A request has a call's arguments as the text that was sent, and an end user may not be given them. */
function callText({ name, arguments: values }) {
  if (values === null) return name;
  return `${name}(${typeof values === "string" ? values : indented(values)})`;
}

/** One message to or from a model, as plain text. */
export function ChatMessage({ label, content, toolCalls }) {
  return html`
    <div class="chat-message">
      <span class="tag">${label}</span>
      ${content && html`<pre dir="auto">${content}</pre>`}
      ${toolCalls.map((call) => html`<pre>${callText(call)}</pre>`)}
    </div>
  `;
}
