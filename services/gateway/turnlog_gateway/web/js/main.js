// Starts the app: draws the state, and tells it what happens outside the page.

import { App } from "./app.js";
import { connection } from "./data/api.js";
import { credentials } from "./data/credentials.js";
import { warmUp } from "./data/render.js";
import { screenAt } from "./screens.js";
import { focusBox, keepingFocus, watchKeys } from "./shell/focus.js";
import { lookForNews } from "./state/conversation.js";
import { refreshInbox } from "./state/inbox.js";
import { refreshList } from "./state/list.js";
import { arrive, go } from "./state/navigation.js";
import { attempt } from "./state/notices.js";
import { drawWith, state, update } from "./state/store.js";
import { readWorkflows, recallChoices } from "./state/workflows.js";
import { askForKey } from "./ui/dialogs.js";
import { html, render } from "./ui/html.js";

const LOOK_AROUND_MS = 15_000;

function draw(current) {
  keepingFocus(() => render(html`<${App} state=${current} />`, document.getElementById("app")));
}

function followLink(event) {
  const link = event.target.closest("a");
  const wantsAnotherTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (link?.origin !== location.origin || link.target || !screenAt(link.pathname) || wantsAnotherTab) return;
  event.preventDefault();
  go(link.pathname + link.search);
  focusBox();
}

/** For what no stream tells: workers come and go, and other clients start turns. */
function lookAround() {
  if (document.hidden || state.connectionLost) return;
  attempt(readWorkflows);
  refreshList();
  lookForNews();
  refreshInbox();
}

credentials.start(askForKey);
connection.onChange = (connectionLost) => update({ connectionLost });
recallChoices();
arrive();
drawWith(draw);
focusBox();

watchKeys();
addEventListener("click", followLink);
addEventListener("popstate", arrive);
document.addEventListener("visibilitychange", lookAround);
setInterval(lookAround, LOOK_AROUND_MS);

refreshList();
await attempt(readWorkflows);
refreshInbox();
warmUp();
