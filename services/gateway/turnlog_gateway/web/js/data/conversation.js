// The open conversation: its turns, its plans, and the stream of its unfinished turn.

import { api, newIdempotencyKey, page } from "./api.js";
import { turnEvents } from "./stream.js";
import { paced } from "./timing.js";
import { addFigures, applyEvent, clockOf, isActive } from "./turn.js";
import { attempt } from "../ui/notices.js";

const TURNS_IN_A_PAGE = 20;
const REDRAW_MS = 40;
const FIGURES_MS = 1000;

export const pathOf = (id) => `/api/conversations/${id}`;

export class Conversation {
  loaded = false;
  /** Oldest first. `earlier` is the path of the page before them. */
  turns = [];
  /** Every committed plan, oldest first: {turnId, message, text}. */
  plans = [];
  #signal;
  #listener;
  #changed = new Set();

  /** The listener hears `changed(turns)`, `ended(turn)` and `failed(error)` until the signal aborts. */
  constructor(id, signal, listener) {
    this.id = id;
    this.path = pathOf(id);
    this.#signal = signal;
    this.#listener = listener;
  }

  static missing() {
    return Object.assign(new Conversation(), { title: "Not found" });
  }

  get label() {
    return this.title ?? this.turns[0]?.message.slice(0, 60) ?? (this.loaded ? "Untitled" : "");
  }

  get activeTurn() {
    return this.turns.findLast(isActive);
  }

  async load() {
    try {
      const [view, latest] = await Promise.all([this.#api(""), this.#page(this.#newest(TURNS_IN_A_PAGE))]);
      const { title, workflow, sessionId } = view;
      const history = view.hasEarlierHistory ? await this.#wholeHistory() : view.history;
      Object.assign(this, { title, workflow, sessionId, loaded: true, earlier: latest.next });
      this.plans = history.flatMap(({ role, produces, turnId, content }, index) =>
        role === "assistant" && produces === "plan" ? { turnId, message: history[index - 1].content, text: content } : [],
      );
      this.#add(latest.items);
    } catch (error) {
      this.#listener.failed(error);
    }
  }

  async loadEarlier() {
    const { items, next } = await this.#page(this.earlier);
    this.earlier = next;
    this.turns.unshift(...items.reverse());
    this.#tell();
  }

  /** Reads the turns that another client has added since the one of this version. */
  async catchUp(known = this.turns.at(-1)?.version ?? 0) {
    const missed = [];
    for (let next = this.#newest(2); next && !(missed.at(-1)?.version <= known); ) {
      const found = await this.#page(next);
      missed.push(...found.items);
      next = found.next;
    }
    this.#add(missed.filter(({ version }) => version > known));
  }

  async send(message, provider, idempotencyKey) {
    const options = { body: { message, provider }, headers: { Prefer: "respond-async" }, idempotencyKey };
    const turn = await this.#api("/messages", options);
    const known = this.turns.at(-1)?.version ?? 1;
    if (turn.version === known + 1) this.#add([turn]);
    else await this.catchUp(known);
  }

  async stop() {
    if (this.activeTurn) await this.#api(`/turns/${this.activeTurn.turnId}/cancel`, { method: "POST" });
  }

  async decide({ turnId, approvalId }, approve, feedback) {
    const options = { body: { approvalId, approve, feedback }, idempotencyKey: newIdempotencyKey() };
    await this.#api(`/turns/${turnId}/decision`, options);
  }

  #api(path, options) {
    return api(this.path + path, { ...options, signal: this.#signal });
  }

  #page(path) {
    return page(path, { signal: this.#signal });
  }

  async #wholeHistory() {
    const messages = [];
    for (let next = `${this.path}/history?limit=1000`; next; ) {
      const found = await this.#page(next);
      messages.push(...found.items);
      next = found.next;
    }
    return messages;
  }

  #newest(limit) {
    return `${this.path}/turns?order=desc&limit=${limit}`;
  }

  #add(newestFirst) {
    for (const turn of newestFirst.toReversed()) {
      if (this.turns.some(({ turnId }) => turnId === turn.turnId)) continue;
      this.turns.push(turn);
      if (isActive(turn)) attempt(() => this.#follow(turn).catch(this.#listener.failed));
      else this.#commit(turn);
    }
    this.#tell();
  }

  #commit({ turnId, message, plan, success }) {
    if (!success) return;
    if (plan !== null && !this.plans.some((each) => each.turnId === turnId)) {
      const place = (id) => this.turns.findIndex((turn) => turn.turnId === id);
      this.plans = [...this.plans, { turnId, message, text: plan }].sort((a, b) => place(a.turnId) - place(b.turnId));
    }
    if (this.title === null) attempt(() => this.#readTitle());
  }

  async #readTitle() {
    this.title = (await this.#api("")).title;
    this.#tell();
  }

  async #follow(turn) {
    const path = `/turns/${turn.turnId}`;
    const readFigures = paced(FIGURES_MS, async () => {
      if (isActive(turn)) addFigures(turn, await this.#api(path));
      this.#touch(turn);
    });
    turn.now = clockOf(turn);
    const timeline = setInterval(() => this.#touch(turn), FIGURES_MS);
    try {
      for await (const [name, data] of turnEvents(this.path + path, this.#signal)) {
        applyEvent(turn, name, data);
        this.#touch(turn);
        if (name === "agent-complete") readFigures().catch(() => {}); // The last reading, below, has them too.
      }
    } finally {
      clearInterval(timeline);
    }
    Object.assign(turn, await this.#api(path));
    this.#commit(turn);
    this.#changed.add(turn);
    this.#tell();
    this.#listener.ended(turn);
    if (!turn.success) await this.catchUp(); // Another client's message may have interrupted it.
  }

  #touch(turn) {
    this.#changed.add(turn);
    this.#tellSoon();
  }

  #tell() {
    if (!this.#signal.aborted) this.#listener.changed([...this.#changed]);
    this.#changed.clear();
  }

  #tellSoon = paced(REDRAW_MS, () => this.#tell());
}
