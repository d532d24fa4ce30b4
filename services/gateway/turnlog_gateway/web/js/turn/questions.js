// What the turn has asked its user. The message box takes the answer.

import { announce } from "../state/notices.js";
import { openQuestion } from "../state/turn.js";
import { dateAndTime } from "../ui/format.js";
import { html, useEffect } from "../ui/html.js";
import { Markdown } from "../ui/markdown.js";

function Question({ question: { prompt, answer, answerSource, expiresAt }, isOpen }) {
  useEffect(() => {
    if (isOpen) announce(`Question: ${prompt}`);
  }, [isOpen]);
  const standing = isOpen ? `Answer below, by ${dateAndTime(expiresAt)}.` : "Not answered.";
  return html`
    <div class="asked ${isOpen ? "open" : ""}" role="group" aria-label="Question">
      <${Markdown} text=${prompt} />
      ${answer === null && html`<p class="hint">${standing}</p>`}
      ${answerSource === "owner" && html`<p class="answerer hint">Answered by staff</p>`}
      ${answer !== null && html`<p class="answered plain" dir="auto">${answer || "Answered with a file."}</p>`}
    </div>
  `;
}

export function Questions({ turn }) {
  const open = openQuestion(turn);
  return turn.questions.map(
    (each) => html`<${Question} key=${each.questionId} question=${each} isOpen=${each === open} />`,
  );
}
