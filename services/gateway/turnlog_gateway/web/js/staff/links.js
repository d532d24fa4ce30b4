// The ways to the owner's screens.

import { waitingCount } from "../state/inbox.js";
import { isOwner } from "../state/workflows.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";

/** A newcomer has nothing to find there yet. */
function isNewcomer({ path, list, inbox }) {
  return path === "/" && !list.items?.length && !list.shownQuery && !waitingCount(inbox);
}

export function StaffLinks({ state }) {
  if (!isOwner() || isNewcomer(state)) return null;
  const count = waitingCount(state.inbox);
  const current = (path) => (state.path === path ? "page" : null);
  return html`
    <div class="staff-links">
      <a class="button quiet" href="/inbox" aria-current=${current("/inbox")}>
        ${icon("inbox")}Inbox${count && html` <b class="count">${count}<span class="unseen"> waiting</span></b>`}
      </a>
      <a class="button quiet" href="/usage" aria-current=${current("/usage")}>${icon("chart")}Usage</a>
    </div>
  `;
}

/** For the button that opens the drawer, which hides the links. */
export function DrawerCount({ inbox }) {
  const count = waitingCount(inbox);
  return count && html`<b class="count" aria-hidden="true">${count}</b>`;
}
