// The inbox: every approval that waits for a decision.

import { refreshInbox, waitingCount } from "../state/inbox.js";
import { html, useEffect, useRef } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";
import { InboxItem } from "./inbox-item.js";
import { OwnersScreen } from "./owners-screen.js";

const POLL_MS = 5000;

function summaryOf(inbox) {
  const count = waitingCount(inbox);
  if (!count) return "Nothing waits for a decision.";
  const sentence = count === "1" ? "1 approval waits." : `${count} approvals wait.`;
  return inbox.hasMore ? `${sentence} The rest appear as these are decided.` : sentence;
}

/** What has ended stays, and what is new comes last, so that no approval takes the place of one that is being read. */
function Items({ inbox }) {
  const { current: seen } = useRef(new Map());
  for (const approval of inbox.approvals) seen.set(approval.approvalId, approval);
  const listed = new Set(inbox.approvals.map(({ approvalId }) => approvalId));
  const item = (approval) => html`
    <${InboxItem}
      key=${approval.approvalId}
      listed=${approval}
      missedAt=${listed.has(approval.approvalId) ? null : inbox.readAt}
    />
  `;
  return html`
    <p class="summary" role="status">${summaryOf(inbox)}</p>
    <${LongList} items=${[...seen.values()]} draw=${(some) => some.map(item)} />
  `;
}

export function InboxScreen({ state }) {
  useEffect(() => {
    refreshInbox();
    const timer = setInterval(refreshInbox, POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return html`
    <${OwnersScreen} state=${state} title="Inbox">
      ${state.inbox.approvals ? html`<${Items} inbox=${state.inbox} />` : html`<p class="hint loading">Loading…</p>`}
    <//>
  `;
}
