// The screens, by the path that shows each. The gateway must serve the page at that path too: see api/pages.py.

import { ChatScreen } from "./chat/screen.js";

/** A `View` is given the whole `state`, and starts with a `TopBar`. */
const SCREENS = [
  { path: /^\/$/, View: ChatScreen },
  { path: /^\/c\/[^/]+\/?$/, View: ChatScreen },
];

export const screenAt = (path) => SCREENS.find((screen) => screen.path.test(path))?.View;
