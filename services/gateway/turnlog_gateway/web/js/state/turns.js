// The turns of a conversation: how readings of them join those that are held, and which of them are shown.

import { isActive, openApprovals } from "./turn.js";

/** A turn from the API as the state holds it. One that `isBrief` may lack its steps' texts. */
export function held(reading, isBrief) {
  const serverTime = Date.parse(reading.startedAt) + reading.processingTimeSeconds * 1000;
  const clockOffset = serverTime - Date.now();
  return { ...reading, isBrief, hasWholePlan: !isBrief, isStreamed: false, retries: [], clockOffset };
}

/** Whether a later reading has nothing to add. */
export const isSettled = (turn) => !isActive(turn) && !turn.isStreamed && !openApprovals(turn).length;

function withTextsOf(known, reading) {
  const steps = new Map(known.steps.map((step) => [step.stepId, step]));
  const withTexts = (step) => {
    const { output, toolCalls } = steps.get(step.stepId) ?? step;
    return { ...step, output, toolCalls };
  };
  const { isBrief, plan, hasWholePlan, retries } = known;
  return { ...held(reading, isBrief), plan, hasWholePlan, retries, steps: reading.steps.map(withTexts) };
}

/** Until a turn's stream ends, only the stream changes it. */
function reread(known, reading) {
  if (!known) return held(reading, true);
  return isActive(known) || isActive(reading) ? known : withTextsOf(known, reading);
}

/** `readings` are brief ones of the newest turns, oldest first. */
export function withNewest(turns, readings) {
  const unread = new Map(turns.map((turn) => [turn.turnId, turn]));
  const read = readings.map((reading) => reread(unread.get(reading.turnId), reading));
  for (const { turnId } of readings) unread.delete(turnId);
  const earlier = [...unread.values()].filter(isSettled);
  const sentSince = [...unread.values()].filter((turn) => !isSettled(turn));
  return [...earlier, ...read, ...sentSince];
}

/** The turns before an edit that it takes the place of. If its first is not loaded, all that are come after that. */
export function turnsUnder(edit, turns) {
  const first = turns.findIndex(({ turnId }) => turnId === edit.replaces);
  const own = turns.slice(Math.max(first, 0), turns.indexOf(edit));
  // An edit of an edit goes back as far as that one did, even if that one failed.
  return turns[first]?.replaces ? [...turnsUnder(turns[first], turns), ...own] : own;
}

export function replacedIds(turns) {
  const edits = turns.filter((turn) => turn.replaces && turn.success);
  const replaced = [...turns.filter((turn) => turn.replacedBy), ...edits.flatMap((edit) => turnsUnder(edit, turns))];
  return new Set(replaced.map(({ turnId }) => turnId));
}

const isDroppedSchedule = (turn) => turn.source === "schedule" && turn.status === "cancelled" && !turn.route;

export function shownTurns({ turns }) {
  const replaced = replacedIds(turns);
  return turns.filter((turn) => !replaced.has(turn.turnId) && !isDroppedSchedule(turn));
}

export const activeTurn = (conversation) => conversation?.turns.find(isActive);

/** Those that have not started, in the order in which they will. */
export function queuedTurns({ queued, turns }) {
  const started = new Set(turns.map(({ turnId }) => turnId));
  const dueAt = ({ notBefore }) => (notBefore ? Date.parse(notBefore) : 0);
  return queued.filter(({ turnId }) => !started.has(turnId)).toSorted((a, b) => dueAt(a) - dueAt(b));
}

/** Whether a new message would have to wait. */
export function isBusy(conversation) {
  if (!conversation) return false;
  return Boolean(activeTurn(conversation)) || queuedTurns(conversation).some(({ notBefore }) => !notBefore);
}
