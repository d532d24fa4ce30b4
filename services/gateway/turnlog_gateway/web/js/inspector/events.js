import { page } from "../data/api.js";
import { indented } from "../data/json.js";
import { Disclosure, Loaded, MoreButton } from "../ui/controls.js";
import { timeOfDay } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html, useState } from "../ui/html.js";

function EventRow({ event }) {
  const { version, type, at, data } = event;
  const gist = data.message ?? data.route ?? data.error ?? data.stepId ?? data.step_id ?? data.title ?? data.workflow;
  const summary = html`
    <span class="version">${version}</span>
    <code>${type}</code>
    <span class="gist">${gist?.slice(0, 200)}</span>
    <time datetime=${at}>${timeOfDay(at)}</time>
  `;
  const body = () => html`<pre>${indented(event)}</pre>`;
  return html`<${Disclosure} class="entry" data-type=${type} summary=${summary} body=${body} />`;
}

function EventPage({ path }) {
  const loaded = useLoaded(path, (signal) => page(path, { signal }));
  const [wantsMore, setWantsMore] = useState(false);
  const show = ({ items, next }) => html`
    ${items.map((event) => html`<${EventRow} event=${event} />`)}
    ${next && wantsMore && html`<${EventPage} path=${next} />`}
    ${next && !wantsMore && html`<${MoreButton} load=${() => setWantsMore(true)}>Show more<//>`}
  `;
  return html`<${Loaded} loaded=${loaded} show=${show} />`;
}

export const Events = ({ conversation }) => html`<${EventPage} path="${conversation.path}/events?limit=200" />`;
