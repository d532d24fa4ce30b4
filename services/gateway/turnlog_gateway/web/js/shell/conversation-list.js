import { forgetDraft } from "../state/draft.js";
import { erase, loadMoreRows, rename } from "../state/list.js";
import { go } from "../state/navigation.js";
import { attempt } from "../state/notices.js";
import { state } from "../state/store.js";
import { MoreButton } from "../ui/controls.js";
import { askForTitle, confirmDelete } from "../ui/dialogs.js";
import { joined, period } from "../ui/format.js";
import { html, memo, useLayoutEffect, useRef } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { focusOn } from "./focus.js";

// A row's buttons are hidden once the focus leaves it, so the browser cannot give it back to them.
const focusRow = (id) => focusOn(`#conversations [href="/c/${id}"]`, "#new");

async function askToRename(id, title) {
  const typed = await askForTitle(title);
  focusRow(id);
  if (typed) await rename(id, typed);
}

async function askToDelete(id, title) {
  const isConfirmed = await confirmDelete(title);
  focusRow(id);
  if (!isConfirmed) return;
  await erase(id);
  forgetDraft(id);
  focusOn("#new");
  if (state.conversation?.id === id) await go("/", { replace: true });
}

const Row = memo(({ id, title, about, isFork, isWaiting, isOpen, isTabStop }) => {
  const label = title || "Untitled";
  return html`
    <div class="conversation">
      <a href="/c/${id}" title=${label} aria-current=${isOpen ? "page" : null} tabindex=${isTabStop ? 0 : -1}>
        <span dir="auto">${label}</span>
        <small>
          ${isWaiting && html`<b class="mark warn">waiting</b>`}
          ${isFork && html`<b class="mark">fork</b>`}
          ${about}
        </small>
      </a>
      <button class="icon-button" title="Rename" onClick=${() => attempt(() => askToRename(id, title))}>
        ${icon("edit")}
      </button>
      <button class="icon-button" title="Delete" onClick=${() => attempt(() => askToDelete(id, label))}>
        ${icon("trash")}
      </button>
    </div>
  `;
});

function rowsOf(items, openId, forOwner, approvals) {
  // A conversation with a background approval is idle.
  const awaited = new Set(approvals?.map(({ conversationId }) => conversationId));
  const tabStop = items.find(({ id }) => id === openId) ?? items[0];
  const row = (item) => html`
    <${Row}
      key=${item.id}
      id=${item.id}
      title=${item.title}
      about=${joined(forOwner && item.user, item.workflow)}
      isFork=${Boolean(item.forkedFrom)}
      isWaiting=${item.status === "waiting" || awaited.has(item.id)}
      isOpen=${item.id === openId}
      isTabStop=${item === tabStop}
    />
  `;
  const groups = [...Map.groupBy(items, (item) => period(item.lastActivity))];
  return groups.flatMap(([heading, group]) => [html`<h2 key=${heading}>${heading}</h2>`, ...group.map(row)]);
}

/** `items` is null until the first reading. */
export const ConversationList = memo(({ items, next, query, openId, forOwner, approvals }) => {
  const list = useRef();
  useLayoutEffect(() => {
    list.current.scrollTop = 0;
  }, [query]);
  const nothing = query ? "Nothing matches." : "Your conversations will be listed here.";
  return html`
    <div id="conversations" ref=${list}>
      ${items?.length === 0 && html`<p>${nothing}</p>`}
      ${items && rowsOf(items, openId, forOwner, approvals)}
      ${next && html`<${MoreButton} key=${next} load=${loadMoreRows}>Show more<//>`}
    </div>
  `;
});
