import { html, useLayoutEffect, useRef, useState } from "./html.js";

const AT_A_TIME = 20;

/** The first of `items`, as `draw(some)` lays them out, and a button for more. */
export function LongList({ items, draw }) {
  const [count, setCount] = useState(AT_A_TIME);
  const list = useRef();
  const rest = items.length - count;
  // The button goes with the last of them, and the focus must not go with it.
  useLayoutEffect(() => {
    if (count > AT_A_TIME && rest <= 0) list.current.focus({ preventScroll: true });
  }, [count]);
  const more = html`
    <button class="button quiet more" onClick=${() => setCount(2 * count)}>
      Show ${Math.min(count, rest)} more of ${rest}
    </button>
  `;
  return html`<div class="long-list" tabindex="-1" ref=${list}>${draw(items.slice(0, count))}${rest > 0 && more}</div>`;
}
