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
import { html, useRef, useState } from "../ui/html.js";
import { Composer } from "./composer.js";
import { Messages } from "./messages.js";

const PANES = { chat: "Chat", plan: "Document" };

/** An end user is told only of the routes that they may choose, so the running turn counts too. */
function useHasPlan({ conversation, workflows }, workflow, versions) {
  const hasPlan = useRef(false);
  // The panes stay as they are until it is known, or they would jump with each conversation that is opened.
  if (workflows && conversation?.phase !== "loading") {
    const mayWrite = [...(workflow?.routes ?? []), activeTurn(conversation)];
    hasPlan.current = versions.length > 0 || mayWrite.some((each) => each?.produces === "plan");
  }
  return hasPlan.current;
}

/** Whether files are held over the screen, and the attributes with which it takes them. */
function useDropping(takesFiles) {
  const [isUnderFiles, setUnderFiles] = useState(false);
  const forFiles = (handle) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event.dataTransfer.files);
  };
  const onDrop = forFiles((files) => {
    setUnderFiles(false);
    if (takesFiles) attach(files);
  });
  const onDragOver = forFiles(() => setUnderFiles(takesFiles));
  return [isUnderFiles, { onDrop, onDragOver, onDragLeave: () => setUnderFiles(false) }];
}

export function ChatScreen({ state }) {
  const { conversation } = state;
  const workflow = currentWorkflow(state);
  const isLoaded = conversation?.phase === "loaded";
  const versions = conversation ? versionsOf(conversation) : [];
  const hasPlan = useHasPlan(state, workflow, versions);
  const [isUnderFiles, dropping] = useDropping(!state.sending);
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
    <div class="panes ${hasPlan ? "" : "no-plan"}" data-pane=${hasPlan ? state.pane : "chat"} ...${dropping}>
      <${TopBar} state=${state} title=${title} tabTitle=${isLoaded ? title : ""}>
        ${isLoaded && html`<span id="workflow" class="tag">${conversation.workflow}</span>`}
        ${isLoaded && html`<${InspectButton} conversation=${conversation} workflow=${workflow} />`}
        ${hasPlan && paneSwitch}
      <//>
      <section id="chat" class=${isUnderFiles ? "under-files" : ""} aria-label="Chat">
        <${Messages} key=${conversation?.id} state=${state} workflow=${workflow} versions=${versions} />
        <${Composer} state=${state} workflow=${workflow} hasVersions=${versions.length > 0} />
      </section>
      ${hasPlan && html`<${PlanPane} conversation=${conversation} workflow=${workflow} versions=${versions} />`}
    </div>
  `;
}
