import { html } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";
import { costText, countText } from "./figures.js";

const COUNTS = { calls: "Calls", input: "Tokens in", cached: "Of them cached", output: "Tokens out" };

/** `heading` says what the rows' keys are, and `nameOf(key)` writes one. */
export function UsageTable({ rows, heading, nameOf }) {
  const line = (row) => html`
    <tr>
      <th scope="row"><bdi>${nameOf(row.key)}</bdi></th>
      ${Object.keys(COUNTS).map((name) => html`<td class=${name}>${countText(row[name])}</td>`)}
      <td class="cost">${costText(row)}</td>
    </tr>
  `;
  const table = (some) => html`
    <table class="figures" aria-label="Usage by ${heading.toLowerCase()}">
      <thead>
        <tr>
          <th scope="col">${heading}</th>
          ${Object.entries(COUNTS).map(([name, label]) => html`<th scope="col" class=${name}>${label}</th>`)}
          <th scope="col">Cost</th>
        </tr>
      </thead>
      <tbody>${some.map(line)}</tbody>
    </table>
  `;
  return html`<${LongList} items=${rows} draw=${table} />`;
}
