import { api, pages } from "../data/api.js";
import { asJson, indented } from "../data/json.js";
import { Disclosure, Loaded } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html } from "../ui/html.js";

function ThreadMessage({ role, agent, content, toolCalls }) {
  const callOf = (call) => (call.arguments === null ? call.name : `${call.name}(${indented(call.arguments)})`);
  return html`
    <div class="thread-message">
      <span class="tag">${joined(role, role === "assistant" && agent)}</span>
      ${content && html`<pre>${asJson(content) ?? content}</pre>`}
      ${toolCalls.map((call) => html`<pre>${callOf(call)}</pre>`)}
    </div>
  `;
}

function Transcript({ path }) {
  const loaded = useLoaded(path, (signal) => api(path, { signal }));
  const show = ({ messages }) => messages.map((message) => html`<${ThreadMessage} ...${message} />`);
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}

export function Threads({ conversation: { id, sessionId } }) {
  const path = `/api/sessions/${encodeURIComponent(sessionId)}/threads`;
  const loaded = useLoaded(path, (signal) => pages(`${path}?limit=1000`, { signal }));
  const row = (thread) => html`
    <${Disclosure}
      class="entry ${thread.parentId ? "child" : ""}"
      summary=${html`<strong>${thread.agent ?? "Main thread"}</strong><span class="gist">${thread.id}</span>`}
      body=${() => html`<${Transcript} path="${path}/${thread.id}" />`}
    />
  `;
  const show = ({ items }) => {
    const own = items.filter(({ conversationId }) => conversationId === id);
    if (own.length) return own.map(row);
    return html`<p class="hint">No threads. A workflow keeps them only if it sets <code>threads</code>.</p>`;
  };
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}
