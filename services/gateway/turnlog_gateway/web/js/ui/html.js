// Preact, with htm's templates in the place of JSX. A string always becomes text, never markup.

import htm from "../../vendor/htm/htm.js";
import { Component, h } from "../../vendor/preact/preact.js";

export { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../../vendor/preact/hooks.js";
export { createContext, render } from "../../vendor/preact/preact.js";

/** As in JSX, space that holds a line break is dropped. */
export const html = htm.bind(h);

/** The component, drawn again only when one of its properties is another value. */
export function memo(View) {
  return class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys({ ...this.props, ...next }).some((name) => next[name] !== this.props[name]);
    }

    render(props) {
      return h(View, props);
    }
  };
}

/** The server's errors and descriptions put names between backticks. */
export function prose(text) {
  return (text ?? "").split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}
