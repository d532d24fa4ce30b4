import { useEffect, useState } from "./html.js";

/** {value} or {error} once `load(signal)` settles, and {} until then. An answer never outlives its `key`. */
export function useLoaded(key, load) {
  const [loaded, setLoaded] = useState({});
  useEffect(() => {
    const wanted = new AbortController();
    const keep = (outcome) => wanted.signal.aborted || setLoaded({ key, ...outcome });
    load(wanted.signal).then(
      (value) => keep({ value }),
      (error) => keep({ error }),
    );
    return () => wanted.abort();
  }, [key]);
  return loaded.key === key ? loaded : {};
}

/** Draws the component again each second, while `isTicking`. */
export function useTicks(isTicking) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    if (!isTicking) return;
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, [isTicking]);
}
