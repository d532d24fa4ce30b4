// The plan pane: the draft while one is being written, otherwise a committed version.

import { focusOn } from "../shell/focus.js";
import { titleOf, updateConversation } from "../state/conversation.js";
import { loadPlan, pickPlan, planOf, titleOfPlan } from "../state/plans.js";
import { draftOf } from "../state/turn.js";
import { activeTurn } from "../state/turns.js";
import { Verdict } from "../turn/outcome.js";
import { Action, CopyButton, download, Loaded } from "../ui/controls.js";
import { joined } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html, useLayoutEffect, useRef } from "../ui/html.js";
import { icon } from "../ui/icons.js";
import { Markdown } from "../ui/markdown.js";
import { Changes } from "./changes.js";
import { NoPlanYet } from "./empty.js";

const MESSAGE_CHARS = 50;

function fileName(conversation, number) {
  const words = `${titleOf(conversation).slice(0, 60)} v${number}`.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu);
  return `${words.join("-")}.md`;
}

function VersionMenu({ versions, turnId }) {
  const option = (version, index) => {
    const label = joined(`Version ${index + 1}`, version.message.slice(0, MESSAGE_CHARS));
    return html`<option key=${version.turnId} value=${version.turnId}>${label}</option>`;
  };
  return html`
    <select id="plan-version" aria-label="Version" value=${turnId} onChange=${(event) => pickPlan(event.target.value)}>
      ${versions.map(option).reverse()}
    </select>
  `;
}

function Tools({ conversation, number, plan, isComparing }) {
  const toggleChanges = () => updateConversation({ comparing: !isComparing });
  const save = () => download(plan.text, fileName(conversation, number));
  return html`
    <div id="plan-tools" class="row">
      ${
        number > 1 &&
        html`<button id="plan-changes" class="button quiet" aria-pressed=${isComparing} onClick=${toggleChanges}>
        ${icon("diff")}<span>Changes</span>
      </button>`
      }
      ${
        plan &&
        html`
        <${CopyButton} text=${plan.text} title="Copy the document" />
        <${Action} class="icon-button" title="Download the document" act=${save}>${icon("download")}<//>
      `
      }
    </div>
  `;
}

function EarlierNote() {
  const showLatest = () => {
    pickPlan(null);
    focusOn("#plan-scroll");
  };
  return html`
    <p id="plan-earlier" class="callout warn">
      This is an earlier version. <button class="link" onClick=${showLatest}>Show the latest</button>
    </p>
  `;
}

function LoadingPlan({ turnId }) {
  return html`<${Loaded} loaded=${useLoaded(turnId, () => loadPlan(turnId))} />`;
}

/** The label, the text and the verdict all follow from one turn's id, so they cannot disagree. */
function whatIsShown(conversation, versions) {
  const active = activeTurn(conversation);
  const draft = draftOf(active, "plan");
  const picked = versions.findIndex(({ turnId }) => turnId === conversation.pickedPlan);
  if (draft && picked < 0) return { turnId: active.turnId, isDraft: true, plan: { text: draft } };
  const index = picked < 0 ? versions.length - 1 : picked;
  if (index < 0) return {};
  const { turnId } = versions[index];
  const isEarlier = Boolean(draft) || index < versions.length - 1;
  const comparedWith = conversation.comparing ? versions[index - 1]?.turnId : undefined;
  return { turnId, number: index + 1, plan: planOf(conversation, turnId), isEarlier, comparedWith };
}

function Comparison({ conversation, number, plan, comparedWith }) {
  const before = planOf(conversation, comparedWith);
  if (!before) return html`<${LoadingPlan} turnId=${comparedWith} />`;
  return html`<${Changes} key=${comparedWith} before=${before.text} after=${plan.text} number=${number} />`;
}

export function PlanPane({ conversation, workflow, versions }) {
  const shown = conversation ? whatIsShown(conversation, versions) : {};
  const { turnId, isDraft, number, plan, isEarlier, comparedWith } = shown;
  const scroller = useRef();
  useLayoutEffect(() => {
    scroller.current.scrollTop = 0;
  }, [turnId, comparedWith]);
  const title = titleOfPlan(plan?.text ?? "");
  return html`
    <section id="plan" class=${isDraft ? "draft" : ""} aria-labelledby="plan-heading">
      <header class="bar">
        <h2 id="plan-heading" dir="auto" title=${title}>${title}</h2>
        ${isDraft && html`<span class="tag live">Draft</span>`}
        ${
          number &&
          html`
          <${VersionMenu} versions=${versions} turnId=${turnId} />
          <${Tools} conversation=${conversation} number=${number} plan=${plan} isComparing=${Boolean(comparedWith)} />
        `
        }
      </header>
      <div id="plan-scroll" ref=${scroller} tabindex="0" role="group" aria-label="Text of the document">
        ${!turnId && conversation?.phase !== "loading" && html`<${NoPlanYet} workflow=${workflow} />`}
        ${isEarlier && html`<${EarlierNote} />`}
        ${turnId && !plan && html`<${LoadingPlan} turnId=${turnId} />`}
        ${plan?.notice && html`<${Verdict} key=${turnId} notice=${plan.notice} />`}
        <${Markdown}
          id="plan-text"
          class="sheet"
          role="article"
          hidden=${!plan || Boolean(comparedWith)}
          subject=${turnId}
          text=${plan?.text ?? ""}
          growing=${isDraft}
        />
        ${plan && comparedWith && html`<${Comparison} conversation=${conversation} ...${shown} />`}
      </div>
    </section>
  `;
}
