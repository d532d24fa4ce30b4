// The message box.

import { focusBox, touch } from "../shell/focus.js";
import { attach, detach, isBlank, isUploading, updateDraft } from "../state/draft.js";
import { maySend, questionToAnswer, sendDraft, willQueue, writesAsStaff } from "../state/sending.js";
import { stop } from "../state/turn-actions.js";
import { activeTurn } from "../state/turns.js";
import { chooseProvider, isOwner, providerOf } from "../state/workflows.js";
import { Action } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { html, useRef, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { DemoNote, NoWorker, StaffNote } from "./composer-notes.js";
import { Files } from "./files.js";
import { Inputs, needsInputs } from "./inputs.js";

/** On a touch screen Enter adds a line, since there is no Shift. */
export const isSendKey = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && !touch.matches;

function onKeyDown(event) {
  if (!isSendKey(event)) return;
  event.preventDefault();
  sendDraft();
}

/** Text that is copied from a document may come with a picture of itself, which nobody means to attach. */
function onPaste(event) {
  const { files, types } = event.clipboardData;
  if (!files.length || event.target.readOnly || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach(files);
}

function AttachButton({ off }) {
  const picker = useRef();
  const onChange = ({ target }) => {
    attach(target.files);
    target.value = "";
  };
  return html`
    <${Action} class="icon-button" title="Attach files" off=${off} act=${() => picker.current.click()}>
      ${icon("attach")}
    <//>
    <input ref=${picker} type="file" multiple hidden onChange=${onChange} />
  `;
}

function ProviderMenu({ workflow, provider }) {
  const choices = Object.entries(workflow?.providers ?? {}).map(([name, model]) => [name, joined(name, model)]);
  if (!workflow?.provider) choices.unshift(["", "Default provider"]);
  if (choices.length < 2) return null;
  const onChange = (event) => chooseProvider(event.target.value);
  return html`
    <select id="provider" aria-label="Provider" value=${provider ?? ""} onChange=${onChange}>
      ${choices.map(([name, label]) => html`<option value=${name}>${label}</option>`)}
    </select>
  `;
}

function placeholderOf(conversation, hasVersions) {
  if (questionToAnswer(conversation)) return "Answer the question";
  return hasVersions ? "Ask a question, or ask for a change" : "Write a message";
}

/** Stop and Send each keep a place of their own, so that a click meant for one never finds the other. */
function Buttons({ state, workflow }) {
  const { conversation, draft } = state;
  const active = activeTurn(conversation);
  const mayStop = active && (isOwner() || active.source !== "approval");
  const sendAndGoOn = () => {
    focusBox();
    return sendDraft();
  };
  const cannotSend = !maySend(state) || isBlank(draft) || isUploading(draft);
  return html`
    ${mayStop && html`<${Action} id="stop" act=${() => stop(active)}>${icon("stop")}Stop<//>`}
    <${Action} id="send" class="button primary" off=${cannotSend} act=${sendAndGoOn}>
      ${icon("up")}${willQueue(conversation, workflow) ? "Queue" : "Send"}
    <//>
  `;
}

/** Whether the fields are open: as the user set them for this conversation, or else if one may be missing. */
function useInputsOpen(conversation, workflow) {
  const [chosen, setChosen] = useState({});
  const place = conversation?.id ?? workflow?.name;
  if (!workflow?.inputNames.length) return [false];
  const last = conversation?.turns.at(-1);
  const mayLackOne = needsInputs(workflow) && (!last || last.status === "failed");
  const isOpen = chosen.place === place ? chosen.isOpen : mayLackOne;
  return [isOpen, () => setChosen({ place, isOpen: !isOpen })];
}

export function Composer({ state, workflow, hasVersions }) {
  const { conversation, draft, sending } = state;
  const [inputsAreOpen, toggleInputs] = useInputsOpen(conversation, workflow);
  if (conversation?.phase === "missing" && isBlank(draft)) return null;
  const provider = providerOf(workflow, state.chosenProvider);
  const hasInputs = workflow?.inputNames.length > 0;
  return html`
    <div class="column">
      ${workflow?.ready === false && html`<${NoWorker} />`}
      ${writesAsStaff(conversation) && html`<${StaffNote} conversation=${conversation} />`}
      <div id="composer">
        ${inputsAreOpen && html`<${Inputs} state=${state} workflow=${workflow} />`}
        <${Files} files=${draft.files} remove=${!sending && detach} />
        <textarea
          id="message"
          rows="1"
          aria-label="Message"
          dir="auto"
          autocomplete="off"
          placeholder=${placeholderOf(conversation, hasVersions)}
          readOnly=${sending}
          value=${draft.text}
          onInput=${(event) => updateDraft({ text: event.target.value })}
          onKeyDown=${onKeyDown}
          onPaste=${onPaste}
        />
        <div class="row">
          <${AttachButton} off=${sending} />
          ${
            hasInputs &&
            html`<button class="icon-button" title="Inputs" aria-expanded=${inputsAreOpen} onClick=${toggleInputs}>
            ${icon("inputs")}
          </button>`
          }
          <${ProviderMenu} workflow=${workflow} provider=${provider} />
          <span class="keys hint"><span><kbd>Enter</kbd> sends, <kbd>Shift+Enter</kbd> adds a line</span></span>
          <${Buttons} state=${state} workflow=${workflow} />
        </div>
      </div>
      ${provider === "demo" && isOwner() && html`<${DemoNote} />`}
    </div>
  `;
}
