// Works out which measurements a review needs from the server. There are two, each saved in a field of the item:
//   measured     The ratios, the rim and the disc's shape. They need only the outlines, and come back at once.
//   remeasured   The measures around the disc, such as CRAE. They need the photograph, and only if the disc changed.
//
// Each is saved with a key, which holds everything that went into its request. A measurement counts only while its
// key is the current one, so the numbers of other outlines or other settings can never be shown.

import { fingerprint } from "../outlines/masks.js";
import { boxOf, centreOf } from "../outlines/outline.js";
import { cupDoubts, differsFromModel, hasOwnNumbers } from "./review.js";

export const MEASUREMENTS = ["measured", "remeasured"];

const referenceOf = ({ name, version }) => `${name}:${version}`;

/** The query that repeats an item's result, with the same checkpoints even if the server's defaults have changed. */
export function repeatQuery({ result: { settings, numbers } }) {
  const pinned = (part) => `${referenceOf(part.model)}@${referenceOf(part.locator)}`;
  const { vessel, disc_cup: discCup } = numbers;
  return { ...settings, vessel_model: pinned(vessel), ...(discCup && { disc_cup_model: pinned(discCup) }) };
}

export const hasOwnDisc = (item) => hasOwnNumbers(item) && differsFromModel(item, item.review.outlines, "disc");

/** A cup whose numbers the model withheld is never sent, because measuring it would bring those numbers back. */
export function outlinesToMeasure(item) {
  const { disc, cup } = item.review.outlines;
  return { disc, cup: cupDoubts(item).length && !item.result.settings.keep_doubtful ? undefined : cup };
}

/** The eye and its source. The model names them with its disc, so without a model's disc they come from elsewhere. */
export function eyeOf(item) {
  const { numbers, settings } = item.result;
  const candidates = numbers.disc_cup ? [numbers.disc_cup] : [
    { eye: settings.eye, eye_source: "caller" },
    item.review?.source.eye_source !== "caller" && item.review?.source,
    measurementOf(item, "remeasured"),
  ];
  const { eye = null, eye_source = null } = candidates.find((candidate) => candidate?.eye) ?? {};
  return { eye, eye_source };
}

function outlineQuery(item, disc) {
  const { numbers: { fovea, pixel_size_um }, settings: { axial_length_mm } } = item.result;
  const [[x, y], { width, height }] = [centreOf(disc), boxOf(disc)];
  const isOffDisc = fovea && Math.hypot(fovea.x - x, fovea.y - y) > Math.max(width, height); // The server needs that.
  const place = isOffDisc && { fovea_x: fovea.x, fovea_y: fovea.y };
  return { eye: eyeOf(item).eye, pixel_size_um, axial_length_mm, ...place };
}

function request(item, outlines, query, needsPhotograph) {
  const prints = [outlines.disc, outlines.cup].map((outline) => fingerprint(outline, item.result.numbers.image));
  return { outlines, query, needsPhotograph, key: JSON.stringify([prints, query]) };
}

/** Returns undefined if the review does not need this measurement. */
export function measurementRequest(item, name) {
  if (!hasOwnNumbers(item)) return undefined;
  const outlines = outlinesToMeasure(item);
  if (name === "remeasured") {
    return hasOwnDisc(item) ? request(item, { disc: outlines.disc }, repeatQuery(item), true) : undefined;
  }
  if (!outlines.disc) return undefined;
  // The rim's widths must be corrected for a stretch, which only the photograph shows.
  const isStretched = Boolean(item.result.numbers.picture?.stretch);
  return request(item, outlines, isStretched ? repeatQuery(item) : outlineQuery(item, outlines.disc), isStretched);
}

const ifCurrent = (item, name, saved) => (saved && saved.key === measurementRequest(item, name)?.key ? saved : {});
const errorOf = (item, name) => ifCurrent(item, name, item.measureErrors?.[name]).error;
const namesOr = (name) => (name ? [name] : MEASUREMENTS);

export const measurementOf = (item, name) => ifCurrent(item, name, item[name]).numbers;

/** Whether a measurement is needed and missing. Without a name, these three functions look at both measurements. */
export const isUnmeasured = (item, name) => namesOr(name).some(
  (each) => measurementRequest(item, each) && !measurementOf(item, each));

export const isMeasuring = (item, name) => namesOr(name).some(
  (each) => isUnmeasured(item, each) && !errorOf(item, each));

export const measureErrorOf = (item, name) => namesOr(name).map(
  (each) => isUnmeasured(item, each) && errorOf(item, each)).find(Boolean);
