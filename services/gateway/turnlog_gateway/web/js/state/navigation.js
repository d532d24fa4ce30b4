// The URL names the screen, and the conversation if one is open.

import { openConversation } from "./conversation.js";
import { openDraft } from "./draft.js";
import { update } from "./store.js";

/** Shows what the URL names. Resolves once its conversation, if it has one, is loaded. */
export function arrive() {
  const path = location.pathname;
  const id = path.match(/^\/c\/([^/]+)\/?$/)?.[1];
  update({ path, notice: null, drawer: false, pane: "chat" });
  openDraft(id);
  return openConversation(id);
}

export function go(path, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", path);
  else if (path !== location.pathname + location.search) history.pushState(null, "", path);
  return arrive();
}
