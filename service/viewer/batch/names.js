// Names that stay apart on any disk, and keep the stem and the folders, from which training tells patients.

import { SUFFIXES } from "../limits.js";

const LONGEST_PART = 180; // bytes, so that a number and an ending still fit in 255
const RESERVED = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i; // by Windows

export const folded = (name) => name.normalize("NFD").toUpperCase().toLowerCase();

/** The stem and the extension. The end of a DICOM file's UID is no extension. */
export function split(name) {
  const suffix = SUFFIXES.find((known) => name.toLowerCase().endsWith(known));
  return suffix ? [name.slice(0, -suffix.length), name.slice(-suffix.length)] : [name, ""];
}

/** Training takes `_v2` for another visit of the same patient. */
function distinct(stem, suffix, taken) {
  let name = stem + suffix;
  for (let copy = 2; taken.has(folded(name)); copy++) name = `${stem}_v${copy}${suffix}`;
  taken.add(folded(name));
  return name;
}

export const distinctName = (name, taken) => distinct(...split(name), taken);

function portable(part) {
  const plain = part.replace(/[<>:"\\|?*\p{Cc}]|^\.|[. ]$/gu, "_");
  const { read } = new TextEncoder().encodeInto(plain, new Uint8Array(LONGEST_PART));
  return (RESERVED.test(plain) || !plain ? "_" : "") + plain.slice(0, read);
}

/** For each name, its `path` from the folder that all share, and a `stem` of its own that any disk takes. */
export function archiveNames(names) {
  let paths = names.map((name) => name.split("/"));
  const isShared = (parts) => parts.length > 1 && parts[0] === paths[0][0];
  while (paths.length && paths.every(isShared)) paths = paths.map((parts) => parts.slice(1));
  const taken = new Set();
  return paths.map((parts) => {
    const [stem, suffix] = split(parts.join("/"));
    return { path: stem + suffix, suffix, stem: distinct(stem.split("/").map(portable).join("/"), "", taken) };
  });
}
