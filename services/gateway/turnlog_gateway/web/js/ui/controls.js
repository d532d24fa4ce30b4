// Controls that do more than call a function.

import { announce, attempt } from "../state/notices.js";
import { h } from "./dom.js";
import { html, prose, useEffect, useRef, useState } from "./html.js";
import { icon } from "./icons.js";

const COPIED_MS = 1500;
const DOWNLOAD_MS = 60_000;

/** A button that runs `act` once at a time, and shows its error. It keeps the focus while it is busy or `off`. */
export function Action({ act, off = false, buttonRef, children, ...attributes }) {
  const [isBusy, setBusy] = useState(false);
  const onClick = async (event) => {
    // The second click of a double click may land on a button that the first has brought there.
    if (isBusy || off || event.detail > 1) return;
    setBusy(true);
    await attempt(act);
    setBusy(false);
  };
  return html`
    <button class="button" ref=${buttonRef} aria-disabled=${isBusy || off} onClick=${onClick} ...${attributes}>
      ${children}
    </button>
  `;
}

/** Loads a list's next page when it is clicked or scrolled into view. Give it that page's path as its `key`. */
export function MoreButton({ load, children }) {
  const button = useRef();
  useEffect(() => {
    const watcher = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && button.current?.click());
    watcher.observe(button.current);
    return () => watcher.disconnect();
  }, []);
  return html`<${Action} class="button quiet more" buttonRef=${button} act=${load}>${children}<//>`;
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page on plain HTTP has only the older way.
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", put, { once: true });
  document.execCommand("copy");
}

export function CopyButton({ text, title }) {
  const [isCopied, setCopied] = useState(false);
  const act = async () => {
    await copy(text);
    announce("Copied.");
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  return html`<${Action} class="icon-button" title=${title} act=${act}>${icon(isCopied ? "check" : "copy")}<//>`;
}

/** Saves it under this name. It has no type that a browser would open as a page of this origin. */
export function download(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

/** A <details> that draws `body()` only while it is open. */
export function Disclosure({ summary, body, summaryState, ...attributes }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <details ...${attributes} onToggle=${(event) => setOpen(event.target.open)}>
      <summary data-state=${summaryState}>${summary}</summary>
      ${isOpen && body()}
    </details>
  `;
}

/** One of a few choices. `labels` has the label of each value. */
export function Segments({ labels, value, choose, ...attributes }) {
  const button = ([each, label]) =>
    html`<button value=${each} aria-pressed=${each === value} onClick=${() => choose(each)}>${label}</button>`;
  return html`<div class="segments" role="group" ...${attributes}>${Object.entries(labels).map(button)}</div>`;
}

/** What `useLoaded` gave: `show(value)` once there is one. */
export function Loaded({ loaded: { value, error }, show }) {
  if (error) return html`<p class="callout bad">${prose(error.message)}</p>`;
  return value === undefined ? html`<p class="hint loading">Loading…</p>` : show(value);
}
