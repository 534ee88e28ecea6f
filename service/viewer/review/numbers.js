// Joins the model's result and the grader's measurements into the numbers that the page shows and the downloads hold.

import { eyeOf, hasOwnDisc, measurementOf } from "./measurements.js";
import { cupDoubts, hasOwnNumbers } from "./review.js";

const NO_CDR = { vertical: null, horizontal: null, area: null };
const NO_DISC = { code: "disc_not_found", message: "The review marks no disc, so nothing that needs one is given." };
const NO_CUP = { code: "no_cup", message: "The review marks no cup, so there are no ratios and no rim." };

// These warnings describe the model's outlines, and say nothing about a grader's.
const ABOUT_MODEL_OUTLINES = ["disc_not_found", "disc_uncertain", "disc_unreadable", "no_cup", "no_cdr_interval",
  "no_cup_style", "eye_unknown"];
// These warnings depend on where the disc is, so the server gives them anew for a grader's disc.
const ABOUT_THE_DISC = ["disc_at_edge", "too_few_vessels", "too_few_arteries", "too_few_veins",
  "implausible_pixel_size"];

const without = (warnings = [], codes) => warnings.filter(({ code }) => !codes.includes(code));

function reviewedWarnings(item) {
  const { disc, cup } = item.review.outlines;
  const ownWarnings = (name) => without(measurementOf(item, name)?.warnings, ["no_cup", "disc_not_found"]);
  const all = [
    ...cupDoubts(item),
    ...(!disc ? [NO_DISC] : cup ? [] : [NO_CUP]),
    ...without(item.result.numbers.warnings, [...ABOUT_MODEL_OUTLINES, ...(hasOwnDisc(item) ? ABOUT_THE_DISC : [])]),
    ...without(ownWarnings("measured"), ["disc_unreadable"]),
    ...without(ownWarnings("remeasured"), ABOUT_MODEL_OUTLINES),
  ];
  return all.filter(({ code }, at) => all.findIndex((other) => other.code === code) === at);
}

/** The interval and the percentile are calibrated on the model's cups, so a grader's cup has neither. */
function reviewedDiscCup(item, shared) {
  const { verdict, source } = item.review;
  const measured = measurementOf(item, "measured") ?? {};
  const { cdr = NO_CDR, disc = null, cup = null, rim = null, disc_shape = null } = measured;
  return {
    ...shared,
    ...eyeOf(item),
    model: source.model,
    cup_style: verdict === "accepted" ? source.cup_style : null,
    disc_quality: item.result.numbers.disc_cup?.disc_quality ?? null,
    withheld: cupDoubts(item).map(({ code }) => code),
    cdr, disc, cup, rim, disc_shape, cdr_interval: null, cdr_percentile: null,
  };
}

/** Returns numbers in the form of the reply of /analyse. A number that has not been measured yet is null. */
export function numbersOf(item) {
  if (!hasOwnNumbers(item)) return item?.result?.numbers;
  const { vessel, disc_cup: _, ...overview } = item.result.numbers;
  const { disc_fovea = null, measurements = null } = hasOwnDisc(item)
    ? measurementOf(item, "remeasured") ?? {}
    : { disc_fovea: overview.disc_fovea, measurements: vessel.measurements };
  const revised = { disc_fovea, warnings: reviewedWarnings(item) };
  return {
    ...overview,
    ...revised,
    // A corrected disc does not make doubtful vessels any more trustworthy, so withheld measures stay withheld.
    vessel: { ...vessel, ...revised, measurements: vessel.measurements && measurements },
    disc_cup: item.review.outlines.disc ? reviewedDiscCup(item, { ...overview, ...revised }) : null,
  };
}
