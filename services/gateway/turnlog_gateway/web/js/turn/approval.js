import { newIdempotencyKey } from "../data/api.js";
import { indented } from "../data/json.js";
import { focusOn } from "../shell/focus.js";
import { catchUp, conversationApi } from "../state/conversation.js";
import { announce } from "../state/notices.js";
import { Action } from "../ui/controls.js";
import { dateAndTime, joined } from "../ui/format.js";
import { html, useEffect, useRef } from "../ui/html.js";

const WAITING_FOR_STAFF = "Waiting for staff";
const HEADINGS = {
  open: "Needs your approval",
  approved: "Approved",
  refused: "Refused",
  expired: "Approval expired",
  closed: "Not decided",
};

async function decide({ turnId, approvalId, background }, approve, feedback) {
  const options = { body: { approvalId, approve, feedback }, idempotencyKey: newIdempotencyKey() };
  await conversationApi(`/turns/${turnId}/decision`, options);
  // Its turn has ended, so no stream tells of the decision.
  if (background) await catchUp();
}

function ToolCall({ tool, values }) {
  const row = ([name, value]) => html`<dt>${name}</dt><dd>${typeof value === "string" ? value : indented(value)}</dd>`;
  return html`<dl><dt>Tool</dt><dd><strong>${tool}</strong></dd>${Object.entries(values ?? {}).map(row)}</dl>`;
}

function Choices({ approval }) {
  const feedback = useRef();
  const deciding = (approve) => async () => {
    await decide(approval, approve, feedback.current.value.trim() || undefined);
    focusOn("#chat-scroll");
  };
  return html`
    <div class="row">
      <input ref=${feedback} aria-label="Feedback" placeholder="Feedback (optional)" maxlength="10000" dir="auto" />
      <${Action} act=${deciding(false)}>Refuse<//>
      <${Action} class="button primary" act=${deciding(true)}>Approve<//>
    </div>
  `;
}

/** An end user learns only how staff's approval stands. */
function ForStaff({ approval: { status, tool } }) {
  const aside = (status === "approved" || status === "refused") && "by staff";
  return html`
    <header>
      <strong>${status === "open" ? WAITING_FOR_STAFF : HEADINGS[status]}</strong>
      <span class="hint">${aside}</span>
    </header>
    ${tool && html`<${ToolCall} tool=${tool} />`}
  `;
}

function ForDecider({ approval }) {
  const { status, decidedBy, feedback, tool } = approval;
  const isOpen = status === "open";
  const aside = isOpen
    ? joined(approval.by === "owner" && "Owner only", `Expires ${dateAndTime(approval.expiresAt)}`)
    : decidedBy && `by ${decidedBy.user ?? decidedBy.owner}`;
  // A tool call's prompt only spells out the call.
  const subject = tool
    ? html`<${ToolCall} tool=${tool} values=${approval.arguments} />`
    : html`<p class="plain" dir="auto">${approval.prompt}</p>`;
  return html`
    <header><strong>${HEADINGS[status]}</strong><span class="hint">${aside}</span></header>
    ${subject}
    ${isOpen && html`<${Choices} approval=${approval} />`}
    ${feedback && html`<p class="hint plain" dir="auto">“${feedback}”</p>`}
  `;
}

export function ApprovalCard({ approval }) {
  const { status, mayDecide, prompt } = approval;
  useEffect(() => {
    if (status === "open") announce(mayDecide ? `${HEADINGS.open}: ${prompt}` : WAITING_FOR_STAFF);
  }, [status]);
  return html`
    <div class="approval" role="group" aria-label="Approval" data-status=${status}>
      <${mayDecide ? ForDecider : ForStaff} approval=${approval} />
    </div>
  `;
}
