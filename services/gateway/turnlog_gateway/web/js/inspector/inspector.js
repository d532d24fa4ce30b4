// The dialog with a conversation's event log and threads.

import { sees } from "../state/workflows.js";
import { Segments } from "../ui/controls.js";
import { closeDialog, Dialog } from "../ui/dialogs.js";
import { html, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Events } from "./events.js";
import { Threads } from "./threads.js";

const TITLE = "Event log and threads";
const VIEWS = { events: Events, threads: Threads };
const LABELS = { events: "Event log", threads: "Threads" };

function Inspector({ conversation, offered, onClose }) {
  const [shown, show] = useState(offered[0]);
  const labels = Object.fromEntries(offered.map((name) => [name, LABELS[name]]));
  return html`
    <${Dialog} class="inspector" aria-label=${TITLE} onClose=${onClose}>
      <header class="bar">
        <${Segments} labels=${labels} value=${shown} choose=${show} />
        <button class="icon-button" title="Close" onClick=${closeDialog}>${icon("close")}</button>
      </header>
      <div class="entries"><${VIEWS[shown]} conversation=${conversation} /></div>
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
