// Markdown to DOM nodes, through the gateway's sanitiser. Texts asked for together go in one request.

import { api } from "./api.js";
import { h } from "../ui/dom.js";

const MAX_TEXTS = 200;
// Four bytes for each stay under the limit on a request's body.
const MAX_CHARS = 250_000;

// The page's policy allows no other way from a string to markup.
const sanitised = globalThis.trustedTypes?.createPolicy("markdown", { createHTML: (html) => html });
let batch = null;

function openBatch() {
  const opened = { texts: [], size: 0 };
  opened.answer = Promise.resolve().then(() => {
    if (batch === opened) batch = null;
    return api("/api/markdown", { body: { texts: opened.texts } });
  });
  return opened;
}

async function toHtml(text) {
  if (!batch || batch.texts.length === MAX_TEXTS || batch.size + text.length > MAX_CHARS) batch = openBatch();
  batch.size += text.length;
  const index = batch.texts.push(text) - 1;
  return (await batch.answer).html[index];
}

export const unformatted = (text) => [h("p", { class: "plain" }, text)];

/** A text that the gateway refuses, for its size, is shown as it is. */
export async function render(text) {
  const html = await toHtml(text).catch(() => null);
  if (html === null) return unformatted(text);
  const template = h("template");
  template.innerHTML = sanitised?.createHTML(html) ?? html;
  for (const table of template.content.querySelectorAll("table")) {
    const frame = h("div", { class: "table" });
    table.replaceWith(frame);
    frame.append(table);
  }
  return [...template.content.childNodes];
}

/** The gateway starts its renderer on first use, which should not hold up the first answer. */
export const warmUp = () => render("");

/** Cuts a text where a top-level block starts, so that only the last piece changes as the text grows. */
export function blocksOf(text) {
  const blocks = [""];
  let fence = null;
  let afterBlank = false;
  for (const line of text.split(/(?<=\n)/)) {
    if (afterBlank && !fence && !/^(\s|[-+*]\s|\d+[.)]\s)/.test(line)) blocks.push("");
    blocks[blocks.length - 1] += line;
    const mark = line.match(/^\s*(`{3,}|~{3,})/)?.[1];
    if (!fence) fence = mark;
    else if (mark?.startsWith(fence) && line.trim() === mark) fence = null;
    afterBlank = !line.trim();
  }
  return blocks;
}
