// What a user can do to a turn of the open conversation.

import { newIdempotencyKey } from "../data/api.js";
import { catchUp, conversationApi, updateTurn } from "./conversation.js";
import { giveBack } from "./draft.js";
import { refreshList } from "./list.js";
import { go } from "./navigation.js";
import { notify } from "./notices.js";
import { state } from "./store.js";
import { held } from "./turns.js";
import { wrote } from "./workflows.js";

/** Its stream tells the rest. */
export const stop = ({ turnId }) => conversationApi(`/turns/${turnId}/cancel`, { method: "POST" });

export async function withdraw(queuedTurn) {
  await stop(queuedTurn);
  if (wrote(queuedTurn, state.conversation.user)) giveBack(queuedTurn);
  await catchUp();
}

export async function rate({ turnId }, score, comment) {
  const { feedback } = await conversationApi(`/turns/${turnId}/feedback`, { body: { score, comment } });
  updateTurn(turnId, (turn) => ({ ...turn, feedback }));
}

/** Gives a brief turn its steps' texts and tool calls. */
export async function loadWhole({ turnId }) {
  const reading = await conversationApi(`/turns/${turnId}`);
  updateTurn(turnId, ({ retries }) => ({ ...held(reading, false), retries }));
}

export async function fork({ turnId }) {
  const { id } = await conversationApi("/fork", { body: { afterTurn: turnId }, idempotencyKey: newIdempotencyKey() });
  refreshList();
  const opening = go(`/c/${id}`);
  notify("This is a fork. What you say here leaves the original as it is.", "info");
  await opening;
}
