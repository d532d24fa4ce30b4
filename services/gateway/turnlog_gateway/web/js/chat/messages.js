// The part of the chat that scrolls: the turns, and those that wait to start.

import { focusOn } from "../shell/focus.js";
import { loadEarlier } from "../state/conversation.js";
import { activeTurn, isBusy, queuedTurns, shownTurns, turnsUnder } from "../state/turns.js";
import { isOwner, wrote } from "../state/workflows.js";
import { TurnCard } from "../turn/card.js";
import { MoreButton } from "../ui/controls.js";
import { html, useLayoutEffect } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Queue } from "./queue.js";
import { useScrolling } from "./scrolling.js";
import { Missing, Welcome } from "./welcome.js";

const isStaffs = ({ source }) => source === "owner" || source === "approval";

function cardsOf(conversation, workflow, turns, versions) {
  const numbers = new Map(versions.map(({ turnId }, index) => [turnId, index + 1]));
  const active = activeTurn(conversation);
  const leaving = new Set(active?.replaces ? turnsUnder(active, conversation.turns) : []);
  // The gateway refuses an end user's edit that would remove a turn of staff's.
  const lastFixed = isOwner() ? -1 : turns.findLastIndex(isStaffs);
  const card = (turn, index) => html`
    <${TurnCard}
      key=${turn.turnId}
      turn=${turn}
      workflow=${workflow}
      version=${numbers.get(turn.turnId)}
      isLast=${index === turns.length - 1}
      isLeaving=${leaving.has(turn)}
      mayReplace=${index > lastFixed && wrote(turn, turn.user)}
    />
  `;
  return turns.map(card);
}

function ForkNote({ of }) {
  return html`
    <p class="fork-note hint">${icon("fork")}<span>A fork of <a href="/c/${of}">another conversation</a></span></p>
  `;
}

export function Messages({ state, workflow, versions }) {
  const { sending } = state;
  // What a card offers depends on who the caller is, which the workflows tell.
  const conversation = state.workflows && state.conversation;
  const turns = conversation ? shownTurns(conversation) : [];
  const queued = conversation ? queuedTurns(conversation) : [];
  const { attributes, isAway, toLatest } = useScrolling(turns[0]?.turnId);
  useLayoutEffect(() => {
    if (sending) toLatest();
  }, [sending]);
  const goToLatest = () => {
    toLatest();
    focusOn("#chat-scroll");
  };
  const isEmpty = conversation?.phase === "loaded" && !turns.length && !queued.length && !sending;
  const { earlier, forkedFrom, phase } = conversation ?? {};
  return html`
    <div id="chat-scroll" tabindex="0" role="group" aria-label="Messages" ...${attributes}>
      <div class="column">
        ${phase === "missing" && html`<${Missing} />`}
        ${
          state.workflows &&
          (!conversation || isEmpty) &&
          html`<${Welcome} choices=${conversation ? [] : state.workflows} current=${workflow} />`
        }
        ${earlier && html`<${MoreButton} key=${earlier} load=${loadEarlier}>Show earlier turns<//>`}
        <div id="turns" data-busy=${isBusy(conversation)}>
          ${conversation && cardsOf(conversation, workflow, turns, versions)}
        </div>
        ${queued.length > 0 && html`<${Queue} turns=${queued} user=${conversation.user} />`}
      </div>
    </div>
    <div class="column">
      ${
        isAway &&
        html`<button id="latest" class="icon-button" title="Go to the latest message" onClick=${goToLatest}>
        ${icon("down")}
      </button>`
      }
      ${forkedFrom && html`<${ForkNote} of=${forkedFrom} />`}
    </div>
  `;
}
