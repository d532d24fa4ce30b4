import { credentials } from "../data/credentials.js";
import { StaffLinks } from "../staff/links.js";
import { search } from "../state/list.js";
import { isOwner } from "../state/workflows.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { ConversationList } from "./conversation-list.js";
import { Notices } from "./notices.js";

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "" : next;
  localStorage.setItem("turnlog.theme", dataset.theme);
}

/** The list is one tab stop. The arrow keys move within it, and to the search field. */
function onKeyDown(event) {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move) return;
  const stops = [...event.currentTarget.querySelectorAll("#search, .conversation a")];
  if (!stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + move]?.focus();
}

export function Sidebar({ state }) {
  const { query, shownQuery, items, next } = state.list;
  return html`
    <nav id="sidebar" class=${state.drawer ? "open" : ""} aria-label="Conversations" onKeyDown=${onKeyDown}>
      <a class="brand" href="/"><img src="/static/logo.svg" alt="" width="28" height="28" />turnlog</a>
      ${state.drawer && html`<${Notices} state=${state} />`}
      <a id="new" class="button" href="/">${icon("plus")}New conversation</a>
      <${StaffLinks} state=${state} />
      <label class="search">
        ${icon("search")}
        <input
          id="search"
          type="search"
          placeholder="Search"
          aria-label="Search conversations"
          maxlength="500"
          autocomplete="off"
          value=${query}
          onInput=${(event) => search(event.target.value)}
        />
        <kbd aria-hidden="true">/</kbd>
      </label>
      <${ConversationList}
        items=${items}
        next=${next}
        query=${shownQuery}
        openId=${state.conversation?.id}
        approvals=${state.inbox.approvals}
        forOwner=${isOwner()}
      />
      <footer>
        ${isOwner() && html`<a class="button quiet" href="/docs">${icon("code")}API</a>`}
        ${
          credentials.key &&
          html`<button class="button quiet" onClick=${() => credentials.forget()}>${icon("key")}Forget key</button>`
        }
        <button id="theme" class="icon-button" title="Switch between light and dark" onClick=${switchTheme}>
          ${icon("theme")}
        </button>
      </footer>
    </nav>
  `;
}
