// The numbers that the page shows and the downloads hold, in the form of the reply of /analyse.
//
// For a grader's outlines they are the reply of /remeasure. Until that arrives, and where a corrected cup makes it
// needless, `quickReply` stands in for it.

import { WARNING_SOURCES } from "../limits.js";
import { eyeOf, hasOwnDisc, measurementOf } from "./measurements.js";
import { cupDoubts, hasOwnNumbers } from "./review.js";

const NO_CDR = { vertical: null, horizontal: null, area: null };
const NO_DISC = { code: "disc_not_found", message: "The review marks no disc, so nothing that needs one is given." };
const NO_CUP = { code: "no_cup", message: "The review marks no cup, so there are no ratios and no rim." };

/** The grader's ratios and rim, beside those of the model's numbers and warnings that the outlines leave true. */
function quickReply(item) {
  const { vessel, disc_fovea, warnings } = item.result.numbers;
  const measured = measurementOf(item, "measured");
  const outdatedSources = hasOwnDisc(item) ? ["outlines", "measuring"] : ["outlines"];
  const keptWarnings = warnings.filter(({ code }) => !outdatedSources.includes(WARNING_SOURCES[code]));
  return {
    ...measured,
    disc_fovea: hasOwnDisc(item) ? null : disc_fovea,
    measurements: hasOwnDisc(item) ? null : vessel.measurements,
    warnings: [...keptWarnings, ...measured?.warnings ?? []],
  };
}

/** An outline is missing because the grader said so, and not because it wasn't found. The warnings say that. */
function reviewedWarnings(item, reply) {
  const { disc, cup } = item.review.outlines;
  const others = reply.warnings.filter(({ code }) => code !== NO_DISC.code && code !== NO_CUP.code);
  if (!disc) return [NO_DISC, ...others];
  return cup ? others : [NO_CUP, ...others];
}

const onePerCode = (warnings) => [...new Map(warnings.map((warning) => [warning.code, warning])).values()];

/** The interval and the percentile are calibrated on the model's cups, so a grader's cup has neither. */
function reviewedDiscCup(item, reply) {
  const { verdict, source } = item.review;
  const { cdr = NO_CDR, disc = null, cup = null, rim = null, disc_shape = null } = reply;
  return {
    ...eyeOf(item),
    model: source.model,
    cup_style: verdict === "accepted" ? source.cup_style : null,
    disc_quality: item.result.numbers.disc_cup?.disc_quality ?? null,
    withheld: cupDoubts(item).map(({ code }) => code),
    cdr, disc, cup, rim, disc_shape, cdr_interval: null, cdr_percentile: null,
  };
}

/** A number that has not been measured yet is null. */
export function numbersOf(item) {
  if (!hasOwnNumbers(item)) return item?.result?.numbers;
  const { vessel, disc_cup: _, ...overview } = item.result.numbers;
  const reply = measurementOf(item, "remeasured") ?? quickReply(item);
  const shared = {
    disc_fovea: reply.disc_fovea ?? null,
    warnings: onePerCode([...cupDoubts(item), ...reviewedWarnings(item, reply)]),
  };
  const measurements = vessel.measurements && (reply.measurements ?? null); // Withheld measures stay withheld.
  const ownRuler = hasOwnDisc(item) ? { disc: reply.disc ?? null, disc_model: null } : {};
  return {
    ...overview,
    ...shared,
    vessel: { ...vessel, ...shared, ...ownRuler, measurements },
    disc_cup: item.review.outlines.disc ? { ...overview, ...shared, ...reviewedDiscCup(item, reply) } : null,
  };
}

/** Whether the vessel measures on show are those of 0.4.0 or earlier, whose replies name no `disc_model`. */
export function hasOlderMeasures(item) {
  const vessel = item.result?.numbers.vessel;
  if (!vessel?.measurements || "disc_model" in vessel) return false;
  return !hasOwnDisc(item) && !measurementOf(item, "remeasured");
}
