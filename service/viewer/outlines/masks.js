// Outlines as masks, with hard edges: a pixel is inside if its centre is.

import { greyPng } from "../files/png.js";

export const LEVELS = {
  disc: [0, 255, 255],
  cup: [0, 0, 255],
  both: [255, 128, 0], // as in REFUGE
};

/** The runs of inside pixels: the row, the first column, and the one after the last. */
export function runs({ xs, ys }, { width, height }) {
  const first = (edge, most) => Math.min(Math.max(Math.ceil(edge - 0.5), 0), most);
  const crossings = [];
  xs.forEach((x, at) => {
    const [y, lastX, lastY] = [ys[at], xs.at(at - 1), ys.at(at - 1)];
    for (let row = first(Math.min(y, lastY), height); row < first(Math.max(y, lastY), height); row++) {
      (crossings[row] ??= []).push(first(x + ((row + 0.5 - y) * (lastX - x)) / (lastY - y), width));
    }
  });
  return crossings.flatMap((columns, row) => columns.sort((a, b) => a - b).flatMap(
    (column, at) => (at % 2 && columns[at - 1] < column ? [[row, columns[at - 1], column]] : [])));
}

/** A PNG with a grey level each for the background, the rim and the cup. The cup ends where the disc does. */
export function maskOf({ disc, cup }, size, [background, rim, inner]) {
  const cupRuns = Map.groupBy(cup ? runs(cup, size) : [], ([row]) => row);
  return greyPng(size, background, (rowOf) => {
    for (const [row, from, to] of runs(disc, size)) {
      const pixels = rowOf(row).fill(rim, from, to);
      for (const [, start, end] of cupRuns.get(row) ?? []) pixels.fill(inner, Math.max(from, start), Math.min(to, end));
    }
  });
}
