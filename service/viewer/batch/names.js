// File names that stay distinct on any disk. They keep their stems and folders, by which training tells patients apart.

import { SUFFIXES } from "../limits.js";

const MAX_PART_BYTES = 180; // A copy's number and a mask's ending must still fit in a disk's limit of 255.
const RESERVED_BY_WINDOWS = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;
const FORBIDDEN_BY_WINDOWS = /[<>:"\\|?*\p{Cc}]|^\.|[. ]$/gu;

/** The form in which Windows and macOS compare names: in any case, and with either form of an accent. */
export const folded = (name) => name.normalize("NFD").toUpperCase().toLowerCase();

/** Splits a name into its stem and its extension. The last part of a DICOM UID is not an extension. */
export function split(name) {
  const suffix = SUFFIXES.find((known) => name.toLowerCase().endsWith(known));
  return suffix ? [name.slice(0, -suffix.length), name.slice(-suffix.length)] : [name, ""];
}

/**
 * Gives each [stem, suffix] a name that is not in `taken`, and adds it there. A name that is taken gets `_v2`, which
 * training reads as another visit of the same patient. The free names are handed out first, so that no photograph is
 * given the name of another.
 */
function distinct(wanted, taken = new Set()) {
  const take = (name) => {
    if (taken.has(folded(name))) return undefined;
    taken.add(folded(name));
    return name;
  };
  const names = wanted.map(([stem, suffix]) => take(stem + suffix));
  wanted.forEach(([stem, suffix], at) => {
    for (let copy = 2; names[at] === undefined; copy++) names[at] = take(`${stem}_v${copy}${suffix}`);
  });
  return names;
}

export const distinctNames = (names, taken) => distinct(names.map(split), taken);

/** The name that a photograph had before it got `_v2`. */
export function withoutCopyNumber(name) {
  const [stem, suffix] = split(name);
  return stem.replace(/_v\d+$/, "") + suffix;
}

function portable(part) {
  const plain = part.replace(FORBIDDEN_BY_WINDOWS, "_");
  const { read: fittingLength } = new TextEncoder().encodeInto(plain, new Uint8Array(MAX_PART_BYTES));
  const prefix = RESERVED_BY_WINDOWS.test(plain) || !plain ? "_" : "";
  return prefix + plain.slice(0, fittingLength);
}

/** Each item's path below the folder that all of them share. */
export function relativePaths(items) {
  let paths = items.map(({ name }) => name.split("/"));
  const isShared = (parts) => parts.length > 1 && parts[0] === paths[0][0];
  while (paths.length && paths.every(isShared)) paths = paths.map((parts) => parts.slice(1));
  return paths.map((parts) => parts.join("/"));
}

/**
 * Distinct names for `paths`, from the [stem, suffix] that `rename` makes of each. A path that `rename` leaves as it
 * was comes first, so `a_b.jpg` keeps its name beside `a:b.jpg`.
 */
function renamed(paths, rename) {
  const entries = paths.map((path) => ({ path, wanted: rename(...split(path)) }));
  const isAltered = ({ path, wanted }) => (wanted[0] === split(path)[0] ? 0 : 1);
  const byPriority = entries.toSorted((a, b) => isAltered(a) - isAltered(b));
  distinct(byPriority.map(({ wanted }) => wanted)).forEach((name, at) => (byPriority[at].name = name));
  return entries.map(({ name }) => name);
}

const portablePath = (stem) => stem.split("/").map(portable).join("/");

/** Names with their extensions, as a result folder has them. `eye.jpg` and `eye.png` both keep their names. */
export const resultNames = (paths) => renamed(paths, (stem, suffix) => [portablePath(stem), suffix]);

/** Names without their extensions, by which training pairs a photograph with its mask. */
export const trainingStems = (paths) => renamed(paths, (stem) => [portablePath(stem), ""]);

/** The names for single downloads. A download has no folders, so `p1/OD.jpg` is `p1_OD.jpg`. */
export const downloadNames = (paths) => renamed(paths, (stem, suffix) => [portable(stem.replaceAll("/", "_")), suffix]);
