// Requests to the gateway. Each try has a deadline, and a request is repeated until the connection is back.

import { credentials } from "./credentials.js";
import { parseJson } from "./json.js";
import { Deadline, sleep } from "./timing.js";

const FIRST_DEADLINE_MS = 8000;
const MAX_DEADLINE_MS = 64_000;
// A browser does not tell how an upload is going, so it gets the time that a slow line needs.
const UPLOADED_BYTES_PER_MS = 20;
const MAX_BACKOFF_MS = 3000;
const PROXY_OUTAGES = [502, 503, 504];
const OUTAGES = ["database.unavailable", "bus.unavailable", "gateway.stopping"];

export class ApiError extends Error {
  constructor({ code, error }, status) {
    super(error);
    this.code = code;
    this.isOutage = code ? OUTAGES.includes(code) : PROXY_OUTAGES.includes(status);
  }
}

/** `onChange` hears whether any request is waiting to try again. */
export const connection = { lost: 0, onChange() {} };

function countLost(change) {
  connection.lost += change;
  connection.onChange(connection.lost > 0);
}

// crypto.randomUUID exists only on HTTPS and localhost.
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function problemOf(response) {
  const problem = await response.json().catch(() => null);
  const unexplained = { error: `The server answered with status ${response.status}.` };
  return new ApiError(problem?.error ? problem : unexplained, response.status);
}

async function fetchWithKey(path, { method, body, file, headers, idempotencyKey }, signal) {
  const { key } = credentials;
  const response = await fetch(path, {
    method: method ?? (body || file ? "POST" : "GET"),
    body: file ?? (body && JSON.stringify(body)),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
      ...headers,
    },
    cache: "no-store",
    signal,
  });
  if (response.status === 401) await credentials.refused((await problemOf(response)).message);
  if (!response.ok) throw await problemOf(response);
  credentials.admitted = true;
  return response;
}

/** The pieces of a response's body. Each one extends the deadline, so only silence ends a long download. */
export async function* chunksOf(response, deadline) {
  const reader = response.body?.getReader();
  while (reader) {
    const { value, done } = await reader.read();
    if (done) return;
    deadline.extend();
    yield value;
  }
}

/**
 * Resolves to `read(response, deadline)`, which must end the deadline. The request must be safe to repeat.
 * With `wasLost`, the connection counts as lost until this request gets through.
 */
export async function request(path, options, read) {
  const uploadMs = (options.file?.size ?? 0) / UPLOADED_BYTES_PER_MS;
  let allowedMs = FIRST_DEADLINE_MS;
  let isLost = Boolean(options.wasLost);
  if (isLost) countLost(1);
  try {
    for (let tries = 1; ; tries++) {
      await credentials.stillCurrent();
      const deadline = new Deadline(allowedMs + uploadMs, options.signal);
      try {
        return await read(await fetchWithKey(path, options, deadline.signal), deadline);
      } catch (error) {
        deadline.end();
        options.signal?.throwIfAborted();
        if (!(deadline.passed || error instanceof TypeError || error.isOutage)) throw error;
      }
      // The gateway may be slow rather than gone.
      if (deadline.passed) allowedMs = Math.min(2 * allowedMs, MAX_DEADLINE_MS);
      if (!isLost) countLost(1);
      isLost = true;
      await sleep(Math.min(150 * 2 ** tries, MAX_BACKOFF_MS));
    }
  } finally {
    if (isLost) countLost(-1);
  }
}

async function blobOf(response, deadline) {
  const chunks = await Array.fromAsync(chunksOf(response, deadline));
  deadline.end();
  return new Blob(chunks);
}

async function jsonOf(response, deadline) {
  const text = await (await blobOf(response, deadline)).text();
  return text ? parseJson(text) : null;
}

/** An answer that arrives as its reader leaves must not reach the next one. */
async function whileWanted(path, options, read) {
  const answer = await request(path, options, read);
  options.signal?.throwIfAborted();
  return answer;
}

/** The options are `method`, `body` or `file`, `headers`, `idempotencyKey` and `signal`. */
export const api = (path, options = {}) => whileWanted(path, options, jsonOf);

export const bytes = (path, options = {}) => whileWanted(path, options, blobOf);

/** One page of a list, and the path of the next if there is one. */
export const page = (path, options = {}) =>
  whileWanted(path, options, async (response, deadline) => ({
    items: await jsonOf(response, deadline),
    next: response.headers.get("Link")?.match(/<([^>]+)>; rel="next"/)?.[1],
  }));

/** Pages of a list as one, up to its end or until `isEnough(items)`. */
export async function pages(path, options = {}, isEnough = () => false) {
  const items = [];
  let next = path;
  do {
    const found = await page(next, options);
    items.push(...found.items);
    next = found.next;
  } while (next && !isEnough(items));
  return { items, next };
}
