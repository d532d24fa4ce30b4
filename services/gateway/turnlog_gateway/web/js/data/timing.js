export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` soon after a call, never twice at once, and with at least `ms` between one run's end and the next. */
export function paced(ms, work) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      await null; // Calls made in the same task count as one.
      while (wanted) {
        wanted = false;
        await work();
        await sleep(ms);
      }
    } finally {
      running = false;
    }
  };
}

/** Its signal aborts when `outer` does, or when `ms` pass without a call to `extend`. */
export class Deadline {
  #controller = new AbortController();
  #ms;
  #timer;
  signal = this.#controller.signal;
  passed = false;

  constructor(ms, outer) {
    this.#ms = ms;
    this.extend();
    if (outer?.aborted) this.end();
    outer?.addEventListener("abort", () => this.end(), { signal: this.signal });
  }

  extend(ms = this.#ms) {
    this.#ms = ms;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.passed = true;
      this.end();
    }, ms);
  }

  end() {
    clearTimeout(this.#timer);
    this.#controller.abort();
  }
}
