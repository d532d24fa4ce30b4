// What started a turn, and the form that edits it.

import { isSendKey } from "../chat/composer.js";
import { Files } from "../chat/files.js";
import { focusBox, focusOn } from "../shell/focus.js";
import { isBlank } from "../state/draft.js";
import { send } from "../state/sending.js";
import { Action } from "../ui/controls.js";
import { dateAndTime, joined } from "../ui/format.js";
import { html, useLayoutEffect, useRef, useState } from "../ui/html.js";
import { icon } from "../ui/icons.js";

export const SENDERS = { owner: "From staff", schedule: "Scheduled", approval: "After an approval" };

function Editor({ turn, isLast, close }) {
  const [text, setText] = useState(turn.message);
  const [files, setFiles] = useState(turn.attachments);
  const box = useRef();
  useLayoutEffect(() => box.current.focus(), []);
  const save = async () => {
    if (isBlank({ text, files }) || !(await send({ message: text, attachments: files, replaces: turn.turnId }))) return;
    close();
    focusBox();
  };
  const cancel = () => {
    close();
    // The button is there again only once the card has been drawn.
    setTimeout(() => focusOn(`[data-id="${turn.turnId}"] .edit`, "#message"));
  };
  const onKeyDown = (event) => {
    if (event.key === "Escape") cancel();
    if (!isSendKey(event)) return;
    event.preventDefault();
    save();
  };
  return html`
    <div class="editor">
      <${Files} files=${files} remove=${(file) => setFiles(files.filter((each) => each !== file))} />
      <textarea
        ref=${box}
        aria-label="Edited text"
        dir="auto"
        value=${text}
        onInput=${(event) => setText(event.target.value)}
        onKeyDown=${onKeyDown}
      />
      <div class="row">
        <span class="hint">The new answer replaces this turn${isLast ? "" : " and all after it"}.</span>
        <button class="button" onClick=${cancel}>Cancel</button>
        <${Action} class="button primary" off=${isBlank({ text, files })} act=${save}>Send edit<//>
      </div>
    </div>
  `;
}

export function Message({ turn, isLast, mayEdit }) {
  const [isEditing, setEditing] = useState(false);
  if (isEditing) return html`<${Editor} turn=${turn} isLast=${isLast} close=${() => setEditing(false)} />`;
  const sender = joined(SENDERS[turn.source], turn.replaces && "Replaces an earlier turn");
  return html`
    <div class="message">
      ${sender && html`<p class="sender hint">${sender}</p>`}
      <${Files} files=${turn.attachments} />
      <div class="row">
        ${
          mayEdit &&
          html`<button class="icon-button edit" title="Edit the message" onClick=${() => setEditing(true)}>
          ${icon("edit")}
        </button>`
        }
        ${
          turn.message &&
          html`<p class="said plain" dir="auto" title=${dateAndTime(turn.startedAt)}>${turn.message}</p>`
        }
      </div>
    </div>
  `;
}
