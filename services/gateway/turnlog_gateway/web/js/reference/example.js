// A curl command for an operation. It has the values that the document gives as examples; each id is a shell variable.

function valueOf({ name, schema }) {
  return schema.examples?.[0] ?? schema.const ?? schema.enum?.[0] ?? `$${name}`;
}

const isShown = ({ required, schema }) => required || "examples" in schema;

function urlOf(path, parameters) {
  const find = (name) => parameters.find((each) => each.in === "path" && each.name === name);
  const filled = path.replace(/{(\w+)}/g, (_, name) => valueOf(find(name)));
  const query = parameters.filter((each) => each.in === "query" && isShown(each));
  const search = new URLSearchParams(query.map((each) => [each.name, valueOf(each)]));
  return location.origin + filled + (query.length ? `?${search}` : "");
}

function bodyOption({ requestBody }, fields) {
  if (!requestBody) return [];
  if (!requestBody.content["application/json"]) return ["--data-binary 'The bytes of the file, or @PATH'"];
  const body = Object.fromEntries(fields.filter(isShown).map((field) => [field.name, valueOf(field)]));
  // The shell fills in a variable only outside single quotes.
  return [`--json '${JSON.stringify(body).replace(/\$\w+/g, `'"$&"'`)}'`];
}

export function curl(operation, bodyFields) {
  const { method, path, security, parameters = [] } = operation;
  const headers = parameters.filter((each) => each.in === "header" && each.required);
  return [
    `curl -sSN -X ${method} "${urlOf(path, parameters)}"`,
    ...(security ? ['-H "X-Api-Key: $TURNLOG_API_KEY"'] : []),
    ...headers.map((header) => `-H '${header.name}: ${valueOf(header)}'`),
    ...bodyOption(operation, bodyFields),
  ].join(" \\\n  ");
}
