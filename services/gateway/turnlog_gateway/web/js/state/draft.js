// What is in the message box. It stays there, and survives a reload, until the server has accepted it.

import { api } from "../data/api.js";
import { notify } from "./notices.js";
import { state, update } from "./store.js";

const MAX_FILES = 20;
const MAX_FILE_BYTES = 20_000_000;

const EMPTY = {
  text: "",
  /** As the API describes files. One that is still going up has a `name`, an `upload` and no `fileId`. */
  files: [],
  /** By name, as they were typed. They stay for the next message. */
  inputs: {},
  /** The idempotency key and the body that it was sent with, so that a repeat after a reload starts no second turn. */
  attempt: null,
};

const slotOf = (id) => `turnlog.draft.${id ?? "new"}`;
const isUploaded = (file) => Boolean(file.fileId);

function save(id, draft) {
  sessionStorage.setItem(slotOf(id), JSON.stringify({ ...draft, files: draft.files.filter(isUploaded) }));
}

export const forgetDraft = (id) => sessionStorage.removeItem(slotOf(id));

export function openDraft(id) {
  update({ draft: { ...EMPTY, ...JSON.parse(sessionStorage.getItem(slotOf(id))) } });
}

/** A draft that changes is another message, so it loses its `attempt`. */
export function updateDraft(changes) {
  update({ draft: { ...state.draft, attempt: null, ...changes } });
  save(state.conversation?.id, state.draft);
}

/** Hands the draft to another conversation, or with no id to the next new one. */
export function moveDraft(id) {
  save(id, state.draft);
  forgetDraft(state.conversation?.id);
}

export const isBlank = ({ text, files }) => !text.trim() && !files.length;

export const isUploading = ({ files }) => !files.every(isUploaded);

/** What the user has typed since is worth more: the turn keeps its own button for a retry. */
export function giveBack({ message, attachments = [] }) {
  if (isBlank(state.draft)) updateDraft({ text: message, files: attachments });
}

export function detach(file) {
  file.upload?.abort();
  updateDraft({ files: state.draft.files.filter((each) => each !== file) });
}

async function upload(file) {
  const pending = { name: file.name, upload: new AbortController() };
  updateDraft({ files: [...state.draft.files, pending] });
  try {
    const path = `/api/files?${new URLSearchParams({ name: file.name })}`;
    // Read first: a folder, or a file that has gone, would look to `fetch` like a lost connection.
    const content = new Blob([await file.arrayBuffer()]);
    const stored = await api(path, { file: content, signal: pending.upload.signal });
    if (!state.draft.files.includes(pending)) throw new Error("You left its conversation before it had gone up.");
    const others = state.draft.files.filter(({ fileId }) => fileId !== stored.fileId);
    updateDraft({ files: others.map((each) => (each === pending ? stored : each)) });
  } catch (error) {
    if (pending.upload.signal.aborted) return;
    detach(pending);
    notify(`${file.name} was not attached. ${error.message}`);
  }
}

export function attach(files) {
  for (const file of files) {
    if (state.draft.files.length >= MAX_FILES) return notify(`A message can have ${MAX_FILES} files.`);
    if (file.size > MAX_FILE_BYTES) notify(`${file.name} was not attached. It is over 20 MB.`);
    else upload(file);
  }
}
