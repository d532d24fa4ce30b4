// JSON whose long integers keep their digits: an approval must show the id that the tool will get.

function keepDigits(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context?.source ? JSON.rawJSON(context.source) : value;
}

export const parseJson = (text) => JSON.parse(text, keepDigits);

export const indented = (value) => JSON.stringify(value, null, 2);

/** The text laid out as JSON, or null if it is not an object or an array. */
export function asJson(text) {
  try {
    return /^\s*[[{]/.test(text) ? indented(parseJson(text)) : null;
  } catch {
    return null;
  }
}

/** What was typed in the place of a value. For a text it stays text. For any other it is JSON, if it reads as that. */
export function typedValue(typed, replaced) {
  try {
    return typeof replaced === "string" ? typed : parseJson(typed);
  } catch {
    return typed;
  }
}
