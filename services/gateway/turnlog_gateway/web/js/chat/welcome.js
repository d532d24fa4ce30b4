// What the chat shows in place of turns.

import { isBlank, moveDraft } from "../state/draft.js";
import { sendExample } from "../state/sending.js";
import { state } from "../state/store.js";
import { chooseWorkflow } from "../state/workflows.js";
import { Action } from "../ui/controls.js";
import { counted } from "../ui/format.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";

const MAX_DOTS = 7;

function Choice({ workflow: { name, agents }, isChosen }) {
  return html`
    <label class="choice">
      <input type="radio" name="workflow" class="unseen" checked=${isChosen} onChange=${() => chooseWorkflow(name)} />
      <span class="team" aria-hidden="true">${agents.slice(0, MAX_DOTS).map(() => html`<i />`)}</span>
      <strong>${name}</strong>
      <small>${counted(agents.length, "agent")}</small>
    </label>
  `;
}

function Example({ text }) {
  return html`<${Action} class="example" act=${() => sendExample(text)}><span>${text}</span>${icon("arrow")}<//>`;
}

/** `choices` is empty for a conversation that already has its workflow. */
export function Welcome({ choices, current }) {
  return html`
    <div id="welcome">
      <h2>What shall the team work on?</h2>
      ${
        choices.length > 0 &&
        html`<fieldset>
        <legend>Choose a workflow</legend>
        ${choices.map((workflow) => html`<${Choice} workflow=${workflow} isChosen=${workflow === current} />`)}
      </fieldset>`
      }
      <div class="about">
        ${current?.description && html`<p>${current.description}</p>`}
        ${current?.examples.map((text) => html`<${Example} text=${text} />`)}
      </div>
    </div>
  `;
}

export function Missing() {
  const takeDraftAlong = () => isBlank(state.draft) || moveDraft(null);
  return html`
    <div id="welcome">
      <h2>No such conversation</h2>
      <p>It was deleted, or it belongs to someone else.</p>
      <a class="button primary" href="/" onClick=${takeDraftAlong}>Start a new one</a>
    </div>
  `;
}
