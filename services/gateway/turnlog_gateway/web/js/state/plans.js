// The versions of the open conversation's plan. Only those that are shown are downloaded.

import { conversationApi, updateConversation } from "./conversation.js";
import { state, update } from "./store.js";
import { replacedIds } from "./turns.js";

/** Oldest first, each with at least a `turnId` and a `message`. A turn that has just ended is not yet in `plans`. */
export function versionsOf({ plans, turns }) {
  const listed = new Set(plans.map(({ turnId }) => turnId));
  const newer = turns.filter((turn) => turn.success && turn.plan !== null && !listed.has(turn.turnId));
  const replaced = replacedIds(turns);
  return [...plans, ...newer].filter(({ turnId }) => !replaced.has(turnId));
}

/** The {text, notice} of the plan that this turn wrote, if the page has it. */
export function planOf({ turns, planTexts }, turnId) {
  const turn = turns.find((each) => each.turnId === turnId);
  return turn?.success && turn.hasWholePlan ? { text: turn.plan, notice: turn.notice } : planTexts[turnId];
}

export async function loadPlan(turnId) {
  const plan = await conversationApi(`/turns/${turnId}/plan`);
  updateConversation({ planTexts: { ...state.conversation.planTexts, [turnId]: plan } });
}

/** Its first heading, if it starts with one. A brief turn has enough of the plan for that. */
export const titleOfPlan = (text) =>
  text
    .slice(0, 200)
    .match(/^# +(.+)/m)?.[1]
    .replace(/[*_`]/g, "") ?? "Document";

export const pickPlan = (pickedPlan) => updateConversation({ pickedPlan });

export function showPlan(turnId) {
  pickPlan(turnId);
  update({ pane: "plan" });
}
