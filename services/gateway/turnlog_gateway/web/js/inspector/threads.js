import { api, pages } from "../data/api.js";
import { asJson } from "../data/json.js";
import { Disclosure, Loaded } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { html } from "../ui/html.js";
import { useRefreshed } from "../ui/refreshed.js";
import { ChatMessage } from "./chat-message.js";

function ThreadMessage({ role, agent, content, toolCalls }) {
  const label = joined(role, role === "assistant" && agent);
  return html`<${ChatMessage} label=${label} content=${asJson(content) ?? content} toolCalls=${toolCalls} />`;
}

function Transcript({ path, mark }) {
  const loaded = useRefreshed(mark, (signal) => api(path, { signal }));
  const show = ({ messages }) => messages.map((message) => html`<${ThreadMessage} ...${message} />`);
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}

export function Threads({ conversation: { id, sessionId }, mark }) {
  const path = `/api/sessions/${encodeURIComponent(sessionId)}/threads`;
  const loaded = useRefreshed(mark, (signal) => pages(`${path}?limit=1000`, { signal }));
  const row = (thread) => html`
    <${Disclosure}
      key=${thread.id}
      class="entry ${thread.parentId ? "child" : ""}"
      summary=${html`<strong>${thread.agent ?? "Main thread"}</strong><span class="gist">${thread.id}</span>`}
      body=${() => html`<${Transcript} path="${path}/${thread.id}" mark=${mark} />`}
    />
  `;
  const show = ({ items }) => {
    const own = items.filter(({ conversationId }) => conversationId === id);
    if (own.length) return own.map(row);
    return html`<p class="hint">No threads. A workflow keeps them only if it sets <code>threads</code>.</p>`;
  };
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}
