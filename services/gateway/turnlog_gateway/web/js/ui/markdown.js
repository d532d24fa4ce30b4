import { blocksOf, render, unformatted } from "../data/render.js";
import { paced } from "../data/timing.js";
import { html, useLayoutEffect, useRef } from "./html.js";

const REDRAW_MS = 100;
const LATE_MS = 1000;

/** Keeps an element showing a text, formatted by the gateway. While that is late, the text is shown unformatted. */
class MarkdownView {
  #element;
  #wanted = { text: "", growing: false };
  /** What is in the element: {text, nodes}. One that is not formatted has no `text`. */
  #pieces = [];
  #isLate = false;

  constructor(element) {
    this.#element = element;
  }

  show(text, growing, subject) {
    const before = this.#wanted;
    const continues = subject === before.subject && text.trimStart().startsWith(before.text.trim());
    this.#wanted = { text, growing, subject, start: continues ? before.start : Symbol() };
    this.#element.ariaBusy = "true";
    if (this.#isLate) this.#showUnformatted();
    else if (!continues) this.#replace(0, []);
    this.#redraw();
  }

  #showUnformatted() {
    this.#isLate = true;
    this.#replace(0, [{ nodes: unformatted(this.#wanted.text) }]);
  }

  /** A growing text is rendered block by block, so a redraw costs only what is new. */
  #redraw = paced(REDRAW_MS, async () => {
    const wanted = this.#wanted;
    const texts = wanted.growing ? blocksOf(wanted.text) : [wanted.text].filter(Boolean);
    let same = 0;
    while (same < texts.length && texts[same] === this.#pieces[same]?.text) same++;
    const kept = this.#pieces.slice(0, same);
    const late = setTimeout(() => this.#showUnformatted(), LATE_MS);
    const fresh = await Promise.all(texts.slice(same).map(async (text) => ({ text, nodes: await render(text) })));
    clearTimeout(late);
    // A part of the text must not take the place of all of it, once that is final.
    const isOvertaken = this.#isLate && wanted.growing && !this.#wanted.growing;
    if (isOvertaken || wanted.start !== this.#wanted.start) return;
    if (this.#isLate) this.#replace(0, [...kept, ...fresh]);
    else this.#replace(same, fresh);
    this.#isLate = false;
    this.#element.ariaBusy = String(wanted.growing || wanted !== this.#wanted);
  });

  /** Leading nodes that have not changed stay, and with them the reader's place and selection. */
  #replace(from, fresh) {
    const old = this.#pieces.splice(from, Infinity, ...fresh).flatMap(({ nodes }) => nodes);
    const added = document.createDocumentFragment();
    let kept = 0;
    for (const { nodes } of fresh) {
      nodes.forEach((node, index) => {
        if (!added.firstChild && node.isEqualNode(old[kept])) nodes[index] = old[kept++];
        else added.append(node);
      });
    }
    for (const node of old.slice(kept)) node.remove();
    this.#element.append(added);
  }
}

/** Untrusted Markdown, `growing` while it is being written. Nothing of one `subject` is shown for the next. */
export function Markdown({ text, growing = false, subject, class: more = "", ...attributes }) {
  const element = useRef();
  const view = useRef();
  useLayoutEffect(() => {
    view.current ??= new MarkdownView(element.current);
    view.current.show(text, growing, subject);
  }, [text, growing, subject]);
  return html`<div ref=${element} class="markdown ${more}" dir="auto" ...${attributes} />`;
}
