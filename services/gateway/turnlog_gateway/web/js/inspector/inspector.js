// The dialog with a conversation's event log and threads.

import { progressMark } from "../state/turn.js";
import { activeTurn } from "../state/turns.js";
import { sees } from "../state/workflows.js";
import { Segments } from "../ui/controls.js";
import { closeDialog, Dialog } from "../ui/dialogs.js";
import { html, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Events } from "./events.js";
import { Threads } from "./threads.js";

const TITLE = "Event log and threads";
/** Each reads again when its `mark` changes. */
const VIEWS = { events: Events, threads: Threads };
const LABELS = { events: "Event log", threads: "Threads" };

function Inspector({ conversation, offered, onClose }) {
  const [shown, show] = useState(offered[0]);
  const labels = Object.fromEntries(offered.map((name) => [name, LABELS[name]]));
  const turn = activeTurn(conversation);
  const mark = `${conversation.version} ${turn ? progressMark(turn) : ""}`;
  return html`
    <${Dialog} class="inspector" aria-label=${TITLE} onClose=${onClose}>
      <header class="bar">
        <${Segments} labels=${labels} value=${shown} choose=${show} />
        <button class="icon-button" title="Close" onClick=${closeDialog}>${icon("close")}</button>
      </header>
      <div key=${shown} class="entries" tabindex="0" role="group" aria-label=${LABELS[shown]}>
        <${VIEWS[shown]} conversation=${conversation} mark=${mark} />
      </div>
    <//>
  `;
}

export function InspectButton({ conversation, workflow }) {
  const [isOpen, setOpen] = useState(false);
  const offered = Object.keys(VIEWS).filter((sight) => sees(workflow, sight));
  if (!offered.length) return null;
  return html`
    <button id="inspect" class="button quiet" title=${TITLE} aria-label=${TITLE} onClick=${() => setOpen(true)}>
      ${icon("log")}<span>Log</span>
    </button>
    ${isOpen && html`<${Inspector} conversation=${conversation} offered=${offered} onClose=${() => setOpen(false)} />`}
  `;
}
