// What changed from one version of the plan to the next.

import { api } from "../data/api.js";
import { Disclosure } from "../ui/controls.js";
import { counted } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html, memo } from "../ui/html.js";

const CONTEXT_LINES = 3;
const MIN_FOLDED_LINES = 4;

/** Neighbouring spans of one kind are joined, so that a long unchanged stretch can be folded as one. */
function merged(spans) {
  const runs = [];
  for (const { kind, text } of spans) {
    if (runs.at(-1)?.kind === kind) runs.at(-1).text += text;
    else runs.push({ kind, text });
  }
  return runs;
}

function shown({ kind, text }, index, runs) {
  if (kind === "added") return html`<ins>${text}</ins>`;
  if (kind === "removed") return html`<del>${text}</del>`;
  const lines = text.split(/(?<=\n)/);
  const start = index === 0 ? 0 : CONTEXT_LINES;
  const end = lines.length - (index === runs.length - 1 ? 0 : CONTEXT_LINES);
  if (end - start < MIN_FOLDED_LINES) return text;
  const folded = () => lines.slice(start, end).join("");
  const fold = html`<${Disclosure} summary=${counted(end - start, "unchanged line")} body=${folded} />`;
  return [lines.slice(0, start).join(""), fold, lines.slice(end).join("")];
}

function Difference({ before, after }) {
  const { value, error } = useLoaded(after, (signal) => api("/api/diff", { body: { before, after }, signal }));
  if (error) return `These versions cannot be compared. ${error.message}`;
  return value ? merged(value).map(shown) : "Comparing…";
}

/** `number` is that of the later version. */
export const Changes = memo(
  ({ before, after, number }) => html`
    <div id="plan-diff" class="sheet">
      <h3>Changes from version ${number - 1} to ${number}</h3>
      <div class="diff" dir="auto">
        ${before === after ? "The text is the same." : html`<${Difference} before=${before} after=${after} />`}
      </div>
    </div>
  `,
);
