import { html, useState } from "./html.js";

const AT_A_TIME = 20;

/** The first of `items`, as `draw(some)` lays them out, and a button for more. That stays, and so keeps the focus. */
export function LongList({ items, draw }) {
  const [count, setCount] = useState(AT_A_TIME);
  const rest = items.length - count;
  const more = html`
    <button class="button quiet more" aria-disabled=${rest <= 0} onClick=${() => rest > 0 && setCount(2 * count)}>
      ${rest > 0 ? `Show ${Math.min(count, rest)} more of ${rest}` : `All ${items.length} are shown`}
    </button>
  `;
  return html`<div>${draw(items.slice(0, count))}${items.length > AT_A_TIME && more}</div>`;
}
