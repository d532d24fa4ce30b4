// The card of an approval: what is asked, how it stands, and the form that decides it.

import { catchUp } from "../state/conversation.js";
import { argumentText } from "../state/decisions.js";
import { refreshInbox } from "../state/inbox.js";
import { announce } from "../state/notices.js";
import { isOwner } from "../state/workflows.js";
import { dateAndTime, joined } from "../ui/format.js";
import { html, useEffect } from "../ui/html.js";
import { Decision } from "./decision.js";

const WAITING_FOR_STAFF = "Waiting for staff";
const HEADINGS = {
  open: "Needs your approval",
  approved: "Approved",
  refused: "Refused",
  expired: "Approval expired",
  closed: "Not decided",
};

function Argument({ name, before, after }) {
  if (before === after) return html`<dt>${name}</dt><dd>${before}</dd>`;
  return html`
    <dt>${name}</dt>
    <dd>
      ${before !== null && html`<del><span class="unseen">asked: </span>${before}</del>`}
      ${after !== null && html`<ins><span class="unseen">approved: </span>${after}</ins>`}
    </dd>
  `;
}

function ToolCall({ approval }) {
  const asked = approval.arguments;
  const approved = approval.approvedArguments ?? asked;
  const names = Object.keys({ ...asked, ...approved });
  const row = (name) =>
    html`<${Argument} name=${name} before=${argumentText(asked, name)} after=${argumentText(approved, name)} />`;
  return html`<dl><dt>Tool</dt><dd><strong>${approval.tool}</strong></dd>${names.map(row)}</dl>`;
}

/** An end user learns only how staff's approval stands. */
function ForStaff({ approval }) {
  const { status, tool } = approval;
  const aside = (status === "approved" || status === "refused") && "by staff";
  return html`
    <header>
      <strong>${status === "open" ? WAITING_FOR_STAFF : HEADINGS[status]}</strong>
      <span class="hint">${aside}</span>
    </header>
    ${tool && html`<${ToolCall} approval=${approval} />`}
  `;
}

function asideOf({ status, user, by, expiresAt, decidedBy }) {
  if (status !== "open") return decidedBy && `by ${decidedBy.user ?? decidedBy.owner}`;
  const deciders = by === "owner" ? "Owner only" : isOwner() && user && "The end user may decide too";
  return joined(deciders, `Expires ${dateAndTime(expiresAt)}`);
}

function ForDecider({ approval, asker, reread }) {
  const { status, tool, prompt, feedback, note } = approval;
  // A tool call's prompt only spells out the call.
  const subject = tool ? html`<${ToolCall} approval=${approval} />` : html`<p class="plain" dir="auto">${prompt}</p>`;
  return html`
    <header><strong>${HEADINGS[status]}</strong><span class="hint">${asideOf(approval)}</span></header>
    ${asker && html`<p class="hint">For <bdi>${asker}</bdi></p>`}
    ${subject}
    ${feedback && html`<p class="hint plain">Feedback: “<bdi>${feedback}</bdi>”</p>`}
    ${note && html`<p class="hint plain">Private note: “<bdi>${note}</bdi>”</p>`}
    <${Decision} approval=${approval} reread=${reread} />
  `;
}

/** `reread` brings the approval up to date, once a decision was taken or turned down. */
export function Approval({ approval, asker, reread }) {
  return html`
    <div class="approval" role="group" aria-label="Approval" tabindex="-1" data-status=${approval.status}>
      <${approval.mayDecide ? ForDecider : ForStaff} approval=${approval} asker=${asker} reread=${reread} />
    </div>
  `;
}

/** In the open conversation. */
export function ApprovalCard({ approval }) {
  const { status, mayDecide, prompt, background } = approval;
  useEffect(() => {
    if (status !== "open") return;
    announce(mayDecide ? `${HEADINGS.open}: ${prompt}` : WAITING_FOR_STAFF);
    // The count follows at once, as the approval opens and as it ends.
    refreshInbox();
    return () => void refreshInbox();
  }, [status]);
  // Its turn has ended, so no stream tells of a background approval's decision.
  const reread = () => background && catchUp();
  return html`<${Approval} approval=${approval} asker=${isOwner() && approval.user} reread=${reread} />`;
}
