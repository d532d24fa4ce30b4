// What the app has to tell the user.

import { update } from "./store.js";

export const notify = (text, tone = "bad") => update({ notice: { text, tone } });

export const clearNotice = () => update({ notice: null });

/** For screen readers. Each is a new object, so that the same words are read again. */
export const announce = (text) => update({ announcement: { text } });

/** Runs an action and shows its error, unless the user has since moved on. */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message);
  }
}
