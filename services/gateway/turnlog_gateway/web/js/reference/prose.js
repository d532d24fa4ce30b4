// The OpenAPI document's descriptions, which put names between backticks.

import { h } from "../ui/dom.js";

export const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

export const paragraphs = (text = "") => text.split("\n\n").map((each) => each && h("p", {}, prose(each)));
