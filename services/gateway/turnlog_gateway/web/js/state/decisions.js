// Deciding an approval. What is typed for it is kept in the tab, so it outlives a reload or a look at another screen.

import { api, newIdempotencyKey } from "../data/api.js";
import { indented, typedValue } from "../data/json.js";
import { useState } from "../ui/html.js";
import { refreshInbox } from "./inbox.js";

/** `edits` is null until the user chooses to edit. It then has each touched argument's text, or null to remove it. */
const NOTHING_TYPED = { feedback: "", note: "", edits: null };

/** Null if `values` has no such argument. */
export function argumentText(values, name) {
  if (!Object.hasOwn(values ?? {}, name)) return null;
  return typeof values[name] === "string" ? values[name] : indented(values[name]);
}

/** Gives what is typed, and functions that change some of its fields and that discard it. */
export function useTypedDecision({ approvalId }) {
  const slot = `turnlog.decision.${approvalId}`;
  const [typed, setTyped] = useState(() => JSON.parse(sessionStorage.getItem(slot)) ?? NOTHING_TYPED);
  const type = (changes) => {
    const changed = { ...typed, ...changes };
    sessionStorage.setItem(slot, JSON.stringify(changed));
    setTyped(changed);
  };
  const discard = () => {
    sessionStorage.removeItem(slot);
    setTyped(NOTHING_TYPED);
  };
  return { typed, type, discard };
}

/** Pairs of a name and its text, for the arguments that now differ from the model's. */
export function editsOf(approval, { edits }) {
  return Object.entries(edits ?? {}).filter(([name, text]) => text !== argumentText(approval.arguments, name));
}

function editedArguments(approval, typed) {
  const edits = editsOf(approval, typed);
  if (!edits.length) return undefined;
  const values = new Map(Object.entries(approval.arguments));
  for (const [name, text] of edits) {
    if (text === null) values.delete(name);
    else values.set(name, typedValue(text, values.get(name)));
  }
  return Object.fromEntries(values);
}

export async function decide(approval, approve, typed) {
  const { conversationId, turnId, approvalId } = approval;
  const body = {
    approvalId,
    approve,
    feedback: typed.feedback.trim() || undefined,
    note: typed.note.trim() || undefined,
    arguments: approve ? editedArguments(approval, typed) : undefined,
  };
  const path = `/api/conversations/${conversationId}/turns/${turnId}/decision`;
  try {
    await api(path, { body, idempotencyKey: newIdempotencyKey() });
  } finally {
    refreshInbox();
  }
}
