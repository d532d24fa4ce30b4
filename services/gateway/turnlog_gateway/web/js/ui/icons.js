import { html } from "./html.js";

const PATHS = {
  arrow: "M4 10h12M11 5l5 5-5 5",
  attach: "M16 9.5l-6 6a4 4 0 0 1-5.6-5.6l6.3-6.3a2.6 2.6 0 0 1 3.7 3.7l-6.2 6.2a1.2 1.2 0 0 1-1.8-1.8L12 6.2",
  chart: "M3 17h14M5.5 14v-4M10 14V4M14.5 14V7.5",
  check: "M4 10.5l4 4 8-9",
  clock: "M10 6v4l2.5 2M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0",
  close: "M5 5l10 10M15 5L5 15",
  code: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  diff: "M10 3v8M6 7h8M6 16h8",
  down: "M10 4v12M5 11l5 5 5-5",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  edit: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  fork: "M6 17V3M6 13c0-4 8-1 8-7V3M11.5 5.5L14 3l2.5 2.5",
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  inputs: "M3 6h8M15 6h2M3 14h2M9 14h8M15 6a2 2 0 1 1-4 0 2 2 0 0 1 4 0M9 14a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  key: "M9.5 10.5L17 3M14 6l2.5 2.5M10 13.5a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0",
  log: "M3.5 5h.5M3.5 10h.5M3.5 15h.5M8 5h9M8 10h9M8 15h6",
  menu: "M3 5h14M3 10h14M3 15h14",
  plan: "M5 2.5h7l3.5 3.5v11.5H5zM8 10h4.5M8 13.5h4.5",
  plus: "M10 4v12M4 10h12",
  retry: "M4 3.5V8h4.5M4.3 8A6.2 6.2 0 1 1 4.5 13",
  search: "M13 13l4 4M14.5 9a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0",
  stop: "M5.5 5.5h9v9h-9z",
  theme: "M16.5 12A7 7 0 1 1 8 3.5a6.5 6.5 0 0 0 8.5 8.5",
  thumbDown:
    "M6.5 11V3.5h-3V11zM6.5 11l3 6c1.6 0 2.3-1.2 2-2.6L11 12h4.5c1 0 1.6-.9 1.4-1.8l-1.2-5.5a1.5 1.5 0 0 0-1.4-1.2H6.5",
  thumbUp:
    "M6.5 9v7.5h-3V9zM6.5 9l3-6c1.6 0 2.3 1.2 2 2.6L11 8h4.5c1 0 1.6.9 1.4 1.8l-1.2 5.5a1.5 1.5 0 0 1-1.4 1.2H6.5",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5.5 5.5l.7 11.5h7.6l.7-11.5",
  up: "M10 16V4M5 9l5-5 5 5",
};

export const icon = (name) => html`<svg viewBox="0 0 20 20" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
