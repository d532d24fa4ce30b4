// The screens, by the path that shows each.
// The gateway must serve the page at that path too, with no key: see api/pages.py and http/request_guard.py.

import { ChatScreen } from "./chat/screen.js";
import { InboxScreen } from "./staff/inbox.js";
import { UsageScreen } from "./usage/screen.js";

/** A `View` is given the whole `state`, and starts with a `TopBar`. */
const SCREENS = [
  { path: /^\/$/, View: ChatScreen },
  { path: /^\/c\/[^/]+\/?$/, View: ChatScreen },
  { path: /^\/inbox$/, View: InboxScreen },
  { path: /^\/usage$/, View: UsageScreen },
];

export const screenAt = (path) => SCREENS.find((screen) => screen.path.test(path))?.View;
