// Attachments. A file is only ever saved, never opened in the page.

import { bytes } from "../data/api.js";
import { Action, download } from "../ui/controls.js";
import { fileSize } from "../ui/format.js";
import { html } from "../ui/html.js";
import { icon } from "../ui/icons.js";

function File({ file, remove }) {
  const save = async () => download(await bytes(`/api/files/${file.fileId}`), file.name);
  return html`
    <li class="file">
      <${Action} class="file-name" title="Download ${file.name}" off=${!file.fileId} act=${save}>
        ${icon("attach")}
        <span dir="auto">${file.name}</span>
        <small>${file.fileId ? fileSize(file.size) : "Uploading…"}</small>
      <//>
      ${
        remove &&
        html`<button class="icon-button" title="Remove ${file.name}" onClick=${() => remove(file)}>
        ${icon("close")}
      </button>`
      }
    </li>
  `;
}

/** With `remove`, each has a button for that. */
export function Files({ files, remove }) {
  if (!files.length) return null;
  return html`
    <ul class="files" aria-label="Attachments">
      ${files.map((file) => html`<${File} key=${file.fileId} file=${file} remove=${remove} />`)}
    </ul>
  `;
}
