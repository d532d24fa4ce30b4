// Where the focus goes, and the keyboard shortcuts.

import { drawNow, state, update } from "../state/store.js";

export const touch = matchMedia("(pointer: coarse)");
const narrow = matchMedia("(max-width: 1100px)");

/** The first of these that is there, once the latest state is drawn. */
export function focusOn(...selectors) {
  drawNow();
  const found = selectors.map((selector) => document.querySelector(selector)).find(Boolean);
  found?.focus({ preventScroll: true });
}

/** Not on a phone, where the keyboard would cover the page. */
export const focusBox = () => (touch.matches ? focusOn("#title") : focusOn("#message", "#title"));

/** If `change` removes the element that has the focus, the keyboard would start again at the top of the page. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (focused.isConnected || document.activeElement !== document.body) return;
  if (state.drawer) focusOn("#new");
  else focusBox();
}

export function skipToBox() {
  update({ drawer: false, pane: "chat" });
  focusOn("#message", "#title");
}

export function openDrawer() {
  update({ drawer: true });
  focusOn("#new");
}

export function closeDrawer() {
  update({ drawer: false });
  focusOn("#menu");
}

function onKey(event) {
  if (event.target.closest("dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && state.drawer) closeDrawer();
  else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    update({ drawer: narrow.matches });
    focusOn("#search");
  }
}

export function watchKeys() {
  narrow.onchange = () => update({ drawer: false });
  document.addEventListener("keydown", onKey);
}
