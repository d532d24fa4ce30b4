// A conversation, or the start of a new one: the chat, and the plan beside it.

import { InspectButton } from "../inspector/inspector.js";
import { PlanPane } from "../plan/pane.js";
import { TopBar } from "../shell/top-bar.js";
import { titleOf } from "../state/conversation.js";
import { attach } from "../state/draft.js";
import { versionsOf } from "../state/plans.js";
import { update } from "../state/store.js";
import { draftOf } from "../state/turn.js";
import { activeTurn } from "../state/turns.js";
import { currentWorkflow } from "../state/workflows.js";
import { Segments } from "../ui/controls.js";
import { html, useState } from "../ui/html.js";
import { Composer } from "./composer.js";
import { Messages } from "./messages.js";

const PANES = { chat: "Chat", plan: "Document" };

/** An end user is told only of the routes that they may choose, so the running turn counts too. */
function hasPlanPane(conversation, workflow, versions) {
  const mayWrite = [...(workflow?.routes ?? []), activeTurn(conversation)];
  return versions.length > 0 || mayWrite.some((each) => each?.produces === "plan");
}

/** Takes files that are dropped anywhere on it. */
function ChatPane({ takesFiles, children }) {
  const [isUnderFiles, setUnderFiles] = useState(false);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const onDragOver = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    setUnderFiles(takesFiles);
  };
  const onDrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    setUnderFiles(false);
    if (takesFiles) attach(event.dataTransfer.files);
  };
  return html`
    <section
      id="chat"
      class=${isUnderFiles ? "under-files" : ""}
      aria-label="Chat"
      onDragOver=${onDragOver}
      onDragLeave=${() => setUnderFiles(false)}
      onDrop=${onDrop}
    >
      ${children}
    </section>
  `;
}

export function ChatScreen({ state }) {
  const { conversation } = state;
  const workflow = currentWorkflow(state);
  const isLoaded = conversation?.phase === "loaded";
  const versions = conversation ? versionsOf(conversation) : [];
  const hasPlan = hasPlanPane(conversation, workflow, versions);
  const title = titleOf(conversation);
  const paneSwitch = html`
    <${Segments}
      id="pane-switch"
      aria-label="Pane"
      data-drafting=${Boolean(draftOf(activeTurn(conversation), "plan"))}
      labels=${PANES}
      value=${state.pane}
      choose=${(pane) => update({ pane })}
    />
  `;
  return html`
    <div class="panes ${hasPlan ? "" : "no-plan"}" data-pane=${hasPlan ? state.pane : "chat"}>
      <${TopBar} state=${state} title=${title} tabTitle=${isLoaded ? title : ""}>
        ${isLoaded && html`<span id="workflow" class="tag">${conversation.workflow}</span>`}
        ${isLoaded && html`<${InspectButton} conversation=${conversation} workflow=${workflow} />`}
        ${hasPlan && paneSwitch}
      <//>
      <${ChatPane} takesFiles=${!state.sending}>
        <${Messages} key=${conversation?.id} state=${state} workflow=${workflow} versions=${versions} />
        <${Composer} state=${state} workflow=${workflow} hasVersions=${versions.length > 0} />
      <//>
      ${hasPlan && html`<${PlanPane} conversation=${conversation} workflow=${workflow} versions=${versions} />`}
    </div>
  `;
}
