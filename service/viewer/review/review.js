// A grader's review of one photograph, and the steps to undo and redo it. A review has these fields:
//   outlines   The `disc` and the `cup`. Either is absent if the grader says that there is none.
//   verdict    "accepted" if they filled the model's own pixels when the grader last acted, else "corrected".
//   source     What the model said at that time. A later result changes neither the outlines nor the verdict.
//   doubtful   The model's cup and its warnings, if the model withheld the numbers of that cup.

import { update } from "../batch/items.js";
import { fingerprint } from "../outlines/masks.js";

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

function setReview(item, review, continuesStep = false) {
  const past = [...item.steps?.past ?? [], item.review].slice(-UNDO_STEPS);
  update(item, { review, ...(!continuesStep && { steps: { past, future: [] } }) });
}

/** An edit that continues a step, as a held key does, is undone together with it. */
export function setOutlines(item, outlines, continuesStep) {
  const verdict = isModelsOwn(item, outlines) ? "accepted" : "corrected";
  const doubtful = (verdict === "corrected" && item.review?.doubtful) || modelsDoubt(item);
  setReview(item, { outlines, verdict, source: sourceOf(item), doubtful }, continuesStep);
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
