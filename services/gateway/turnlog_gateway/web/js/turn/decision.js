// The form that decides an approval, and what is left of it if the approval ends some other way.

import { argumentText, decide, editsOf, useTypedDecision } from "../state/decisions.js";
import { announce } from "../state/notices.js";
import { isOwner } from "../state/workflows.js";
import { Action } from "../ui/controls.js";
import { html, prose, useLayoutEffect, useRef, useState } from "../ui/html.js";
import { ArgumentFields, Field } from "./decision-fields.js";

const DECIDED_FIRST = "Someone else decided first.";
const TOO_LATE = {
  approved: DECIDED_FIRST,
  refused: DECIDED_FIRST,
  expired: "It expired before you decided.",
  closed: "It closed with its turn before you decided.",
};

/** A part of the card. If it goes while it has the focus, the card takes that. */
function Part({ children, ...attributes }) {
  const part = useRef();
  useLayoutEffect(() => {
    const element = part.current;
    return () => element.contains(document.activeElement) && element.closest(".approval").focus();
  }, []);
  return html`<div ref=${part} ...${attributes}>${children}</div>`;
}

function Form({ approval, typed, type, send, isSending, refusal }) {
  const mayEdit = isOwner() && approval.arguments !== null;
  const isEdited = editsOf(approval, typed).length > 0;
  const remark = (name, label, hint) => html`
    <${Field}
      label=${label}
      hint=${hint}
      text=${typed[name]}
      type=${(text) => type({ [name]: text })}
      maxlength="10000"
    />
  `;
  const editButton = html`
    <button class="button edit-arguments" onClick=${() => type({ edits: typed.edits ? null : {} })}>
      ${typed.edits ? "Drop edits" : "Edit arguments"}
    </button>
  `;
  return html`
    <${Part} class="decision">
      ${typed.edits && html`<${ArgumentFields} approval=${approval} edits=${typed.edits} type=${type} />`}
      <div class="remarks">
        ${remark("feedback", "Feedback", isOwner() ? "The model may repeat it" : "Optional")}
        ${isOwner() && remark("note", "Private note", "Only staff read it")}
      </div>
      ${refusal && html`<p class="callout bad" role="alert">${prose(refusal.message)}</p>`}
      <div class="row">
        ${mayEdit && editButton}
        <${Action} off=${isSending} act=${() => send(false)}>Refuse<//>
        <${Action} class="button primary" off=${isSending} act=${() => send(true)}>
          ${isEdited ? "Approve as edited" : "Approve"}
        <//>
      </div>
    <//>
  `;
}

/** Pairs of a label and a text. A page that was reloaded while it sent its decision still holds what it sent. */
function unsentTexts(approval, typed) {
  const isUnsent = (name) => typed[name].trim() && typed[name].trim() !== approval[name];
  const approved = approval.approvedArguments ?? approval.arguments;
  const wasApproved = ([name, text]) => text === argumentText(approved, name);
  return [
    ...editsOf(approval, typed).filter((edit) => !wasApproved(edit)),
    ...(isUnsent("feedback") ? [["Feedback", typed.feedback]] : []),
    ...(isUnsent("note") ? [["Private note", typed.note]] : []),
  ];
}

function TooLate({ approval, texts, dismiss }) {
  const row = ([label, text]) => html`<dt>${label}</dt><dd dir="auto">${text ?? "(removed)"}</dd>`;
  return html`
    <${Part} class="too-late callout warn">
      <p role="alert">${TOO_LATE[approval.status]}${texts.length > 0 && " What you typed was not sent:"}</p>
      ${texts.length > 0 && html`<dl>${texts.map(row)}</dl>`}
      <button class="button" onClick=${dismiss}>Dismiss</button>
    <//>
  `;
}

export function Decision({ approval, reread }) {
  const { typed, type, discard } = useTypedDecision(approval);
  /** Of this card's own decision: `isSending`, then `isTaken` or the `refusal`. */
  const [{ isSending, isTaken, refusal }, setOutcome] = useState({});
  const send = async (approve) => {
    setOutcome({ isSending: true });
    try {
      await decide(approval, approve, typed);
      discard();
      setOutcome({ isTaken: true });
      announce(approve ? "Approved." : "Refused.");
    } catch (error) {
      setOutcome({ refusal: error });
    }
    reread();
  };
  const dismiss = () => {
    discard();
    setOutcome({});
  };
  if (approval.status === "open") {
    if (isTaken) return html`<p class="hint">Your decision is recorded.</p>`;
    return html`<${Form} ...${{ approval, typed, type, send, isSending, refusal }} />`;
  }
  // The stream may tell of this card's decision before its request is answered.
  if (isSending) return null;
  const texts = unsentTexts(approval, typed);
  return (refusal || texts.length > 0) && html`<${TooLate} approval=${approval} texts=${texts} dismiss=${dismiss} />`;
}
