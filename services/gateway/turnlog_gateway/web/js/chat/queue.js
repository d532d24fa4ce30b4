// The turns that wait to start: queued behind the running one, or scheduled for later.

import { withdraw } from "../state/turn-actions.js";
import { isOwner, wrote } from "../state/workflows.js";
import { Action } from "../ui/controls.js";
import { dateAndTime, joined } from "../ui/format.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Files } from "./files.js";

const ORIGINS = { owner: "from staff", approval: "follows an approval" };

function QueuedTurn({ turn, user }) {
  const when = turn.notBefore ? `Scheduled for ${dateAndTime(turn.notBefore)}` : "Queued";
  const mayCancel = turn.source !== "approval" && (isOwner() || wrote(turn, user));
  return html`
    <li>
      ${icon("clock")}
      <div>
        <p class="hint">${joined(when, ORIGINS[turn.source])}</p>
        <p class="plain" dir="auto">${turn.message}</p>
        <${Files} files=${turn.attachments} />
      </div>
      ${mayCancel && html`<${Action} class="button quiet" act=${() => withdraw(turn)}>Cancel<//>`}
    </li>
  `;
}

export function Queue({ turns, user }) {
  return html`
    <ol id="queue" aria-label="Turns that wait to start">
      ${turns.map((turn) => html`<${QueuedTurn} key=${turn.turnId} turn=${turn} user=${user} />`)}
    </ol>
  `;
}
