import { paced } from "../data/timing.js";
import { useEffect, useRef, useState } from "./html.js";

const REFRESH_MS = 400;

/**
 * Like `useLoaded`, for one thing that changes: each new `mark` loads it again, and the last value stays meanwhile.
 * `load(signal, value)` is given that value. It is also beside an `error`.
 */
export function useRefreshed(mark, load) {
  const [loaded, setLoaded] = useState({});
  const latestLoad = useRef();
  latestLoad.current = load;
  const [{ refresh, wanted }] = useState(() => {
    const wanted = new AbortController();
    let value;
    const refresh = paced(REFRESH_MS, async () => {
      if (wanted.signal.aborted) return;
      try {
        value = await latestLoad.current(wanted.signal, value);
        setLoaded({ value });
      } catch (error) {
        setLoaded({ value, error });
      }
    });
    return { refresh, wanted };
  });
  useEffect(() => void refresh(), [mark]);
  useEffect(() => () => wanted.abort(), []);
  return loaded;
}
