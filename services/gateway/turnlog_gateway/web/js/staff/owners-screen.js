import { TopBar } from "../shell/top-bar.js";
import { go } from "../state/navigation.js";
import { isOwner } from "../state/workflows.js";
import { html, useEffect } from "../ui/html.js";

/** The frame of a screen that only the owner has. An end user who comes by its address gets the chat. */
export function OwnersScreen({ state, title, children }) {
  const isEndUser = state.workflows !== null && !isOwner();
  useEffect(() => {
    if (isEndUser) go("/", { replace: true });
  }, [isEndUser]);
  if (!isOwner()) return html`<${TopBar} state=${state} title="" />`;
  return html`
    <${TopBar} state=${state} title=${title} />
    <div class="screen"><div class="column">${children}</div></div>
  `;
}
