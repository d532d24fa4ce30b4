// Fields for a workflow's inputs. An empty one leaves the input as the conversation or the workflow has it.

import { updateDraft } from "../state/draft.js";
import { html } from "../ui/html.js";

const hasDefault = (workflow, name) => Object.hasOwn(workflow.inputs, name);

export const needsInputs = (workflow) => workflow.inputNames.some((name) => !hasDefault(workflow, name));

function defaultOf(workflow, name) {
  if (!hasDefault(workflow, name)) return "No default";
  const value = workflow.inputs[name];
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function Inputs({ state: { conversation, draft, sending }, workflow }) {
  const typed = draft.inputs;
  const field = (name) => html`
    <label key=${name}>
      <span>${name}</span>
      <input
        dir="auto"
        autocomplete="off"
        placeholder=${conversation ? "As at the start" : defaultOf(workflow, name)}
        readOnly=${sending}
        value=${Object.hasOwn(typed, name) ? typed[name] : ""}
        onInput=${(event) => updateDraft({ inputs: { ...typed, [name]: event.target.value } })}
      />
    </label>
  `;
  return html`<div id="inputs" role="group" aria-label="Inputs">${workflow.inputNames.map(field)}</div>`;
}
