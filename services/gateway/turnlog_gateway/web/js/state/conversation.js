// Keeps the open conversation current: by the stream of its unfinished turn, and by readings between turns.

import { api, page, pages } from "../data/api.js";
import { turnEvents } from "../data/stream.js";
import { sleep } from "../data/timing.js";
import { giveBack } from "./draft.js";
import { fold } from "./fold.js";
import { refreshList } from "./list.js";
import { announce, attempt, clearNotice } from "./notices.js";
import { state, update, updatePart } from "./store.js";
import { draftOf, serverNow } from "./turn.js";
import { activeTurn, held, isBusy, isSettled, queuedTurns, withNewest } from "./turns.js";
import { wrote } from "./workflows.js";

const TURNS_IN_A_PAGE = 20;
const TURNS_TO_CATCH_UP = 3;
const REDRAW_MS = 40;

const blank = (id) => ({
  id,
  path: `/api/conversations/${id}`,
  /** One of loading, loaded and missing. Once loaded, it also has the fields that `read` takes from the API. */
  phase: "loading",
  /** Oldest first. `earlier` is the path of the page before them. */
  turns: [],
  earlier: null,
  queued: [],
  /** The versions of the plan, and by turn id the {text, notice} of those that were downloaded. */
  plans: [],
  planTexts: {},
  /** The turn id of the version that the user picked; null follows the latest. */
  pickedPlan: null,
  comparing: false,
  /** The id of the question that staff have chosen to answer in the customer's place. */
  answeringFor: null,
});

/** Aborts when the user leaves the conversation, and with it every request for it. */
let visit = new AbortController();
let lastReading = Promise.resolve();
let followed = null;

export const updateConversation = (changes) => updatePart("conversation", changes);

export function updateTurn(turnId, change) {
  updateConversation({ turns: state.conversation.turns.map((turn) => (turn.turnId === turnId ? change(turn) : turn)) });
}

async function noticingDeletion(action) {
  try {
    return await action({ signal: visit.signal });
  } catch (error) {
    if (error.code === "conversation.not_found") {
      visit.abort();
      update({ conversation: { ...blank(state.conversation.id), phase: "missing" } });
      refreshList();
    }
    throw error;
  }
}

/** A request below the open conversation's path. */
export function conversationApi(path, options) {
  return noticingDeletion((visiting) => api(state.conversation.path + path, { ...options, ...visiting }));
}

/** Like `attempt`, for work that the user did not ask for: the page itself says when the conversation is gone. */
function inBackground(action) {
  const unlessGone = (error) => {
    if (error.code !== "conversation.not_found") throw error;
  };
  return attempt(() => noticingDeletion(action).catch(unlessGone));
}

function newestTurns({ path, phase, turns, version }, visiting) {
  const newest = `${path}/turns?order=desc&brief=true`;
  if (phase === "loading") return page(`${newest}&limit=${TURNS_IN_A_PAGE}`, visiting);
  const unsettled = turns.filter((turn) => !isSettled(turn));
  const reachesKnown = (items) =>
    items.at(-1).version <= version && unsettled.every(({ turnId }) => items.some((item) => item.turnId === turnId));
  return pages(`${newest}&limit=${TURNS_TO_CATCH_UP}`, visiting, reachesKnown);
}

async function read(visiting, onlyIfChanged) {
  visiting.signal.throwIfAborted();
  const before = state.conversation;
  // First, so that the turns are at least as new as the version that they are held under.
  const view = await api(`${before.path}?brief=true`, visiting);
  if (onlyIfChanged && view.version === before.version) return followNext();
  const [newest, plans] = await Promise.all([
    newestTurns(before, visiting),
    pages(`${before.path}/plans?limit=1000`, visiting),
  ]);
  visiting.signal.throwIfAborted();
  const { title, workflow, sessionId, user, forkedFrom, version } = view;
  updateConversation({ title, workflow, sessionId, user, forkedFrom, version });
  updateConversation({
    phase: "loaded",
    turns: withNewest(state.conversation.turns, newest.items.toReversed()),
    earlier: before.phase === "loading" ? newest.next : state.conversation.earlier,
    queued: view.queuedTurns,
    plans: plans.items,
  });
  followNext();
  if (before.phase === "loaded") refreshList();
}

/** Reads what has happened outside the followed turn. Readings go one at a time, so an older one never wins. */
export function catchUp({ onlyIfChanged = false } = {}) {
  const previous = lastReading;
  lastReading = inBackground(async (visiting) => {
    await previous;
    await read(visiting, onlyIfChanged);
  });
  return lastReading;
}

/** No stream tells of a turn that someone else starts. A running turn's own end brings a reading. */
export function lookForNews() {
  const { conversation } = state;
  if (!conversation || conversation.phase === "missing") return;
  const isStreaming = followed && activeTurn(conversation)?.status === "running";
  if (!isStreaming) catchUp({ onlyIfChanged: true });
}

function onEnded(turn) {
  const { conversation, notice } = state;
  if (notice?.untilTurnEnds) clearNotice();
  if (turn.success) return announce(turn.produces === "plan" ? "The document is ready." : "The reply is ready.");
  announce(`The turn did not complete. ${turn.error ?? ""}`);
  if (wrote(turn, conversation.user) && !turn.replaces && !isBusy(conversation)) giveBack(turn);
}

async function foldStream(turnId, signal) {
  for await (const events of turnEvents(`${state.conversation.path}/turns/${turnId}`, signal)) {
    const hadDraft = draftOf(activeTurn(state.conversation), "plan");
    updateTurn(turnId, (turn) => fold(turn, events, serverNow(turn)));
    const startsDraft = !hadDraft && draftOf(activeTurn(state.conversation), "plan");
    if (startsDraft) updateConversation({ pickedPlan: null, comparing: false });
    // What arrives meanwhile comes as one list, and is drawn once.
    if (events.at(-1).name !== "complete") await sleep(REDRAW_MS);
  }
  signal.throwIfAborted();
  onEnded(state.conversation.turns.find((turn) => turn.turnId === turnId));
}

async function awaitStart(turnId, signal) {
  for await (const events of turnEvents(`${state.conversation.path}/turns/${turnId}`, signal)) {
    if (events.some(({ name }) => name !== "queued")) return;
  }
}

/** Browsers allow few connections, so one stream is open: the unfinished turn's, or else the next one's. */
function followNext() {
  const active = activeTurn(state.conversation);
  const turn = active ?? queuedTurns(state.conversation)[0];
  const follow = active ? foldStream : awaitStart;
  if (followed?.turnId === turn?.turnId && followed?.follow === follow) return;
  followed?.stream.abort();
  followed = turn && { turnId: turn.turnId, follow, stream: new AbortController() };
  if (!followed) return;
  const mine = followed;
  inBackground(async ({ signal }) => {
    try {
      await follow(turn.turnId, AbortSignal.any([signal, mine.stream.signal]));
    } finally {
      if (followed === mine) followed = null;
    }
    await catchUp();
  });
}

/** Shows a turn that was just accepted, without waiting for a reading. */
export function addTurn(turn) {
  const { turns, queued } = state.conversation;
  const lacks = (list) => !list.some(({ turnId }) => turnId === turn.turnId);
  if (turn.status === "queued" && lacks(queued)) updateConversation({ queued: [...queued, turn] });
  if (turn.status === "running" && lacks(turns)) updateConversation({ turns: [...turns, held(turn, false)] });
  followNext();
  catchUp();
}

export async function loadEarlier() {
  const { items, next } = await noticingDeletion((visiting) => page(state.conversation.earlier, visiting));
  const { turns } = state.conversation;
  const known = new Set(turns.map(({ turnId }) => turnId));
  const earlier = items.filter(({ turnId }) => !known.has(turnId)).map((reading) => held(reading, true));
  updateConversation({ turns: [...earlier.reverse(), ...turns], earlier: next });
}

/** With no id, it only leaves the one that is open. */
export function openConversation(id) {
  visit.abort();
  visit = new AbortController();
  followed = null;
  update({ conversation: id ? blank(id) : null });
  return id && catchUp();
}

export function titleOf(conversation) {
  if (!conversation) return "New conversation";
  if (conversation.phase !== "loaded") return conversation.phase === "missing" ? "Not found" : "";
  return conversation.title || conversation.turns[0]?.message.slice(0, 60) || "Untitled";
}
