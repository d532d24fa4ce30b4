// How an unfinished turn stands, and what it is waiting for when that takes long.

import { isActive, openQuestion, pendingRetries, serverNow, waitsOf, workingSteps } from "../state/turn.js";
import { counted, duration, joined, secondsBetween, timeOfDay, tokens } from "../ui/format.js";
import { useTicks } from "../ui/hooks.js";
import { html, prose } from "../ui/html.js";

const LONG_SILENCE_SECONDS = 15;
const MAX_NAMED = 3;

function whatItDoes(turn) {
  const waits = waitsOf(turn);
  if (openQuestion(turn)) return "Waiting for an answer";
  if (waits.length) return waits.some(({ mayDecide }) => mayDecide) ? "Waiting for approval" : "Waiting for staff";
  if (pendingRetries(turn).length) return "Waiting for the model";
  if (!turn.route) return "Choosing a route…";
  const agents = [...new Set(workingSteps(turn).map(({ agent }) => agent))];
  if (!agents.length) return "Working…";
  const who = agents.length > MAX_NAMED ? counted(agents.length, "agent") : agents.join(", ");
  return `${who} ${agents.length > 1 ? "are" : "is"} working…`;
}

export function Progress({ turn }) {
  const text = isActive(turn) ? whatItDoes(turn) : joined(duration(turn.processingTimeSeconds), tokens(turn.usage));
  return html`<span class="progress hint">${text}</span>`;
}

function retryNote(retries, now) {
  const { error, attempt, nextAt, until } = retries.at(-1);
  const seconds = Math.ceil(secondsBetween(now, nextAt));
  const others = retries.length > 1 ? ` ${retries.length} calls are waiting.` : "";
  const next = seconds > 0 ? `Try ${attempt} starts in ${seconds} s.` : `Try ${attempt} has had no answer yet.`;
  const limit = until ? ` The turn waits until ${timeOfDay(until)} at most.` : "";
  return html`${prose(error)} ${next}${limit}${others}`;
}

function awaited(step) {
  const call = step.toolCalls.find(({ result }) => result === null);
  return call ? `the tool ${call.name}` : "the model";
}

function silenceNote(turn, workflow, now) {
  const seconds = Math.floor(secondsBetween(turn.heardAt ?? now, now));
  if (seconds < LONG_SILENCE_SECONDS) return null;
  const since = seconds < 60 ? `${seconds} s` : duration(seconds);
  if (workflow?.ready === false) return `No worker has taken the turn up for ${since}.`;
  const [step] = workingSteps(turn);
  if (step) return `${step.agent} has had no answer from ${awaited(step)} for ${since}.`;
  return turn.route
    ? `Nothing has happened for ${since}.`
    : `The router has had no answer from the model for ${since}.`;
}

export function Waits({ turn, workflow }) {
  useTicks(true);
  const now = serverNow(turn);
  const retries = pendingRetries(turn);
  const note = retries.length ? retryNote(retries, now) : silenceNote(turn, workflow, now);
  return note && html`<p class="callout warn wait">${note}</p>`;
}
