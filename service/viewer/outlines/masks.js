// Turns outlines into masks. A pixel is inside an outline if its centre is, so the masks have hard edges.

import { greyPng } from "../files/png.js";

/** The grey levels of the background, the rim and the cup in each kind of mask. */
export const LEVELS = {
  disc: [0, 255, 255],
  cup: [0, 0, 255],
  both: [255, 128, 0], // These are the levels of the REFUGE data set.
};

const fingerprints = new WeakMap();

/** The first row or column whose centre lies beyond an edge, kept between 0 and `most`. */
const firstBeyond = (edge, most) => Math.min(Math.max(Math.ceil(edge - 0.5), 0), most);

/** Lists the runs of pixels inside an outline. A run is its row, its first column, and the column after its last. */
function runs({ xs, ys }, { width, height }) {
  const crossingsByRow = [];
  xs.forEach((x, at) => {
    const y = ys[at];
    const [lastX, lastY] = [xs.at(at - 1), ys.at(at - 1)];
    const endRow = firstBeyond(Math.max(y, lastY), height);
    for (let row = firstBeyond(Math.min(y, lastY), height); row < endRow; row++) {
      const crossing = x + ((row + 0.5 - y) * (lastX - x)) / (lastY - y);
      crossingsByRow[row] ??= [];
      crossingsByRow[row].push(firstBeyond(crossing, width));
    }
  });
  const found = [];
  crossingsByRow.forEach((columns, row) => {
    columns.sort((a, b) => a - b);
    for (let at = 0; at < columns.length; at += 2) found.push([row, columns[at], columns[at + 1]]);
  });
  return found.filter(hasPixels);
}

const hasPixels = ([, from, to]) => from < to;
const byRow = (someRuns) => Map.groupBy(someRuns, ([row]) => row);

/** The runs of the largest connected piece. The server measures only that piece, so only that piece may be saved. */
function largestPiece(allRuns) {
  const rows = byRow(allRuns);
  const unvisited = new Set(allRuns);
  let largest = { piece: [], area: 0 };
  for (const start of unvisited) {
    const piece = [start];
    let area = 0;
    unvisited.delete(start);
    for (const [row, from, to] of piece) { // The piece grows while it is walked.
      area += to - from;
      for (const neighbour of [...rows.get(row - 1) ?? [], ...rows.get(row + 1) ?? []]) {
        const touches = neighbour[1] < to && from < neighbour[2];
        if (touches && unvisited.delete(neighbour)) piece.push(neighbour);
      }
    }
    if (area > largest.area) largest = { piece, area };
  }
  return largest.piece;
}

function intersection(someRuns, otherRuns) {
  const others = byRow(otherRuns);
  const overlaps = someRuns.flatMap(([row, from, to]) => (others.get(row) ?? []).map(
    ([, otherFrom, otherTo]) => [row, Math.max(from, otherFrom), Math.min(to, otherTo)]));
  return overlaps.filter(hasPixels);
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
  const filled = (outline) => (outline ? largestPiece(runs(outline, size)) : []);
  const discRuns = filled(disc);
  const cupRuns = largestPiece(intersection(filled(cup), discRuns));
  return greyPng(size, background, (rowOf) => {
    for (const [row, from, to] of discRuns) rowOf(row).fill(rim, from, to);
    for (const [row, from, to] of cupRuns) rowOf(row).fill(inner, from, to);
  });
}

/** An empty disc mask means "no disc". The cup is sent whole, so that the server can warn if it leaves the disc. */
export async function masksToSend({ disc, cup }, size) {
  const filled = (outline) => maskOf({ disc: outline }, size, LEVELS.disc);
  return { disc: await filled(disc), ...(cup && { cup: await filled(cup) }) };
}
