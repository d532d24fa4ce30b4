// Sends messages: the draft, a turn's message once more, or an edit.

import { api, newIdempotencyKey } from "../data/api.js";
import { typedValue } from "../data/json.js";
import { addTurn, catchUp, conversationApi } from "./conversation.js";
import { giveBack, isBlank, isUploading, moveDraft, updateDraft } from "./draft.js";
import { go } from "./navigation.js";
import { clearNotice, notify } from "./notices.js";
import { state, update } from "./store.js";
import { openQuestion } from "./turn.js";
import { activeTurn, isBusy } from "./turns.js";
import { currentWorkflow, isOwner, providerOf } from "./workflows.js";

const REFUSALS = {
  "conversation.busy": "Another turn is already running here, so your message was not sent.",
  "conversation.not_found": "This conversation has been deleted, so your message was not sent.",
  "question.closed": "That question is no longer open, so your answer was not sent.",
};

function inputsFor(workflow) {
  const typed = Object.entries(state.draft.inputs);
  const given = typed.filter(([name, text]) => text.trim() && workflow?.inputNames.includes(name));
  const values = given.map(([name, text]) => [name, typedValue(text, workflow.inputs[name])]);
  return values.length ? Object.fromEntries(values) : undefined;
}

export const writesAsStaff = (conversation) => Boolean(conversation?.user) && isOwner();

/** The open question, if the next message answers it. Staff answer in a customer's place only when they say so. */
export function questionToAnswer(conversation) {
  const question = openQuestion(activeTurn(conversation));
  return !writesAsStaff(conversation) || conversation.answeringFor === question?.questionId ? question : undefined;
}

/** Whether the next message joins the queue. A workflow may have it interrupt instead. */
export function willQueue(conversation, workflow) {
  return isBusy(conversation) && !questionToAnswer(conversation) && workflow?.onBusy !== "interrupt";
}

function bodyOf({ message, attachments, replaces }) {
  const workflow = currentWorkflow(state);
  const hasChoice = Object.keys(workflow?.providers ?? {}).length > (workflow?.provider ? 1 : 0);
  return {
    message,
    attachments: attachments.length ? attachments.map(({ fileId }) => ({ fileId })) : undefined,
    inputs: inputsFor(workflow),
    provider: (hasChoice && providerOf(workflow, state.chosenProvider)) || undefined,
    replaces: replaces ?? undefined,
    answers: replaces ? undefined : questionToAnswer(state.conversation)?.questionId,
    // A turn that this tab has not seen gives a 409, so that nobody writes past it unawares.
    onBusy: !replaces && willQueue(state.conversation, workflow) ? "queue" : undefined,
  };
}

/** Resolves to whether the user is still there to see it. */
async function startConversation({ body, key }) {
  const { path } = state;
  const created = { workflow: currentWorkflow(state).name, inputs: body.inputs };
  const { id } = await api("/api/conversations", { body: created, idempotencyKey: key });
  if (state.path !== path) return false;
  moveDraft(id);
  await go(`/c/${id}`);
  return state.conversation?.id === id;
}

async function post({ body, key }) {
  addTurn(await conversationApi("/messages", { body, headers: { Prefer: "respond-async" }, idempotencyKey: key }));
}

function tellRefusal(error) {
  const text = REFUSALS[error.code];
  if (text) update({ notice: { text, tone: "warn", untilTurnEnds: error.code === "conversation.busy" } });
  else notify(error.message);
  if (state.conversation?.phase === "loaded") catchUp();
}

function isInTheBox({ message, attachments, replaces }) {
  const ids = (files) => files.map(({ fileId }) => fileId).join();
  return !replaces && message === state.draft.text && ids(attachments) === ids(state.draft.files);
}

export function maySend({ conversation, workflows, sending }) {
  return !sending && Boolean(workflows?.length) && (!conversation || conversation.phase === "loaded");
}

/** `said` has a `message`, `attachments` and perhaps `replaces`. Resolves to whether it was accepted. */
export async function send(said) {
  if (state.conversation?.phase === "missing") tellRefusal({ code: "conversation.not_found" });
  if (!maySend(state)) return false;
  const isDraft = isInTheBox(said);
  const attempt = (isDraft && state.draft.attempt) || { body: bodyOf(said), key: newIdempotencyKey() };
  if (isDraft) updateDraft({ attempt });
  clearNotice();
  update({ sending: true });
  try {
    if (!state.conversation && !(await startConversation(attempt))) return false;
    await post(attempt);
    if (isDraft) updateDraft({ text: "", files: [] });
    return true;
  } catch (error) {
    if (error.name === "AbortError") return false;
    if (isDraft) updateDraft({ attempt: null });
    // An edit's form goes with its conversation.
    if (error.code === "conversation.not_found") giveBack(said);
    tellRefusal(error);
    return false;
  } finally {
    update({ sending: false });
  }
}

export function sendDraft() {
  const { draft } = state;
  if (isUploading(draft)) notify("Your message was not sent, since a file is still going up.", "warn");
  else if (!isBlank(draft)) return send({ message: draft.text, attachments: draft.files });
}

/** While a question is open, the gateway would take the turn's message for the answer. */
export function sendAgain(turn) {
  if (!questionToAnswer(state.conversation)) return send(turn);
  notify("Answer the open question first.", "warn");
}

/** It goes through the box if that is free, so that it is not lost if sending fails. */
export function sendExample(message) {
  const said = { message, attachments: [] };
  giveBack(said);
  return send(said);
}
