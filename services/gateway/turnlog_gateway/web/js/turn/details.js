// "Agent details": what a turn's card opens to.

import { api } from "../data/api.js";
import { loadWhole } from "../state/turn-actions.js";
import { isActive, progressMark } from "../state/turn.js";
import { isOwner } from "../state/workflows.js";
import { Disclosure, Loaded } from "../ui/controls.js";
import { cost, counted, joined } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html, prose } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";
import { useRefreshed } from "../ui/refreshed.js";
import { Calls, CallsOfTurn, callsPath } from "./calls.js";
import { Steps } from "./steps.js";
import { ToolCall } from "./tool-call.js";
import { failedTools } from "./troubles.js";

function LoadingWhole({ turn }) {
  return html`<${Loaded} loaded=${useLoaded(turn.turnId, () => loadWhole(turn))} />`;
}

function Router({ turn, calls }) {
  if (!calls.length) return null;
  const hint = joined(counted(calls.length, "call"), turn.routerFallback && "fell back");
  const name = turn.route ? `Router → ${turn.route}` : "Router";
  const summary = html`<span class="name">${name}</span><span class="hint">${hint}</span>`;
  const body = () => html`
    <div class="step-body">
      ${turn.routerFallback && html`<p class="callout warn">${prose(turn.routerFallback)}</p>`}
      <${Calls} turn=${turn} calls=${calls} />
    </div>
  `;
  return html`<${Disclosure} class="overview router" summary=${summary} body=${body} />`;
}

/** Each is also under its step, which may be one of hundreds and may have ended well. */
function Failures({ turn, calls }) {
  const ofModels = calls.filter(({ errorCode }) => errorCode);
  const ofTools = failedTools(turn);
  const count = ofModels.length + ofTools.length;
  if (!count) return null;
  const toolRow = ({ agent, call }) => html`<${ToolCall} call=${call} agent=${agent} />`;
  const body = () => html`
    <div class="step-body">
      <${Calls} turn=${turn} calls=${ofModels} namesSteps />
      <${LongList} items=${ofTools} draw=${(some) => some.map(toolRow)} />
    </div>
  `;
  const summary = html`<span class="name">${counted(count, "failed call")}</span>`;
  return html`<${Disclosure} class="overview failures" summary=${summary} body=${body} />`;
}

function StepsAndCalls({ turn }) {
  const loaded = useRefreshed(progressMark(turn), (signal) => api(callsPath(turn), { signal }));
  const calls = loaded.value ?? [];
  const total = ({ length }) =>
    html`<p class="hint">${counted(length, "model call")}${isActive(turn) && " so far"}</p>`;
  return html`
    <${Failures} turn=${turn} calls=${calls} />
    <${Router} turn=${turn} calls=${calls.filter(({ stepId }) => stepId === null)} />
    <${CallsOfTurn.Provider} value=${calls}><${Steps} turn=${turn} /><//>
    <${Loaded} loaded=${loaded} show=${total} />
  `;
}

function Body({ turn }) {
  // An unfinished turn gets its texts from its stream.
  const lacksTexts = turn.isBrief && !isActive(turn);
  const model = joined(turn.model && `Model: ${turn.model}`, turn.provider !== turn.model && turn.provider);
  // The stream tells a turn's usage only at its end.
  const totals = joined(model, !isActive(turn) && cost(turn.usage));
  return html`
    <div class="steps">
      <${isOwner() ? StepsAndCalls : Steps} turn=${turn} />
      ${lacksTexts && html`<${LoadingWhole} turn=${turn} />`}
      ${totals && html`<p class="hint">${totals}</p>`}
    </div>
  `;
}

export function TurnDetails({ turn }) {
  if (!turn.steps.length && !isOwner()) return null;
  const body = () => html`<${Body} turn=${turn} />`;
  return html`<${Disclosure} class="details" summary="Agent details" body=${body} />`;
}
