// Writes numbers, codes and states as the page shows them.

import { isMeasuring, isUnmeasured } from "../review/measurements.js";
import { isLocked, isSlow } from "../server/request.js";

export const NONE = "–";

export const fixed = (value, digits = 2) => value?.toFixed(digits) ?? NONE;
export const spaced = (code) => code.replaceAll("_", " ");
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The server gives micrometres only if the pixel size is known and plausible. */
export const length = ({ um, px }) => (typeof um === "number" ? `${fixed(um, 0)} µm` : `${fixed(px, 1)} px`);

/** What to say of a request that is under way: why it is delayed if it is, or else the `usual` words. */
export function activity(usual) {
  if (isLocked()) return "Waiting for the API key";
  return isSlow() ? "The server is slow to answer" : usual;
}

export function segmentingState({ waiting, segmenting }) {
  if (!waiting) return undefined;
  return segmenting || isLocked() ? activity("Segmenting") : "Waiting";
}

/** `name` picks one of the two measurements of a review. Returns undefined if no measurement is missing. */
export function measuringState(item, name) {
  if (isMeasuring(item, name)) return `${activity("Measuring")}…`;
  return isUnmeasured(item, name) ? "Not measured" : undefined;
}

/** The vertical CDR of one reply, or the word that stands for it. A doubtful one has a question mark. */
export function cdrText(discCup) {
  if (!discCup?.withheld?.length) return fixed(discCup?.cdr.vertical);
  return discCup.cdr.vertical === null ? "withheld" : `${fixed(discCup.cdr.vertical)}?`;
}
