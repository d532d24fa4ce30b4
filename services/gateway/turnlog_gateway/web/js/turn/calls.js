// Model calls, for the owner: each opens to its request and its reply.

import { api } from "../data/api.js";
import { indented } from "../data/json.js";
import { ChatMessage } from "../inspector/chat-message.js";
import { CopyButton, Disclosure, Loaded } from "../ui/controls.js";
import { cost, counted, duration, joined, secondsBetween, timeOfDay, tokens, usageInFull } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { createContext, html, prose } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";

/** All the calls of the turn whose details are being drawn. */
export const CallsOfTurn = createContext([]);

export const callsPath = ({ conversationId, turnId }) => `/api/conversations/${conversationId}/turns/${turnId}/calls`;

function SentMessage({ role, content, tool_calls: calls = [], attachments = [] }) {
  const toolCalls = calls.map((call) => call.function);
  const label = joined(role, ...attachments.map(({ name }) => name));
  return html`<${ChatMessage} label=${label} content=${content} toolCalls=${toolCalls} />`;
}

function Request({ whyNotExact, messages, tools, parameters }) {
  const json = (summary, value) =>
    html`<${Disclosure} summary=${summary} body=${() => html`<pre>${indented(value)}</pre>`} />`;
  const doubt = whyNotExact && html`<p class="callout warn">${whyNotExact}</p>`;
  if (!messages.length) return doubt;
  return html`
    <header>
      <h4>Request</h4>
      <${CopyButton} text=${indented({ messages, tools, parameters })} title="Copy the request as JSON" />
    </header>
    ${doubt}
    ${messages.map((message) => html`<${SentMessage} ...${message} />`)}
    ${tools.length > 0 && json(`${counted(tools.length, "tool")} offered`, tools)}
    ${json("Parameters", parameters)}
  `;
}

function Reply({ text, toolCalls }) {
  if (!text && !toolCalls.length) return null;
  return html`
    <section aria-label="Reply"><h4>Reply</h4><${ChatMessage} content=${text} toolCalls=${toolCalls} /></section>
  `;
}

function CallBody({ turn, call }) {
  const path = `${callsPath(turn)}/${call.n}/request`;
  const loaded = useLoaded(path, (signal) => api(path, { signal }));
  return html`
    <div class="call-body">
      <p class="hint">${joined(timeOfDay(call.startedAt), call.provider, call.model, usageInFull(call.usage))}</p>
      ${call.error && html`<p class="callout bad">${prose(call.error)}</p>`}
      <section aria-label="Request">
        <${Loaded} loaded=${loaded} show=${(request) => html`<${Request} ...${request} />`} />
      </section>
      <${Reply} ...${call} />
    </div>
  `;
}

function Call({ turn, call, place }) {
  const { n, errorCode, usage, startedAt, endedAt } = call;
  const summary = html`
    <span class="name">${joined(`Call ${n}`, place)}</span>
    ${errorCode && html`<code>${errorCode}</code>`}
    <span class="hint">${joined(duration(secondsBetween(startedAt, endedAt)), tokens(usage), cost(usage))}</span>
  `;
  const body = () => html`<${CallBody} turn=${turn} call=${call} />`;
  return html`<${Disclosure} class="call ${errorCode ? "failed" : ""}" summary=${summary} body=${body} />`;
}

/** With `namesSteps`, each says whose it is. */
export function Calls({ turn, calls, namesSteps = false }) {
  const row = (call) =>
    html`<${Call} key=${call.n} turn=${turn} call=${call} place=${namesSteps && (call.stepId ?? "router")} />`;
  return html`<${LongList} items=${calls} draw=${(some) => some.map(row)} />`;
}
