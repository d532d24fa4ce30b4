// The whole page, as a function of the state.

import { screenAt } from "./screens.js";
import { closeDrawer, skipToBox } from "./shell/focus.js";
import { Sidebar } from "./shell/sidebar.js";
import { html } from "./ui/html.js";

export function App({ state }) {
  const Screen = screenAt(state.path) ?? screenAt("/");
  const skipsTo = Screen === screenAt("/") ? "the message box" : "the content";
  return html`
    <button id="skip" class="button primary" onClick=${skipToBox}>Skip to ${skipsTo}</button>
    <${Sidebar} state=${state} />
    ${state.drawer && html`<div id="scrim" onClick=${closeDrawer} />`}
    <main inert=${state.drawer}><${Screen} state=${state} /></main>
    <div id="announcer" class="unseen" role="status">
      <span key=${state.announcement}>${state.announcement.text}</span>
    </div>
    ${state.dialog?.()}
  `;
}
