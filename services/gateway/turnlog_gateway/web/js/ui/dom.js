// Builds elements. A string always becomes text, never markup.

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** The server's errors and descriptions put names between backticks. */
export const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
