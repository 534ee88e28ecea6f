// corrections.zip: the reviewed photographs and their masks, as training and calibration take them. It needs no server.

import { suffixByContent } from "../batch/intake.js";
import { archiveNames } from "../batch/names.js";
import { LEVELS, maskOf } from "../outlines/masks.js";
import { isCorrected } from "../outlines/review.js";
import { zip } from "./zip.js";

const PATIENCE_MS = 5000; // for a measurement under way
const NUMBERS = {
  cdr_vertical: ({ cdr }) => cdr.vertical,
  cdr_horizontal: ({ cdr }) => cdr.horizontal,
  cdr_area: ({ cdr }) => cdr.area,
  ...Object.fromEntries(["inferior", "superior", "nasal", "temporal"].map(
    (sector) => [`rim_${sector}_px`, ({ rim }) => rim?.[sector]?.px])),
  rim_narrowest_ratio: ({ rim }) => rim?.narrowest_ratio,
};

/** Text that a spreadsheet would run as a formula gets a quote in front, as in results.csv. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function row(path, item) {
  const { review, result: { numbers: { disc_cup: model, pixel_size_um: pixelSize } } } = item;
  const graded = isCorrected(item) ? !review.pending && review.measured : model;
  return {
    path,
    review: review.verdict,
    ...Object.fromEntries(Object.entries(NUMBERS).flatMap(([name, read]) => [
      [name, graded ? read(graded) : null],
      [`model_${name}`, model && read(model)],
    ])),
    eye: model?.eye,
    pixel_size_um: pixelSize,
    disc_cup_model: model && `${model.model.name}:${model.model.version}`,
    cup_style: model?.cup_style,
  };
}

/** `reviewed` is a list of path and item, with at least one. Without the byte order mark, Excel garbles accents. */
export function correctionsTable(reviewed) {
  const rows = reviewed.map(([path, item]) => row(path, item));
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  return new Blob(["\ufeff", ...lines.map((line) => `${line.map(cell).join(",")}\r\n`)]);
}

export async function correctionsArchive(items) {
  const patience = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  await Promise.race([Promise.all(items.map(({ settled }) => settled)), patience]);
  const reviewed = items.filter(({ review }) => review).map((item) => ({ ...item })); // the grader may work on
  const [files, rows] = [[], []];
  for (const [at, { stem, suffix }] of archiveNames(reviewed.map(({ name }) => name)).entries()) {
    const { file, review, result } = reviewed[at];
    // Readers find photographs by their extensions, and tell the format from the bytes.
    const image = `images/${stem}${suffix || await suffixByContent(file) || ".jpg"}`;
    const mask = await maskOf(review.outlines, result.numbers.image, LEVELS.both);
    files.push([image, file], [`masks/${stem}.png`, mask]);
    rows.push([image, reviewed[at]]);
  }
  return zip([...files, ["corrections.csv", correctionsTable(rows)]]);
}
