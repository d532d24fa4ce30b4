import { clearNotice } from "../state/notices.js";
import { html, prose } from "../ui/html.js";
import { icon } from "../ui/icons.js";

const LOST = "Connection lost. Reconnecting… Running turns are not affected.";

function Notice({ text, tone }) {
  return html`
    <p class="callout ${tone}">
      <span>${prose(text)}</span>
      <button class="icon-button" title="Dismiss" onClick=${clearNotice}>${icon("close")}</button>
    </p>
  `;
}

export function Notices({ state: { notice, connectionLost } }) {
  return html`
    <div id="notices" role="alert">
      ${connectionLost && html`<p class="callout warn">${LOST}</p>`}
      ${notice && html`<${Notice} ...${notice} />`}
    </div>
  `;
}
