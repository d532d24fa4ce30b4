// The rows of /api/usage: their sums, and how their figures are written.

import { dollars } from "../ui/format.js";

const DAY_MS = 86_400_000;
const NOTHING_USED = { calls: 0, unpricedCalls: 0, knownCost: 0, input: 0, cached: 0, output: 0 };

/** The last `count` days in UTC, oldest first, as the API names them. */
export function lastDays(count) {
  const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);
  return Array.from({ length: count }, (_, index) => daysAgo(count - 1 - index));
}

/** The API leaves out the days with no calls. It may have one more, if the browser's clock is behind. */
export function withEmptyDays(rows, days) {
  const byDay = new Map(days.map((key) => [key, { ...NOTHING_USED, key }]));
  for (const row of rows) byDay.set(row.key, row);
  return [...byDay.values()];
}

/** A count that no provider has told stays null. */
export function totalOf(rows) {
  const sum = (name) => {
    const known = rows.map((row) => row[name]).filter((value) => value !== null);
    return known.length ? known.reduce((total, value) => total + value) : null;
  };
  return Object.fromEntries(Object.keys(NOTHING_USED).map((name) => [name, sum(name)]));
}

export const countText = (count) => count?.toLocaleString() ?? "unknown";

export function costText({ knownCost, unpricedCalls }) {
  if (!unpricedCalls) return dollars(knownCost);
  return knownCost ? `at least ${dollars(knownCost)}` : "unknown";
}

const tokensOf = ({ input, output }) => (input === null && output === null ? null : input + output);
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 }).format;

/** What the chart can show. A row that `isPartial` has used more than its `value`. */
export const MEASURES = {
  cost: {
    label: "Cost",
    value: (row) => row.knownCost,
    text: costText,
    tick: dollars,
    isPartial: (row) => row.unpricedCalls > 0,
  },
  tokens: {
    label: "Tokens",
    value: (row) => tokensOf(row) ?? 0,
    text: (row) => countText(tokensOf(row)),
    tick: compact,
    isPartial: (row) => tokensOf(row) === null,
  },
  calls: {
    label: "Calls",
    value: (row) => row.calls,
    text: (row) => countText(row.calls),
    tick: compact,
    isPartial: () => false,
  },
};

const shortDate = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export const dayText = (day) => shortDate.format(new Date(day));
