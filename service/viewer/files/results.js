// results.zip: the batch's masks and results.csv, laid out as the cohort command's folder.
//
// A corrected row has the grader's numbers and masks, and says so. The model's own stand in corrections.csv.

import { archiveNames } from "../batch/names.js";
import { LEVELS, maskOf } from "../outlines/masks.js";
import { discCupOf, isCorrected, reconsider } from "../outlines/review.js";
import { table } from "../server/api.js";
import { Problem } from "../server/problems.js";
import { correctionsTable } from "./corrections.js";
import { zip } from "./zip.js";

const CORRECTED = { code: "corrected", message: "A grader corrected the disc or the cup." };
const EARLIER = { code: "earlier_result", message: "Its last segmentation is waiting, or failed or was cancelled." };
const WAITING = { code: "not_segmented", message: "It was still waiting for its turn." };

/** By kind. With a correction, the model's disc and cup are `model-disc` and `model-cup`. */
export async function masksOf(item) {
  const { masks, numbers: { image } } = item.result;
  if (!isCorrected(item)) return masks;
  const { outlines } = item.review;
  return {
    ...masks,
    ...(masks.disc && { "model-disc": masks.disc, "model-cup": masks.cup }),
    disc: await maskOf(outlines, image, LEVELS.disc),
    cup: await maskOf(outlines, image, LEVELS.cup),
  };
}

/** The two tasks' numbers, a correction marked among the warnings. */
export function numbersOf(item) {
  const discCup = discCupOf(item);
  const marked = discCup && isCorrected(item) ? { ...discCup, warnings: [CORRECTED, ...discCup.warnings] } : discCup;
  return { vessel: item.result.numbers.vessel, disc_cup: marked };
}

/** A copy of the item, once its numbers are those of its outlines. */
export async function upToDate(item) {
  if (item.measureError) reconsider(item);
  for (let settled; settled !== item.settled;) await (settled = item.settled);
  const { code, message, requestId } = item.measureError ?? {};
  if (code) throw new Problem(code, `The correction of ${item.name} has no numbers yet. ${message}`, requestId);
  return { ...item };
}

/** A result that was to be replaced may be that of other settings. */
function datedNumbersOf(item) {
  const numbers = numbersOf(item);
  if (!item.waiting && !item.error) return numbers;
  const marked = (part) => part && { ...part, warnings: [EARLIER, ...part.warnings] };
  return { vessel: marked(numbers.vessel), disc_cup: marked(numbers.disc_cup) };
}

function rowOf(item) {
  const { result, error = WAITING } = item;
  const failure = result ? result.numbers.warnings.find(({ code }) => code === "disc_not_found") : error;
  const failed = !result?.numbers.disc_cup && failure && { error: failure.code, error_detail: failure.message };
  return { ...(result && datedNumbersOf(item)), ...failed };
}

export async function resultsArchive(items) {
  const [files, rows, reviewed] = [[], [], []];
  for (const [at, { path, stem, suffix }] of archiveNames(items.map(({ name }) => name)).entries()) {
    const item = await upToDate(items[at]);
    const masks = {};
    for (const [kind, mask] of Object.entries(item.result ? await masksOf(item) : {})) {
      const name = `masks/${stem}${suffix}.${kind}.png`;
      files.push([name, mask]);
      if (!kind.startsWith("model-")) masks[kind] = name;
    }
    rows.push({ path, masks, ...rowOf(item) });
    if (item.review) reviewed.push([path, item]);
  }
  const tables = [["results.csv", await table(rows)]];
  if (reviewed.length) tables.push(["corrections.csv", correctionsTable(reviewed)]);
  return zip([...tables, ...files]);
}
