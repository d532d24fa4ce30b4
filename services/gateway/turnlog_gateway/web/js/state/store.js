// The page's one state. Everything on screen is a function of it. It is replaced, never changed in place.

export let state = {
  /** The URL's path, which names the screen. */
  path: location.pathname,
  /** Null until they are read. */
  workflows: null,
  chosenWorkflow: null,
  chosenProvider: null,
  /** The sidebar's rows. `items` answers `shownQuery`, which follows the `query` that is being typed. */
  list: { query: "", shownQuery: "", items: null, next: null },
  /** The owner's open `approvals`, soonest to expire first. Null until they are read. */
  inbox: { approvals: null, hasMore: false, readAt: null },
  /** The open conversation, as `blank` in conversation.js describes it, or null. */
  conversation: null,
  /** What is in the message box, as `EMPTY` in draft.js describes it. */
  draft: null,
  sending: false,
  /** On a small screen: the pane in view, and whether the list is open. */
  pane: "chat",
  drawer: false,
  /** A function that draws the open dialog, or null. */
  dialog: null,
  notice: null,
  connectionLost: false,
  announcement: { text: "" },
};

let draw = () => {};
let isDrawn = true;

export function drawWith(drawState) {
  draw = drawState;
  draw(state);
}

/** Draws at once, for a caller that goes on to move the focus. */
export function drawNow() {
  if (isDrawn) return;
  isDrawn = true;
  draw(state);
}

/** Replaces these keys of the state. Updates that are made together are drawn once. */
export function update(changes) {
  state = { ...state, ...changes };
  if (isDrawn) queueMicrotask(drawNow);
  isDrawn = false;
}

/** The same for the keys of one part, such as `list`. */
export const updatePart = (name, changes) => update({ [name]: { ...state[name], ...changes } });
