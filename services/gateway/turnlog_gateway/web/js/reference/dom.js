// Builds the reference's elements. A string always becomes text, never markup.

export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Descriptions put names between backticks. */
export const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

export const paragraphs = (text = "") => text.split("\n\n").map((each) => each && h("p", {}, prose(each)));
