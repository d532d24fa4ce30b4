// The owner's open approvals, in all conversations. No stream spans those, so the list is read again from time to time.

import { page } from "../data/api.js";
import { paced } from "../data/timing.js";
import { refreshList } from "./list.js";
import { attempt } from "./notices.js";
import { state, update } from "./store.js";
import { isOwner } from "./workflows.js";

const MAX_APPROVALS = 200;
const REFRESH_MS = 250;

const idsOf = (approvals) => approvals.map(({ approvalId }) => approvalId).join();

async function readInbox() {
  if (document.hidden || !isOwner()) return;
  const { items, next } = await page(`/api/approvals?limit=${MAX_APPROVALS}`);
  const before = state.inbox.approvals;
  const hasChanged = before === null || idsOf(before) !== idsOf(items);
  update({ inbox: { approvals: hasChanged ? items : before, hasMore: Boolean(next), readAt: Date.now() } });
  if (before && hasChanged) refreshList();
}

export const refreshInbox = paced(REFRESH_MS, () => attempt(readInbox));

/** How many wait, such as "3" or "200+". Empty if none does. */
export function waitingCount({ approvals, hasMore }) {
  if (!approvals?.length) return "";
  return `${approvals.length}${hasMore ? "+" : ""}`;
}
