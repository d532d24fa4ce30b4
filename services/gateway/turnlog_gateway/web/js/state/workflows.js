// The workflows, and what they say of the caller: `see` is null in the owner's view, and a list in an end user's.

import { api } from "../data/api.js";
import { state, update } from "./store.js";

const WORKFLOW = "turnlog.workflow";
const PROVIDER = "turnlog.provider";

export async function readWorkflows() {
  const workflows = await api("/api/workflows");
  if (JSON.stringify(workflows) !== JSON.stringify(state.workflows)) update({ workflows });
}

export function recallChoices() {
  update({ chosenWorkflow: localStorage.getItem(WORKFLOW), chosenProvider: localStorage.getItem(PROVIDER) });
}

export function chooseWorkflow(chosenWorkflow) {
  localStorage.setItem(WORKFLOW, chosenWorkflow);
  update({ chosenWorkflow });
}

export function chooseProvider(chosenProvider) {
  localStorage.setItem(PROVIDER, chosenProvider);
  update({ chosenProvider });
}

/** The open conversation's, or the one that a new conversation would get. */
export function currentWorkflow({ workflows, conversation, chosenWorkflow }) {
  const named = (name) => workflows?.find((each) => each.name === name);
  return conversation ? named(conversation.workflow) : (named(chosenWorkflow) ?? workflows?.[0]);
}

/** Null for an end user who has chosen none, since they are not told the default unless they may name it. */
export function providerOf(workflow, chosen) {
  return Object.hasOwn(workflow?.providers ?? {}, chosen) ? chosen : (workflow?.provider ?? null);
}

export const isOwner = () => Boolean(state.workflows?.some(({ see }) => see === null));

/** `sight` is a word of `users.see`. A workflow that is no longer served opens nothing. */
export const sees = (workflow, sight) => isOwner() || Boolean(workflow?.see.includes(sight));

/** An end user's conversation has two writers, and neither should send the other's words as their own. */
export function wrote({ source }, conversationsUser) {
  return source === (conversationsUser && isOwner() ? "owner" : "user");
}
