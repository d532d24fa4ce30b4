// One turn in the chat: the message, and what the team made of it.

import { draftOf, isActive } from "../state/turn.js";
import { isOwner } from "../state/workflows.js";
import { html, memo } from "../ui/html.js";
import { Markdown } from "../ui/markdown.js";
import { AgentLine, Handoffs } from "./agents.js";
import { ApprovalCard } from "./approval.js";
import { TurnDetails } from "./details.js";
import { Message } from "./message.js";
import { Outcome } from "./outcome.js";
import { Progress, Waits } from "./progress.js";
import { Questions } from "./questions.js";
import { TurnTools } from "./tools.js";
import { Troubles } from "./troubles.js";

/** An end user is shown this only while they wait for the answer. */
function Work({ turn, workflow }) {
  return html`
    <header>
      ${isOwner() && turn.route && html`<span class="tag route" title="Route">${turn.route}</span>`}
      <${Progress} turn=${turn} />
    </header>
    <${AgentLine} turn=${turn} workflow=${workflow} />
  `;
}

/** `version` is the number of the plan that it wrote. `isLeaving` while an edit that will replace it runs. */
export const TurnCard = memo(({ turn, workflow, version, isLast, isLeaving, mayReplace }) => {
  const reply = turn.assistantReply ?? draftOf(turn, "reply");
  const approval = (each) => html`<${ApprovalCard} key=${each.approvalId} approval=${each} />`;
  return html`
    <article
      class="turn ${isLeaving ? "leaving" : ""}"
      data-id=${turn.turnId}
      data-source=${turn.source}
      data-status=${turn.status}
    >
      <${Message} turn=${turn} isLast=${isLast} mayEdit=${mayReplace} />
      <div class="answer">
        ${(isOwner() || isActive(turn)) && html`<${Work} turn=${turn} workflow=${workflow} />`}
        <${Handoffs} turn=${turn} />
        ${isOwner() && html`<${Troubles} turn=${turn} />`}
        ${turn.status === "running" && html`<${Waits} turn=${turn} workflow=${workflow} />`}
        <${Questions} turn=${turn} />
        ${turn.approvals.map(approval)}
        ${reply && html`<${Markdown} class="reply" text=${reply} growing=${isActive(turn)} />`}
        ${!isActive(turn) && html`<${Outcome} turn=${turn} version=${version} isLast=${isLast} />`}
        <footer>
          <${TurnDetails} turn=${turn} />
          ${!isActive(turn) && html`<${TurnTools} turn=${turn} mayRegenerate=${isLast && mayReplace} />`}
        </footer>
      </div>
    </article>
  `;
});
