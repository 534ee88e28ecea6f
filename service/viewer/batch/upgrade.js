// Brings a photograph that the viewer of 0.3.0 saved up to today's fields. The database itself has not changed, and
// what 0.4.0 saved needs no upgrade.

import { measurementRequest } from "../review/measurements.js";
import { sourceOf } from "../review/review.js";
import { update } from "./items.js";

const RULE_SECTORS = { isnt: "temporal", ist: "temporal", is: "superior" }; // Each rule's narrowest sector.
const LEAST_WIDTH = 0.5; // In pixels, as on the server.

/** The server of 0.3.0 let a rim of no width satisfy the ISNT, IST and IS rules. */
function mendRules(rim) {
  for (const [rule, sector] of Object.entries(RULE_SECTORS)) {
    if (rim?.[rule]) rim[rule] = rim[sector].px >= LEAST_WIDTH;
  }
}

/** In 0.3.0 a review held its own measurement, which was that of earlier outlines while the review was `pending`. */
function upgradeReview(item) {
  const { outlines, verdict, measured, pending } = item.review;
  update(item, { review: { outlines, verdict, source: sourceOf(item) } });
  const request = measurementRequest(item, "measured");
  if (!request || !measured || pending || measured.eye !== request.query.eye) return;
  mendRules(measured.rim);
  update(item, { measured: { key: request.key, numbers: measured } });
}

export function upgrade(item) {
  if (item.result && !item.result.settings) {
    mendRules(item.result.numbers.disc_cup?.rim);
    update(item, { result: { ...item.result, settings: item.settings } });
  }
  if (item.review && !item.review.source) upgradeReview(item);
}
