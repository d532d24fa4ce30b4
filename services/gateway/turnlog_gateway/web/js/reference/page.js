// The API reference, made from the OpenAPI document.

import { h } from "../ui/dom.js";
import { curl } from "./example.js";
import { paragraphs } from "./prose.js";
import { fieldsOf, fieldTable, markRequired, nameOf, typeOf, variants } from "./schema.js";

const spec = await (await fetch("/openapi.json")).json();
const { StreamEvent, ...schemas } = spec.components.schemas;

const resolved = (schema) => (schema.$ref ? schemas[nameOf(schema)] : schema);
const part = (heading, content) => content && [h("h3", {}, heading), content];
const breakable = (path) => path.split(/(?=\/)/).map((segment) => [segment, h("wbr", {})]);
const entry = (id, summary, ...content) => h("details", { id }, h("summary", {}, summary), content);

function bodyFields({ requestBody }) {
  const [schema] = variants(requestBody?.content["application/json"]?.schema ?? {});
  return fieldsOf(resolved(schema));
}

function responseBody(content = {}) {
  const events = content["text/event-stream"]?.itemSchema;
  if (events?.$ref) return events;
  return content["application/json"]?.schema ?? { type: Object.keys(content).join(" | ") || "no body" };
}

function responseRow([status, { description, content, headers = {} }]) {
  const notes = Object.entries(headers).map(([name, header]) => ` Header \`${name}\`: ${header.description}`);
  const sentence = description.replace(/\.?$/, ".");
  return { name: status, description: sentence + notes.join(""), schema: responseBody(content) };
}

function operationView(operation) {
  const { method, path, summary, description, operationId, responses, parameters = [] } = operation;
  const fields = bodyFields(operation);
  const { header = [], path: inPath = [], query = [] } = Object.groupBy(markRequired(parameters), (each) => each.in);
  const canSucceed = Object.keys(responses).some((status) => status.startsWith("2"));
  const heading = [
    h("b", { class: "method", "data-method": method }, method),
    h("code", {}, breakable(path)),
    h("span", { class: "hint" }, summary),
  ];
  return entry(
    operationId,
    heading,
    paragraphs(description),
    part("Example", canSucceed && h("pre", { "data-language": "sh" }, curl(operation, fields))),
    part("Parameters", fieldTable([...inPath, ...query])),
    part("Body", fieldTable(markRequired(fields))),
    part("Responses", fieldTable(Object.entries(responses).map(responseRow))),
    part("Headers", fieldTable(header)),
  );
}

function eventView({ description, properties: { event, data } }) {
  const fields = fieldsOf(resolved(data.contentSchema));
  const marked = fields.map((field) => ({ ...field, mark: !field.required && "may be absent" }));
  return entry(`event-${event.const}`, h("code", {}, event.const), paragraphs(description), fieldTable(marked));
}

function schemaView([name, schema]) {
  const content = fieldTable(markRequired(fieldsOf(schema))) || h("p", { class: "type" }, typeOf(schema));
  return entry(name, h("code", {}, name), paragraphs(schema.description), content);
}

function addSection(name, items) {
  const section = h("section", { id: `section-${name.replaceAll(" ", "-")}` }, h("h2", {}, name), items);
  document.querySelector("main").append(section);
}

function listSections() {
  const links = [...document.querySelectorAll("section")].map((section) =>
    h("a", { href: `#${section.id}` }, section.querySelector("h2").textContent),
  );
  document.getElementById("contents").append(...links);
}

/** Opens what a link leads to, and takes the keyboard there. */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) {
    target.open = true;
    target.firstElementChild.focus({ preventScroll: true });
  }
  target?.scrollIntoView();
}

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
);
const isEventData = (name) => name.endsWith("EventData");

for (const [tag, group] of Map.groupBy(operations, ({ tags }) => tags[0])) addSection(tag, group.map(operationView));
const events = document.getElementById("StreamEvent");
events.append(...StreamEvent.oneOf.map(eventView));
document.querySelector("main").append(events);
addSection("schemas", Object.entries(schemas).filter(([name]) => !isEventData(name)).map(schemaView));
listSections();

for (const place of document.querySelectorAll(".origin")) place.textContent = location.origin;
document.getElementById("version").textContent = spec.info.version;

addEventListener("hashchange", () => reveal(location.hash));
// A link to the place that the address already names changes no hash.
addEventListener("click", ({ target }) => target.hash === location.hash && reveal(target.hash));
reveal(location.hash);
