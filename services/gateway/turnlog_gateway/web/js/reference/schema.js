// JSON Schemas, as the reference shows them.

import { h } from "../ui/dom.js";
import { prose } from "./prose.js";

const LIMITS = { minimum: "at least", maximum: "at most", maxLength: "length at most", maxItems: "items at most" };

const between = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));

export const nameOf = ({ $ref }) => $ref.split("/").at(-1);

export const variants = (schema) => schema.anyOf ?? schema.oneOf ?? [schema];

export function typeOf(schema = {}) {
  if (schema.$ref) return h("a", { href: `#${nameOf(schema)}` }, nameOf(schema));
  if (schema.anyOf || schema.oneOf) return between(variants(schema).map(typeOf), " | ");
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array") return ["array of ", typeOf(schema.items)];
  return schema.format ?? schema.type ?? "any";
}

function limitsOf(schema) {
  const keys = Object.keys(LIMITS).filter((key) => key in schema);
  return keys.map((key) => `${LIMITS[key]} ${schema[key].toLocaleString("en")}`);
}

function remarks(schema) {
  const limits = variants(schema).flatMap(limitsOf);
  if (schema.default != null) limits.unshift(`default ${JSON.stringify(schema.default)}`);
  return limits.join(", ");
}

/** Each field is {name, schema, description, mark}. */
export function fieldTable(fields) {
  const row = ({ name, schema = {}, description, mark }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name, mark && [" ", h("small", {}, mark)]),
      h("td", { class: "type" }, typeOf(schema)),
      h("td", {}, prose(description ?? schema.description), h("small", {}, remarks(schema))),
    );
  return fields.length > 0 && h("table", { class: "fields" }, h("tbody", {}, fields.map(row)));
}

export function fieldsOf({ properties = {}, required = [] }) {
  return Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
}

export const markRequired = (fields) => fields.map((field) => ({ ...field, mark: field.required && "required" }));
