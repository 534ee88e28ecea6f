// Numbers, codes and states as the page writes them.

import { isLocked } from "../server/request.js";

export const NONE = "–";

export const fixed = (value, digits = 2) => value?.toFixed(digits) ?? NONE;
export const spaced = (code) => code.replaceAll("_", " ");
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The one unit of a photograph's lengths. The server gives micrometres only for a plausible pixel size. */
export function unitOf({ pixel_size_um: size, vessel, disc_cup: discCup }) {
  const known = discCup?.rim?.inferior ?? vessel.measurements.vessels.mean_calibre;
  const [name, scale, digits] = typeof known?.um === "number" ? ["µm", size, 0] : ["px", 1, 1];
  return { name, scale, length: (value) => (value ? `${fixed(scale * value.px, digits)} ${name}` : NONE) };
}

export function progressOf({ waiting, segmenting, slow }) {
  if (!waiting) return undefined;
  if (isLocked()) return "Waiting for the API key";
  if (!segmenting) return "Waiting";
  return slow ? "The server is slow to answer" : "Segmenting";
}
