// The buttons under a turn that has ended.

import { focusOn } from "../shell/focus.js";
import { announce, attempt } from "../state/notices.js";
import { send } from "../state/sending.js";
import { fork, rate } from "../state/turn-actions.js";
import { isOwner } from "../state/workflows.js";
import { Action, CopyButton } from "../ui/controls.js";
import { html, useLayoutEffect, useRef, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";

const THUMBS = [
  { score: 1, title: "Good answer", picture: "thumbUp" },
  { score: -1, title: "Bad answer", picture: "thumbDown" },
];

function CommentForm({ turn, close }) {
  const field = useRef();
  useLayoutEffect(() => field.current.focus(), []);
  const leave = () => {
    focusOn(`[data-id="${turn.turnId}"] [title="Bad answer"]`);
    close();
  };
  const onSubmit = (event) => {
    event.preventDefault();
    attempt(async () => {
      await rate(turn, -1, field.current.value.trim() || undefined);
      announce("Your comment is saved.");
      leave();
    });
  };
  return html`
    <form class="comment row" onSubmit=${onSubmit} onKeyDown=${(event) => event.key === "Escape" && leave()}>
      <input ref=${field} aria-label="Comment" placeholder="What was wrong? (optional)" maxlength="10000" dir="auto" />
      <button class="button">Save</button>
    </form>
  `;
}

function Rating({ rating: { score, comment }, by }) {
  const verdict = `${by} rated this ${score > 0 ? "good" : "bad"}`;
  return html`<p class="rating hint plain" dir="auto">${verdict}${comment ? `: “${comment}”` : "."}</p>`;
}

export function TurnTools({ turn, mayRegenerate }) {
  const [isCommenting, setCommenting] = useState(false);
  const own = turn.feedback.find(({ user }) => (user === null) === isOwner());
  const customers = turn.feedback.find((rating) => rating !== own);
  const thumb = ({ score, title, picture }) => {
    const act = async () => {
      if (own?.score !== score) await rate(turn, score);
      setCommenting(score < 0);
    };
    return html`<${Action} class="icon-button" title=${title} aria-pressed=${own?.score === score} act=${act}>
      ${icon(picture)}
    <//>`;
  };
  const regenerate = () => send({ ...turn, replaces: turn.turnId });
  return html`
    <div class="row turn-tools">
      ${turn.assistantReply && html`<${CopyButton} text=${turn.assistantReply} title="Copy the reply" />`}
      ${turn.success && THUMBS.map(thumb)}
      ${
        turn.success &&
        mayRegenerate &&
        html`<${Action} class="icon-button" title="Regenerate" act=${regenerate}>${icon("retry")}<//>`
      }
      <${Action} class="button quiet" title="Continue from this turn in a new conversation" act=${() => fork(turn)}>
        ${icon("fork")}<span>Fork</span>
      <//>
    </div>
    ${isCommenting && html`<${CommentForm} turn=${turn} close=${() => setCommenting(false)} />`}
    ${own?.comment && !isCommenting && html`<${Rating} rating=${own} by="You" />`}
    ${customers && html`<${Rating} rating=${customers} by=${customers.user} />`}
  `;
}
