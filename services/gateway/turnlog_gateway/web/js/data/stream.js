// A turn's events, each once and in order, across reconnects. EventSource cannot send a key.

import { chunksOf, request } from "./api.js";
import { parseJson } from "./json.js";
import { sleep } from "./timing.js";

// The gateway writes a comment after 15 idle seconds.
const SILENCE_MS = 20_000;
const RECONNECT_MS = 250;

function fieldsOf(frame) {
  const pairs = frame.split("\n").map((line) => line.match(/^(\w+): (.*)$/s)?.slice(1));
  return Object.fromEntries(pairs.filter(Boolean));
}

/** Lists of frames, until the connection ends. A frame that was cut short is dropped, and comes again. */
async function* framesOf(response, deadline) {
  const decoder = new TextDecoder();
  let rest = "";
  deadline.extend(SILENCE_MS);
  // Browsers allow six connections to a host, so tabs in the background must not hold one each.
  document.addEventListener("visibilitychange", () => deadline.end(), { signal: deadline.signal });
  try {
    for await (const chunk of chunksOf(response, deadline)) {
      const whole = (rest + decoder.decode(chunk, { stream: true })).split("\n\n");
      rest = whole.pop();
      yield whole.map(fieldsOf).filter(({ event }) => event);
    }
  } catch {
    // However the connection broke, the caller resumes.
  } finally {
    deadline.end();
  }
}

/** Yields lists of {name, data}. The last list ends with `complete`. */
export async function* turnEvents(turnPath, signal) {
  let lastId;
  let wasLost = false;
  for (; ; await sleep(RECONNECT_MS)) {
    signal.throwIfAborted();
    if (document.hidden) continue;
    const options = { headers: lastId && { "Last-Event-ID": lastId }, signal, wasLost };
    const [response, deadline] = await request(`${turnPath}/stream`, options, (...opened) => opened);
    for await (const frames of framesOf(response, deadline)) {
      signal.throwIfAborted();
      if (!frames.length) continue;
      lastId = frames.at(-1).id;
      yield frames.map(({ event, data }) => ({ name: event, data: parseJson(data) }));
      if (frames.at(-1).event === "complete") return;
    }
    wasLost = deadline.passed;
  }
}
