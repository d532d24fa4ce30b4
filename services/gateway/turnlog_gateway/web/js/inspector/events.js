// The raw log. It opens at its end, and stays there as it grows unless the user has moved away.

import { pages } from "../data/api.js";
import { indented } from "../data/json.js";
import { focusOn } from "../shell/focus.js";
import { Action, Disclosure, Loaded } from "../ui/controls.js";
import { joined, timeOfDay } from "../ui/format.js";
import { html, memo, useLayoutEffect, useRef, useState } from "../ui/html.js";
import { useRefreshed } from "../ui/refreshed.js";

const AT_A_TIME = 200;
const MAX_GIST_CHARS = 200;
const NEAR_END_PX = 40;

function gistOf(data) {
  const place = data.stepId ?? data.step_id ?? data.call;
  const words = data.message ?? data.route ?? data.error ?? data.failure?.error ?? data.title ?? data.workflow;
  const gist = joined(typeof place === "string" && place, words);
  return gist.length > MAX_GIST_CHARS ? `${gist.slice(0, MAX_GIST_CHARS)}…` : gist;
}

const EventRow = memo(({ event }) => {
  const { version, type, at, data } = event;
  const summary = html`
    <span class="version">${version}</span>
    <code>${type}</code>
    <span class="gist" dir="auto">${gistOf(data)}</span>
    <time datetime=${at}>${timeOfDay(at)}</time>
  `;
  const body = () => html`<pre>${indented(event)}</pre>`;
  return html`<${Disclosure} class="entry" data-type=${type} summary=${summary} body=${body} />`;
});

const pageStart = (lastVersion) => Math.max(lastVersion - AT_A_TIME, 0);

async function withNewer({ path, version }, signal, known = []) {
  const after = known.at(-1)?.version ?? pageStart(version);
  const { items } = await pages(`${path}/events?after=${after}`, { signal });
  return [...known, ...items];
}

async function eventsBefore({ path }, { version }) {
  const reachesKnown = (items) => items.at(-1).version >= version - 1;
  const { items } = await pages(`${path}/events?after=${pageStart(version - 1)}&limit=${AT_A_TIME}`, {}, reachesKnown);
  return items.filter((event) => event.version < version);
}

function Rows({ conversation, latest }) {
  const [earlier, setEarlier] = useState([]);
  const events = [...earlier, ...latest];
  const rows = useRef();
  // Measured here, since the page still shows the rows from before this drawing.
  const pane = rows.current?.parentElement;
  const wasAtEnd = !pane || pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END_PX;
  useLayoutEffect(() => {
    if (wasAtEnd) rows.current.scrollIntoView({ block: "end" });
  }, [latest.length]);
  const showEarlier = async () => {
    setEarlier([...(await eventsBefore(conversation, events[0])), ...earlier]);
    focusOn(".entries");
  };
  return html`
    <div ref=${rows}>
      ${events[0]?.version > 1 && html`<${Action} class="button quiet more" act=${showEarlier}>Show earlier events<//>`}
      ${events.map((event) => html`<${EventRow} key=${event.version} event=${event} />`)}
    </div>
  `;
}

export function Events({ conversation, mark }) {
  const loaded = useRefreshed(mark, (signal, known) => withNewer(conversation, signal, known));
  const show = (latest) => html`<${Rows} conversation=${conversation} latest=${latest} />`;
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}
