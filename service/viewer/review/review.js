// A grader's review of one photograph, and the steps to undo and redo it. A review has these fields:
//   outlines   The `disc` and the `cup`. Either is absent if the grader says that there is none.
//   verdict    "accepted" if they filled the model's own pixels when the grader last acted, else "corrected".
//   source     What the model said at that time. A later result changes neither the outlines nor the verdict.
//   doubtful   The model's cup and its warnings, if the model withheld the numbers of that cup.

import { update } from "../batch/items.js";
import { fingerprint } from "../outlines/masks.js";
import { shifted } from "../outlines/outline.js";

const UNDO_STEPS = 50;

export const outlinesOf = (item) => item?.review?.outlines ?? item?.result?.outlines ?? {};

export function differsFromModel({ result }, outlines, kind) {
  const { image } = result.numbers;
  return fingerprint(outlines[kind], image) !== fingerprint(result.outlines?.[kind], image);
}

const isModelsOwn = (item, outlines) => !["disc", "cup"].some((kind) => differsFromModel(item, outlines, kind));

/** Whether the numbers come from measuring the grader's outlines, and not from the model's current result. */
export const hasOwnNumbers = (item) => Boolean(item?.review)
  && (item.review.verdict === "corrected" || !isModelsOwn(item, item.review.outlines));

/** The warnings for which the server withholds the numbers of one task's reply. */
export const withholdingWarnings = (part) => part?.warnings.filter(({ code }) => part.withheld?.includes(code)) ?? [];

/** The warnings that still withhold the ratios and the rim. They do for as long as the cup is the model's own. */
export function cupDoubts({ review: { outlines, doubtful }, result }) {
  return outlines.cup && fingerprint(outlines.cup, result.numbers.image) === doubtful?.cup ? doubtful.warnings : [];
}

/**
 * The outlines that the grader stands for, or the model's if there is no review. A cup whose numbers the model
 * withheld is left out of a correction until the grader has changed it, so that nothing is trained on it.
 */
export function gradersOutlines(item) {
  const outlines = outlinesOf(item);
  const isLeftInDoubt = item?.review?.verdict === "corrected" && cupDoubts(item).length > 0;
  return isLeftInDoubt ? { disc: outlines.disc } : outlines;
}

/** A later result may find no disc, and so name no eye. The eye is then remembered from here. */
export function sourceOf({ result, review }) {
  const known = result.numbers.disc_cup ?? review?.source ?? {};
  const { model = null, cup_style = null, eye = null, eye_source = null } = known;
  return { model, cup_style, eye, eye_source };
}

function modelsDoubt({ result: { numbers, outlines } }) {
  const warnings = withholdingWarnings(numbers.disc_cup);
  return warnings.length ? { cup: fingerprint(outlines.cup, numbers.image), warnings } : undefined;
}

/** Whether this is a cup of the model's whose numbers it withheld, in its current result or in an earlier one. */
export function isDoubtedCup(item, cup) {
  const print = fingerprint(cup, item.result.numbers.image);
  return [item.review?.doubtful, modelsDoubt(item)].some((doubt) => doubt?.cup === print);
}

function setReview(item, review, continuesStep = false) {
  const past = [...item.steps?.past ?? [], item.review].slice(-UNDO_STEPS);
  update(item, { review, ...(!continuesStep && { steps: { past, future: [] } }) });
}

/** An edit that continues a step, as a held key does, is undone together with it. */
export function setOutlines(item, outlines, continuesStep) {
  const verdict = isModelsOwn(item, outlines) ? "accepted" : "corrected";
  const earlierDoubt = verdict === "corrected" && item.review && cupDoubts(item).length > 0 && item.review.doubtful;
  const doubtful = earlierDoubt || modelsDoubt(item);
  setReview(item, { outlines, verdict, source: sourceOf(item), doubtful }, continuesStep);
}

/** Moves the cup along with its disc. A cup in doubt stays in doubt, because its shape is still the model's. */
export function shiftCup(item, step) {
  const doubts = cupDoubts(item);
  const cup = shifted(item.review.outlines.cup, step);
  setOutlines(item, { ...item.review.outlines, cup });
  if (!doubts.length) return;
  const doubtful = { cup: fingerprint(cup, item.result.numbers.image), warnings: doubts };
  setReview(item, { ...item.review, doubtful }, true);
}

export const accept = (item) => setOutlines(item, item.result.outlines ?? {});
export const reset = (item) => setReview(item, undefined);

export function undo(item) {
  const { past = [], future } = item.steps ?? {};
  if (!past.length) return;
  update(item, { review: past.at(-1), steps: { past: past.slice(0, -1), future: [item.review, ...future] } });
}

export function redo(item) {
  const { past, future = [] } = item.steps ?? {};
  if (!future.length) return;
  update(item, { review: future[0], steps: { past: [...past, item.review], future: future.slice(1) } });
}
