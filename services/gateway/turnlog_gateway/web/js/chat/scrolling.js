import { useLayoutEffect, useRef, useState } from "../ui/html.js";

const NEAR_END_PX = 40;

/**
 * Keeps a list of turns scrolled to its end unless the user has moved away, and in place when turns are put before it.
 * The scroller's only child must hold all that it shows.
 */
export function useScrolling(firstTurnId) {
  const scroller = useRef();
  const [isAway, setAway] = useState(false);
  const { current: place } = useRef({ isPinned: true, top: 0, firstTurn: null, firstTurnTop: 0 });

  const toLatest = () => {
    const pane = scroller.current;
    if (place.firstTurn) pane.scrollTop = pane.scrollHeight;
    Object.assign(place, { isPinned: true, top: pane.scrollTop });
    setAway(false);
  };

  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const isNearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    // Growing text also leaves the end behind, so only a move upward unpins.
    if (isNearEnd || scrollTop < place.top) place.isPinned = isNearEnd;
    place.top = scrollTop;
    setAway(!place.isPinned && Boolean(place.firstTurn));
  };

  // What the user unfolds should stay where it is.
  const onClick = ({ target }) => {
    if (target.closest("summary")) place.isPinned = false;
  };

  useLayoutEffect(() => {
    const sizes = new ResizeObserver(() => (place.isPinned ? toLatest() : onScroll()));
    sizes.observe(scroller.current);
    sizes.observe(scroller.current.firstChild);
    return () => sizes.disconnect();
  }, []);

  // Measured here, since the page still shows the turns from before this drawing.
  if (place.firstTurn && place.firstTurn.dataset.id !== firstTurnId) {
    place.firstTurnTop = place.firstTurn.getBoundingClientRect().top;
  }
  useLayoutEffect(() => {
    const before = place.firstTurn;
    place.firstTurn = scroller.current.querySelector(".turn");
    if (place.isPinned) toLatest();
    else if (before?.isConnected) scroller.current.scrollTop += before.getBoundingClientRect().top - place.firstTurnTop;
  }, [firstTurnId]);

  return { attributes: { ref: scroller, onScroll, onClick }, isAway, toLatest };
}
