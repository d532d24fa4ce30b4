export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(Math.round(seconds * 1000), 0)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Empty where no provider said. */
export function tokens(usage) {
  return usage?.input == null && usage?.output == null ? "" : counted(usage.input + usage.output, "token");
}

const currency = (options) => new Intl.NumberFormat(undefined, { style: "currency", currency: "USD", ...options });
const inCents = currency({});
// A call often costs less than a cent, which must not read as nothing.
const inFractions = currency({ minimumSignificantDigits: 2, maximumSignificantDigits: 3 });

export const dollars = (amount) => (amount > 0 && amount < 0.1 ? inFractions : inCents).format(amount);

/** Empty if nothing is known to have been used. */
export function cost(usage) {
  if (usage?.cost != null) return dollars(usage.cost);
  return tokens(usage) && "price unknown";
}

export function usageInFull(usage) {
  const count = (kind, label) => usage?.[kind] != null && `${usage[kind].toLocaleString()} ${label}`;
  return joined(count("input", "tokens in"), count("cached", "of them cached"), count("output", "out"), cost(usage));
}

export function fileSize(bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const secondsBetween = (start, end) => (new Date(end) - new Date(start)) / 1000;

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (time) => format(new Date(time));
};

export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "short" });
export const timeOfDay = formatter({ timeStyle: "medium" });
const month = formatter({ month: "long", year: "numeric" });

export function period(time) {
  const midnight = (date) => date.setHours(0, 0, 0, 0);
  const days = Math.round((midnight(new Date()) - midnight(new Date(time))) / 86_400_000);
  if (days < 2) return days < 1 ? "Today" : "Yesterday";
  return days < 8 ? "Past week" : month(time);
}
