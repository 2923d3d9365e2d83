// Keeps the end of the conversation in view, until the reader scrolls up.

import { element } from "./dom.js";

/** In pixels. Positions are fractional and heights are rounded. */
const SLACK = 4;

const scroller = element("#chat");
let isFollowing = true;
let lastTop = 0;

/** Goes to the end, and stays there as the conversation grows. */
export function follow() {
  isFollowing = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

// Only a move upwards is the reader's. The end also gets further away when the message box grows.
scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  if (scrollHeight - scrollTop - clientHeight <= SLACK) isFollowing = true;
  else if (scrollTop < lastTop) isFollowing = false;
  lastTop = scrollTop;
});

// Reasoning that the reader unfolds is to be read from its start.
scroller.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.matches("details:not([open]) summary")) isFollowing = false;
});

const sizes = new ResizeObserver(() => isFollowing && follow());
sizes.observe(scroller);
sizes.observe(element("#transcript"));
