// File names that stay distinct on any disk. They keep their stems and folders, from which training tells patients.

import { SUFFIXES } from "../limits.js";

const MAX_PART_BYTES = 180; // A copy's number and a mask's ending must still fit in a disk's limit of 255.
const RESERVED_BY_WINDOWS = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

/** The form in which Windows and macOS compare names: in any case, and with either form of an accent. */
export const folded = (name) => name.normalize("NFD").toUpperCase().toLowerCase();

/** Splits a name into its stem and its extension. The last part of a DICOM UID is not an extension. */
export function split(name) {
  const suffix = SUFFIXES.find((known) => name.toLowerCase().endsWith(known));
  return suffix ? [name.slice(0, -suffix.length), name.slice(-suffix.length)] : [name, ""];
}

/** A name that is taken gets `_v2`, which training reads as another visit of the same patient. */
function distinct(stem, suffix, taken) {
  let name = stem + suffix;
  for (let copy = 2; taken.has(folded(name)); copy++) name = `${stem}_v${copy}${suffix}`;
  taken.add(folded(name));
  return name;
}

export const distinctName = (name, taken) => distinct(...split(name), taken);

function portable(part) {
  const plain = part.replace(/[<>:"\\|?*\p{Cc}]|^\.|[. ]$/gu, "_");
  const { read } = new TextEncoder().encodeInto(plain, new Uint8Array(MAX_PART_BYTES));
  return (RESERVED_BY_WINDOWS.test(plain) || !plain ? "_" : "") + plain.slice(0, read);
}

/** Maps each item to its `path` below the folder that all share, its `suffix`, and a `stem` that any disk accepts. */
export function archiveNames(items) {
  let paths = items.map(({ name }) => name.split("/"));
  const isShared = (parts) => parts.length > 1 && parts[0] === paths[0][0];
  while (paths.length && paths.every(isShared)) paths = paths.map((parts) => parts.slice(1));
  const taken = new Set();
  return new Map(paths.map((parts, at) => {
    const [stem, suffix] = split(parts.join("/"));
    const portableStem = distinct(stem.split("/").map(portable).join("/"), "", taken);
    return [items[at], { path: stem + suffix, suffix, stem: portableStem }];
  }));
}

/** Maps each item to the name for its single downloads. A download has no folders, so `p1/OD.jpg` is `p1_OD.jpg`. */
export function downloadNames(items) {
  const taken = new Set();
  return new Map(items.map((item) => {
    const [stem, suffix] = split(item.name);
    return [item, distinct(portable(stem.replaceAll("/", "_")), suffix, taken)];
  }));
}
