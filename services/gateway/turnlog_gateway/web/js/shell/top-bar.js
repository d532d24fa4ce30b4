import { credentials } from "../data/credentials.js";
import { DrawerCount } from "../staff/links.js";
import { html, useLayoutEffect } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { openDrawer } from "./focus.js";
import { Notices } from "./notices.js";

/** A screen's heading, with its own controls as children, and the notices under it. `tabTitle` names the tab. */
export function TopBar({ state, title, tabTitle = title, children }) {
  useLayoutEffect(() => {
    if (!credentials.ended) document.title = tabTitle ? `${tabTitle} · turnlog` : "turnlog";
  }, [tabTitle]);
  return html`
    <header id="top" class="bar">
      <button
        id="menu"
        class="icon-button"
        title="Conversations"
        aria-controls="sidebar"
        aria-expanded=${state.drawer}
        onClick=${openDrawer}
      >
        ${icon("menu")}
        <${DrawerCount} inbox=${state.inbox} />
      </button>
      <h1 id="title" dir="auto" tabindex="-1" title=${title}>${title}</h1>
      ${children}
    </header>
    ${!state.drawer && html`<${Notices} state=${state} />`}
  `;
}
