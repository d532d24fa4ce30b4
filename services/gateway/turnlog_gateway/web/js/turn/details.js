// "Agent details": what a turn's card opens to.

import { loadWhole } from "../state/turn-actions.js";
import { isActive } from "../state/turn.js";
import { isOwner } from "../state/workflows.js";
import { Disclosure, Loaded } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { Steps } from "./steps.js";

function LoadingWhole({ turn }) {
  return html`<${Loaded} loaded=${useLoaded(turn.turnId, () => loadWhole(turn))} />`;
}

function Body({ turn, workflow }) {
  // An unfinished turn gets its texts from its stream.
  const lacksTexts = turn.isBrief && !isActive(turn);
  const model = joined(turn.model && `Model: ${turn.model}`, turn.provider !== turn.model && turn.provider);
  return html`
    <div class="steps">
      <${Steps} turn=${turn} workflow=${workflow} />
      ${lacksTexts && html`<${LoadingWhole} turn=${turn} />`}
      ${model && html`<p class="hint">${model}</p>`}
    </div>
  `;
}

export function TurnDetails({ turn, workflow }) {
  if (!turn.steps.length && !isOwner()) return null;
  const body = () => html`<${Body} turn=${turn} workflow=${workflow} />`;
  return html`<${Disclosure} class="details" summary="Agent details" body=${body} />`;
}
