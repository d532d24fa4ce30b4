// The list of conversations.

import { api, page, pages } from "../data/api.js";
import { paced } from "../data/timing.js";
import { attempt } from "./notices.js";
import { state, updatePart } from "./store.js";

const ROWS_IN_A_PAGE = 100;
const MAX_ROWS_IN_A_PAGE = 1000;
const REFRESH_MS = 150;

/** Counts the changes to the rows, so that a reading from before one is not shown after it. */
let changes = 0;

function showRows(items, more = {}) {
  changes++;
  const unique = new Map(items.map((item) => [item.id, item]));
  updatePart("list", { items: [...unique.values()], ...more });
}

async function readRows() {
  const { query, shownQuery, items } = state.list;
  const q = query.trim();
  const changesBefore = changes;
  const wanted = Math.max(q === shownQuery ? (items?.length ?? 0) : 0, ROWS_IN_A_PAGE);
  const path = `/api/conversations?${new URLSearchParams({ q, limit: Math.min(wanted, MAX_ROWS_IN_A_PAGE) })}`;
  const found = await pages(path, {}, (rows) => rows.length >= wanted);
  if (changes !== changesBefore) refreshList();
  else showRows(found.items, { shownQuery: q, next: found.next });
}

/** Reads again as many rows as are loaded. */
export const refreshList = paced(REFRESH_MS, () => attempt(readRows));

export function search(query) {
  updatePart("list", { query });
  refreshList();
}

export async function loadMoreRows() {
  const path = state.list.next;
  const { items, next } = await page(path.replace(/\blimit=\d+/, `limit=${ROWS_IN_A_PAGE}`));
  if (path === state.list.next) showRows([...state.list.items, ...items], { next });
}

export async function rename(id, typed) {
  const { title } = await api(`/api/conversations/${id}`, { method: "PATCH", body: { title: typed } });
  showRows(state.list.items.map((item) => (item.id === id ? { ...item, title } : item)));
  if (state.conversation?.id === id) updatePart("conversation", { title });
}

export async function erase(id) {
  await api(`/api/conversations/${id}`, { method: "DELETE" }).catch((error) => {
    if (error.code !== "conversation.not_found") throw error;
  });
  showRows(state.list.items.filter((item) => item.id !== id));
}
