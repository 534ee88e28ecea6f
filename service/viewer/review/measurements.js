// Works out which measurements a review needs from the server. There are two, each saved in a field of the item:
//   measured     The ratios, the rim and the disc's shape. They need only the outlines, and come back at once.
//   remeasured   Every number, with the grader's outlines in place of the model's. This needs the photograph and the
//                networks, so it is asked for only if more than the ratios and the rim can differ from the model's.
//
// Each is saved with a key, which holds everything that went into its request. A measurement counts only while its
// key is the current one, so the numbers of other outlines or other settings can never be shown.

import { fingerprint } from "../outlines/masks.js";
import { boxOf, centreOf, distance } from "../outlines/outline.js";
import { cupDoubts, differsFromModel, hasOwnNumbers } from "./review.js";

export const MEASUREMENTS = ["measured", "remeasured"];

const RULER = "outline"; // This is part of a key, so that what 0.4.0 measured with another ruler is measured again.

const referenceOf = ({ name, version }) => `${name}:${version}`;

/** The query that repeats an item's result, with the same checkpoints even if the server's defaults have changed. */
export function repeatQuery({ result: { settings, numbers } }) {
  const pinned = (part) => `${referenceOf(part.model)}@${referenceOf(part.locator)}`;
  const { vessel, disc_cup: discCup } = numbers;
  return { ...settings, vessel_model: pinned(vessel), ...(discCup && { disc_cup_model: pinned(discCup) }) };
}

/** Whether the disc is the grader's: they changed it, or they vouched for a withheld one by giving it their own cup. */
export function hasOwnDisc(item) {
  if (!hasOwnNumbers(item)) return false;
  if (differsFromModel(item, item.review.outlines, "disc")) return true;
  const isWithheld = item.result.numbers.disc_cup?.withheld?.length > 0;
  return isWithheld && Boolean(item.review.outlines.cup) && !cupDoubts(item).length;
}

/** A cup whose numbers the model withheld is never sent, because measuring it would bring those numbers back. */
export function outlinesToMeasure(item) {
  const { disc, cup } = item.review.outlines;
  const isCupWithheld = cupDoubts(item).length > 0 && !item.result.settings.keep_doubtful;
  return { disc, cup: isCupWithheld ? undefined : cup };
}

/** The eye and its source. The model names them with its disc, so without a model's disc they come from elsewhere. */
export function eyeOf(item) {
  const { numbers, settings } = item.result;
  const { source } = item.review;
  const candidates = numbers.disc_cup ? [numbers.disc_cup] : [
    { eye: settings.eye, eye_source: "caller" },
    source.eye_source !== "caller" && source, // An eye that was stated, and is stated no longer, does not count.
    measurementOf(item, "remeasured"),
  ];
  const { eye = null, eye_source = null } = candidates.find((candidate) => candidate?.eye) ?? {};
  return { eye, eye_source };
}

/** The server refuses a fovea that lies on the disc, so one that is near it is left out. */
function outlineQuery(item, disc) {
  const { numbers: { fovea, pixel_size_um }, settings: { axial_length_mm } } = item.result;
  const { width, height } = boxOf(disc);
  const isOffDisc = fovea && distance([fovea.x, fovea.y], centreOf(disc)) > Math.max(width, height);
  const place = isOffDisc ? { fovea_x: fovea.x, fovea_y: fovea.y } : {};
  return { eye: eyeOf(item).eye, pixel_size_um, axial_length_mm, ...place };
}

/** Returns undefined if the review does not need this measurement. */
export function measurementRequest(item, name) {
  if (!hasOwnNumbers(item)) return undefined;
  const outlines = outlinesToMeasure(item);
  const { image, picture } = item.result.numbers;
  const prints = [outlines.disc, outlines.cup].map((outline) => fingerprint(outline, image));
  const isStretched = Boolean(picture?.stretch); // The rim must then be measured as round, which needs the photograph.
  if (name === "remeasured") {
    if (!hasOwnDisc(item) && !isStretched) return undefined;
    const query = repeatQuery(item);
    return { outlines, query, key: JSON.stringify([prints, query, RULER]) };
  }
  if (!outlines.disc || isStretched) return undefined;
  const query = outlineQuery(item, outlines.disc);
  return { outlines, query, key: JSON.stringify([prints, query]) };
}

const ifCurrent = (item, name, saved) => (saved && saved.key === measurementRequest(item, name)?.key ? saved : {});
const errorOf = (item, name) => ifCurrent(item, name, item.measureErrors?.[name]).error;

export const measurementOf = (item, name) => ifCurrent(item, name, item[name]).numbers;

/** The measurements that are needed and missing: of the one that is named, or of both. */
function missingMeasurements(item, name) {
  const names = name ? [name] : MEASUREMENTS;
  return names.filter((each) => measurementRequest(item, each) && !measurementOf(item, each));
}

export const isUnmeasured = (item, name) => missingMeasurements(item, name).length > 0;
export const isMeasuring = (item, name) => missingMeasurements(item, name).some((each) => !errorOf(item, each));
export const measureErrorOf = (item) => missingMeasurements(item).map((each) => errorOf(item, each)).find(Boolean);
