// A grader's word on the disc and the cup: their `outlines`, the `verdict`, and what the server `measured` of them.
//
// Outlines that fill the model's own pixels are "accepted", and keep the model's numbers. Any others are "corrected".

import { update } from "../batch/items.js";
import { measure } from "../server/api.js";
import { noted } from "../server/problems.js";
import { LEVELS, maskOf, runs } from "./masks.js";

const UNDO_STEPS = 100;
const PAUSE_MS = 150; // a held key is measured once
const UNMEASURED = { cdr: { vertical: null, horizontal: null, area: null }, cup: null, rim: null, warnings: [] };
const ABOUT_THE_MODEL = ["no_cup", "disc_uncertain", "no_cdr_interval", "no_cup_style"];

export const outlinesOf = (item) => item?.review?.outlines ?? item?.result?.outlines;
export const isCorrected = (item) => item.review?.verdict === "corrected";

async function measured(item, { outlines }, signal) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  signal.throwIfAborted();
  const { image, pixel_size_um: pixelSize, disc_cup: model } = item.result.numbers;
  const masks = {};
  for (const [kind, outline] of Object.entries(outlines)) {
    masks[kind] = await maskOf({ disc: outline }, image, LEVELS.disc); // unclipped, so that a stray cup is warned of
  }
  return measure(masks, { eye: model?.eye, pixel_size_um: pixelSize }, signal);
}

/** While a review is `pending`, its numbers are those of earlier outlines. */
function settle(item, outlines) {
  item.measuring?.abort();
  const { outlines: own, numbers: { image } } = item.result;
  const pixels = (both) => JSON.stringify([both?.disc, both?.cup].map((outline) => outline && runs(outline, image)));
  if (!outlines || pixels(outlines) === pixels(own)) {
    update(item, { review: outlines && { outlines, verdict: "accepted" }, measureError: undefined });
    return;
  }
  const review = { outlines, verdict: "corrected", measured: item.review?.measured, pending: true };
  const measuring = new AbortController();
  const finish = (changes) => measuring.signal.aborted || void update(item, changes);
  update(item, { review, measuring, measureError: undefined });
  item.settled = measured(item, review, measuring.signal).then(
    (numbers) => finish({ review: { ...review, measured: numbers, pending: false } }),
    (error) => finish({ review: { ...review, measured: UNMEASURED }, measureError: noted(error) }));
}

/** Without `outlines`, back to the model's. A step that `continues` another is undone with it. */
export function revise(item, outlines, continues = false) {
  if (!continues) item.history = [...item.history ?? [], item.review?.outlines].slice(-UNDO_STEPS);
  settle(item, outlines);
}

export function undo(item) {
  if (item.history?.length) settle(item, item.history.pop());
}

/** After a new result or a failed measurement. The grader's outlines stay as they are. */
export function reconsider(item) {
  if (item.review) settle(item, item.review.outlines);
}

/** The disc and cup's numbers, as corrected if they are. A grader's cup has no interval and no style. */
export function discCupOf(item) {
  const model = item.result?.numbers.disc_cup;
  if (!model || !item.review?.measured) return model;
  const { cdr, disc = model.disc, cup, rim } = item.review.measured;
  const warnings = revised(model.warnings, item.review);
  return { ...model, cdr, disc, cup, rim, warnings, cdr_interval: null, cup_style: null };
}

function revised(warnings, { measured: own }) {
  const all = [...warnings.filter(({ code }) => !ABOUT_THE_MODEL.includes(code)), ...own.warnings];
  return all.filter(({ code }, at) => all.findIndex((other) => other.code === code) === at);
}

export function warningsOf(item) {
  const warnings = item.result?.numbers.warnings ?? [];
  return item.review?.measured ? revised(warnings, item.review) : warnings;
}
