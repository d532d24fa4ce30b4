// One approval in the inbox, with who asks and what led to it.

import { Files } from "../chat/files.js";
import { api } from "../data/api.js";
import { Approval } from "../turn/approval.js";
import { SENDERS } from "../turn/message.js";
import { Questions } from "../turn/questions.js";
import { StepWork } from "../turn/step-body.js";
import { Disclosure, Loaded } from "../ui/controls.js";
import { dateAndTime, joined } from "../ui/format.js";
import { html, memo, useState } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";
import { useRefreshed } from "../ui/refreshed.js";

/** Resolves to the `approval` as it stands, with its `conversation` and `turn`, or else with `isDeleted`. */
async function readItem(listed, signal, known) {
  if (known && known.approval.status !== "open") return known;
  const path = `/api/conversations/${listed.conversationId}`;
  try {
    const [conversation, turn] = await Promise.all([
      known?.conversation ?? api(`${path}?brief=true`, { signal }),
      api(`${path}/turns/${listed.turnId}`, { signal }),
    ]);
    return { conversation, turn, approval: turn.approvals.find(({ approvalId }) => approvalId === listed.approvalId) };
  } catch (error) {
    if (error.code !== "conversation.not_found") throw error;
    return { isDeleted: true, approval: { ...listed, status: "closed" } };
  }
}

/** The latest first, since an approval step is usually about that. */
function AgentsWork({ turn }) {
  const steps = turn.steps.filter(({ output, toolCalls }) => output || toolCalls.length).reverse();
  if (!steps.length) return null;
  const work = (step) => html`
    <div key=${step.stepId} class="step-body"><h3>${step.agent}</h3><${StepWork} step=${step} /></div>
  `;
  const body = () => html`<${LongList} items=${steps} draw=${(some) => some.map(work)} />`;
  return html`<${Disclosure} class="details" summary="What the agents did" body=${body} />`;
}

function Context({ conversation, turn, isDeleted }) {
  if (isDeleted) return html`<p class="callout">Its conversation has been deleted.</p>`;
  // A title is often only the start of the message.
  const title = !turn.message.startsWith(conversation.title) && conversation.title;
  const about = joined(SENDERS[turn.source], conversation.workflow, dateAndTime(turn.startedAt));
  const answered = turn.questions.filter(({ answer }) => answer !== null);
  return html`
    <p class="hint">${title && html`<bdi>${title}</bdi> · `}${about}</p>
    ${turn.message && html`<blockquote class="plain" dir="auto">${turn.message}</blockquote>`}
    <${Files} files=${turn.attachments} />
    <${Questions} turn=${{ ...turn, questions: answered }} />
    <${AgentsWork} turn=${turn} />
  `;
}

/** `missedAt` is the time of the latest list, if that lacks the approval. Its turn then tells what became of it. */
export const InboxItem = memo(({ listed, missedAt }) => {
  const [decisions, setDecisions] = useState(0);
  const loaded = useRefreshed(`${missedAt} ${decisions}`, (signal, known) => readItem(listed, signal, known));
  const { approval, isDeleted } = loaded.value ?? {};
  return html`
    <article class="inbox-item">
      <header>
        <h2 dir="auto">${listed.user ?? "No end user"}</h2>
        ${listed.background && html`<span class="tag" title="Its conversation goes on meanwhile">background</span>`}
        ${!isDeleted && html`<a href="/c/${listed.conversationId}">Open conversation</a>`}
      </header>
      <${Loaded} loaded=${loaded} show=${(item) => html`<${Context} ...${item} />`} />
      ${approval && html`<${Approval} approval=${approval} reread=${() => setDecisions(decisions + 1)} />`}
    </article>
  `;
});
