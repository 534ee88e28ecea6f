// Builds corrections.zip, which holds the reviewed photographs and their masks in the layout that training and
// calibration read. It needs no server.

import { suffixByContent } from "../batch/intake.js";
import { isFileMissing } from "../batch/items.js";
import { relativePaths, split, trainingStems } from "../batch/names.js";
import { LEVELS, maskOf } from "../outlines/masks.js";
import { numbersOf } from "../review/numbers.js";
import { gradersOutlines } from "../review/review.js";
import { zip } from "./zip.js";

const NUMBERS = {
  cdr_vertical: ({ cdr }) => cdr.vertical,
  cdr_horizontal: ({ cdr }) => cdr.horizontal,
  cdr_area: ({ cdr }) => cdr.area,
  ...Object.fromEntries(["inferior", "superior", "nasal", "temporal"].map(
    (sector) => [`rim_${sector}_px`, ({ rim }) => rim?.[sector]?.px])),
  rim_narrowest_ratio: ({ rim }) => rim?.narrowest_ratio,
};

/** Text that a spreadsheet would run as a formula gets a quote in front of it, as in results.csv. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function row(path, item) {
  const { disc_cup: model, pixel_size_um: pixelSize } = item.result.numbers;
  const graded = numbersOf(item).disc_cup;
  const numbers = {};
  for (const [name, read] of Object.entries(NUMBERS)) {
    numbers[name] = graded && read(graded);
    numbers[`model_${name}`] = model && read(model);
  }
  return {
    path,
    review: item.review.verdict,
    ...numbers,
    eye: (graded ?? model)?.eye,
    pixel_size_um: pixelSize,
    disc_cup_model: model && `${model.model.name}:${model.model.version}`,
    cup_style: model?.cup_style,
    doubts: graded?.withheld?.join(" "),
    model_doubts: model?.withheld?.join(" "),
  };
}

/** `reviewed` lists at least one [path, item] pair. Without the byte order mark, Excel garbles accents. */
export function correctionsTable(reviewed) {
  const rows = reviewed.map(([path, item]) => row(path, item));
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  return new Blob(["\ufeff", ...lines.map((line) => `${line.map(cell).join(",")}\r\n`)]);
}

/** `items` is the whole batch, so that a photograph's name does not depend on which others are reviewed. */
export async function correctionsArchive(items) {
  const stems = trainingStems(relativePaths(items));
  const files = [];
  const rows = [];
  for (const [at, item] of items.entries()) {
    if (!item.review || isFileMissing(item)) continue;
    // Readers find photographs by their extensions, and detect the format from the bytes.
    const [, ownSuffix] = split(item.name);
    const suffix = ownSuffix || await suffixByContent(item.file) || ".jpg";
    const image = `images/${stems[at]}${suffix}`;
    const mask = await maskOf(gradersOutlines(item), item.result.numbers.image, LEVELS.both);
    files.push([image, item.file], [`masks/${stems[at]}.png`, mask]);
    rows.push([image, item]);
  }
  return zip([...files, ["corrections.csv", correctionsTable(rows)]]);
}
