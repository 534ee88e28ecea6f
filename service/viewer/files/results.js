// Builds results.zip, which holds the batch's masks and results.csv, laid out as the cohort command's folder.
//
// A reviewed photograph has the grader's numbers and masks. The model's own numbers are in corrections.csv.

import { measureAgain, whenMeasured } from "../batch/measuring.js";
import { relativePaths, resultNames } from "../batch/names.js";
import { LEVELS, maskOf } from "../outlines/masks.js";
import { isUnmeasured, measureErrorOf } from "../review/measurements.js";
import { hasOlderMeasures, numbersOf } from "../review/numbers.js";
import { gradersOutlines, hasOwnNumbers } from "../review/review.js";
import { table } from "../server/api.js";
import { plainError } from "../server/problems.js";
import { OLDER_MEASURES } from "../server/warnings.js";
import { correctionsTable } from "./corrections.js";
import { zip } from "./zip.js";

const NOT_SEGMENTED = { code: "not_segmented", message: "It was still waiting for its turn." };

// The viewer's own warnings. Each has the test of whether it applies to a photograph.
const VIEWER_WARNINGS = [
  {
    code: "earlier_result",
    message: "Its last segmentation is waiting, failed or was cancelled.",
    applies: (item) => item.waiting || item.error,
  },
  {
    code: "corrected",
    message: "A grader corrected the disc or the cup.",
    applies: (item) => item.review?.verdict === "corrected",
  },
  {
    code: "accepted_earlier",
    message: "A grader accepted these outlines from an earlier segmentation.",
    applies: (item) => item.review?.verdict === "accepted" && hasOwnNumbers(item),
  },
  {
    code: "not_measured",
    message: "The server has not measured the grader's outlines.",
    applies: (item) => isUnmeasured(item),
  },
  { ...OLDER_MEASURES, applies: hasOlderMeasures },
];

/** Returns the masks by kind. Beside a grader's disc and cup, the model's are `model-disc` and `model-cup`. */
export async function masksOf(item) {
  const { masks, numbers: { image } } = item.result;
  if (!hasOwnNumbers(item)) return masks;
  const { disc, cup, ...all } = masks;
  if (disc) Object.assign(all, { "model-disc": disc, "model-cup": cup });
  const outlines = gradersOutlines(item);
  if (!outlines.disc) return all;
  all.disc = await maskOf(outlines, image, LEVELS.disc);
  const isCupInDoubt = item.review.outlines.cup && !outlines.cup;
  if (!isCupInDoubt) all.cup = await maskOf(outlines, image, LEVELS.cup);
  return all;
}

function taskReplies(item) {
  const marks = VIEWER_WARNINGS.filter(({ applies }) => applies(item)).map(({ code, message }) => ({ code, message }));
  const marked = (reply) => reply && { ...reply, warnings: [...marks, ...reply.warnings] };
  const { vessel, disc_cup: discCup } = numbersOf(item);
  return { vessel: marked(vessel), disc_cup: marked(discCup) };
}

/** Waits for the items' measurements and returns copies, so that the grader can work on while a file is built. */
export async function measuredCopies(items, mostMs = Infinity) {
  items.filter((item) => measureErrorOf(item)).forEach(measureAgain);
  await whenMeasured(items, mostMs);
  return items.map((item) => ({ ...item }));
}

export function measurementsFile(item) {
  const { vessel, disc_cup: discCup } = taskReplies(item);
  const content = {
    "disc-cup": discCup ?? undefined,
    "model-disc-cup": (hasOwnNumbers(item) && item.result.numbers.disc_cup) || undefined,
    vessel,
    review: item.review?.verdict,
  };
  return new Blob([JSON.stringify(content, null, 2)]);
}

const errorCells = ({ code, message }) => ({ error: code, error_detail: message });

function rowOf(item) {
  const numbers = numbersOf(item);
  if (!numbers) return errorCells(plainError(item.error ?? NOT_SEGMENTED));
  const noDisc = !numbers.disc_cup && numbers.warnings.find(({ code }) => code === "disc_not_found");
  return noDisc ? { ...taskReplies(item), ...errorCells(noDisc) } : taskReplies(item);
}

export async function resultsArchive(items) {
  const paths = relativePaths(items);
  const names = resultNames(paths);
  const maskFiles = [];
  const rows = [];
  const reviewed = [];
  for (const [at, item] of items.entries()) {
    const masks = {};
    for (const [kind, mask] of Object.entries(item.result ? await masksOf(item) : {})) {
      const name = `masks/${names[at]}.${kind}.png`;
      maskFiles.push([name, mask]);
      if (!kind.startsWith("model-")) masks[kind] = name;
    }
    rows.push({ path: paths[at], masks, ...rowOf(item) });
    if (item.review) reviewed.push([paths[at], item]);
  }
  const tables = [["results.csv", await table(rows)]];
  if (reviewed.length) tables.push(["corrections.csv", correctionsTable(reviewed)]);
  return zip([...tables, ...maskFiles]);
}
