// Turns outlines into masks. A pixel is inside an outline if its centre is, so the masks have hard edges.

import { greyPng } from "../files/png.js";

/** The grey levels of the background, the rim and the cup in each kind of mask. */
export const LEVELS = {
  disc: [0, 255, 255],
  cup: [0, 0, 255],
  both: [255, 128, 0], // These are the levels of the REFUGE data set.
};

const fingerprints = new WeakMap();

/** Lists the runs of pixels inside an outline. A run is its row, its first column, and the column after its last. */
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

/** A short text that is the same for two outlines if they fill the same pixels: the FNV-1a hash of their runs. */
export function fingerprint(outline, size) {
  if (!outline) return "none";
  if (!fingerprints.has(outline)) {
    const mix = (hash, value) => BigInt.asUintN(64, (hash ^ BigInt(value)) * 0x100000001b3n);
    fingerprints.set(outline, runs(outline, size).flat().reduce(mix, 0xcbf29ce484222325n).toString(36));
  }
  return fingerprints.get(outline);
}

/** Draws a PNG in one of the `LEVELS`. Any part of the cup that lies outside the disc is left out. */
export function maskOf({ disc, cup }, size, [background, rim, inner]) {
  const cupRuns = Map.groupBy(cup ? runs(cup, size) : [], ([row]) => row);
  return greyPng(size, background, (rowOf) => {
    for (const [row, from, to] of disc ? runs(disc, size) : []) {
      const pixels = rowOf(row).fill(rim, from, to);
      for (const [, start, end] of cupRuns.get(row) ?? []) pixels.fill(inner, Math.max(from, start), Math.min(to, end));
    }
  });
}

/** An empty disc mask means "no disc". The cup is sent whole, so that the server can warn if it leaves the disc. */
export async function masksToSend({ disc, cup }, size) {
  const filled = (outline) => maskOf({ disc: outline }, size, LEVELS.disc);
  return { disc: await filled(disc), ...(cup && { cup: await filled(cup) }) };
}
