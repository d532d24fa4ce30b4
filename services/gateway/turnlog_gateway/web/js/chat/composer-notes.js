// What the user should know before they send.

import { updateConversation } from "../state/conversation.js";
import { openQuestion } from "../state/turn.js";
import { activeTurn } from "../state/turns.js";
import { isOwner } from "../state/workflows.js";
import { html } from "../ui/html.js";

export function NoWorker() {
  return html`
    <p id="no-worker" class="callout warn">
      No worker serves this workflow. Messages wait until one does.
      ${isOwner() && html`<span> Start one with <code>turnlog worker</code>.</span>`}
    </p>
  `;
}

export function DemoNote() {
  return html`
    <p id="demo">
      <strong>Demo model. </strong>
      For real answers, set <code>OPENAI_API_KEY</code> or another provider's key, and restart.
    </p>
  `;
}

export function StaffNote({ conversation }) {
  const question = openQuestion(activeTurn(conversation));
  const onChange = (event) => updateConversation({ answeringFor: event.target.checked ? question.questionId : null });
  return html`
    <div id="as-staff" class="hint">
      <p>You write as staff in the conversation of <strong dir="auto">${conversation.user}</strong>.</p>
      ${
        question &&
        html`<label>
        <input type="checkbox" checked=${conversation.answeringFor === question.questionId} onChange=${onChange} />
        Answer the question for them
      </label>`
      }
    </div>
  `;
}
