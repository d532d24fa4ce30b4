import { drawNow, update } from "../state/store.js";
import { html, useLayoutEffect, useRef } from "./html.js";

/** A modal dialog, open for as long as it is drawn. The browser gives the focus back when it closes. */
export function Dialog({ children, ...attributes }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    dialog.current.showModal();
    dialog.current.querySelector("input")?.select();
  }, []);
  return html`<dialog ref=${dialog} ...${attributes}>${children}</dialog>`;
}

export const closeDialog = (event) => event.target.closest("dialog").close();

/** Resolves to the form's fields, or to null if the user cancels. */
function ask(title, content, { action, tone = "primary", optional = true }) {
  return new Promise((resolve) => {
    const onClose = ({ target }) => {
      const fields = Object.fromEntries(new FormData(target.querySelector("form")));
      update({ dialog: null });
      drawNow();
      resolve(target.returnValue === "yes" ? fields : null);
    };
    const dialog = () => html`
      <${Dialog} class="question" aria-label=${title} onClose=${onClose}>
        <form method="dialog">
          <h2>${title}</h2>
          ${content}
          <div class="row">
            ${optional && html`<button type="button" class="button" onClick=${closeDialog}>Cancel</button>`}
            <button class="button ${tone}" value="yes">${action}</button>
          </div>
        </form>
      <//>
    `;
    update({ dialog });
  });
}

export async function askForTitle(title) {
  const field = html`
    <label>
      Title
      <input name="title" defaultValue=${title} required maxlength="500" pattern=".*\\S.*" dir="auto" />
    </label>
  `;
  return (await ask("Rename conversation", field, { action: "Rename" }))?.title;
}

export function confirmDelete(title) {
  const warning = html`
    <p><strong dir="auto">${title}</strong> will be erased, with all its versions. You cannot undo this.</p>
  `;
  return ask("Delete conversation?", warning, { action: "Delete", tone: "danger" });
}

export async function askForKey(refusal) {
  // A header can carry only the pattern's characters.
  const content = html`
    <p>This server needs a key. Its operator makes one with <code>turnlog keys create OWNER</code>.</p>
    ${refusal && html`<p class="callout bad" role="alert">${refusal}</p>`}
    <label>API key<input name="key" type="password" required pattern="\\s*[!-~]+\\s*" autocomplete="off" /></label>
    <label class="check"><input name="remember" type="checkbox" />Remember it on this device</label>
  `;
  for (;;) {
    const fields = await ask("Welcome to turnlog", content, { action: "Continue", optional: false });
    if (fields) return { key: fields.key.trim(), remember: "remember" in fields };
  }
}
