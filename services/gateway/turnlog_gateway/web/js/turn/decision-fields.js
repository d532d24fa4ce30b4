// The fields of a decision: a text, and a tool call's arguments, which can be changed, removed and added.

import { argumentText } from "../state/decisions.js";
import { html, useLayoutEffect, useRef, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";

export function Field({ label, hint, text, type, ...attributes }) {
  return html`
    <label>
      <span>${label}${hint && html` <span class="hint">${hint}</span>`}</span>
      <textarea rows="1" dir="auto" value=${text} onInput=${(event) => type(event.target.value)} ...${attributes} />
    </label>
  `;
}

function NewArgument({ add }) {
  const [name, setName] = useState("");
  const onSubmit = (event) => {
    event.preventDefault();
    if (name.trim()) add(name.trim());
    setName("");
  };
  return html`
    <form class="row" onSubmit=${onSubmit}>
      <input
        aria-label="Name of another argument"
        placeholder="Another argument's name"
        autocapitalize="off"
        spellcheck=${false}
        value=${name}
        onInput=${(event) => setName(event.target.value)}
      />
      <button class="button">Add</button>
    </form>
  `;
}

function hintOf(asked, name) {
  if (!Object.hasOwn(asked, name)) return "JSON, or else text";
  return typeof asked[name] === "object" && "JSON";
}

export function ArgumentFields({ approval: { arguments: asked }, edits, type }) {
  const textOf = (name) => (Object.hasOwn(edits, name) ? edits[name] : argumentText(asked, name));
  const edit = (name, text) => type({ edits: { ...edits, [name]: text } });
  const names = Object.keys({ ...asked, ...edits }).filter((name) => textOf(name) !== null);
  const removed = Object.keys(asked).filter((name) => !names.includes(name));

  const fields = useRef();
  /** The argument whose field takes the focus once it is drawn. With no such field, that for a new name does. */
  const [focus, setFocus] = useState({ name: names[0] });
  useLayoutEffect(() => {
    const isInUse = fields.current.closest(".approval").contains(document.activeElement);
    const field = fields.current.querySelectorAll("textarea")[names.indexOf(focus.name)];
    if (isInUse) (field ?? fields.current.querySelector("input")).focus();
  }, [focus]);

  const add = (name) => {
    edit(name, textOf(name) ?? argumentText(asked, name) ?? "");
    setFocus({ name });
  };
  const remove = (name) => {
    fields.current.querySelector("input").focus();
    edit(name, null);
  };
  const argument = (name) => html`
    <div key=${name} class="argument">
      <${Field}
        label=${name}
        hint=${hintOf(asked, name)}
        text=${textOf(name)}
        type=${(text) => edit(name, text)}
        spellcheck=${false}
      />
      <button class="icon-button" title="Remove ${name}" onClick=${() => remove(name)}>${icon("close")}</button>
    </div>
  `;
  return html`
    <div class="arguments" role="group" aria-label="Arguments" ref=${fields}>
      ${names.map(argument)}
      ${removed.length > 0 && html`<p class="hint">Removed: ${removed.join(", ")}</p>`}
      <${NewArgument} add=${add} />
    </div>
  `;
}
