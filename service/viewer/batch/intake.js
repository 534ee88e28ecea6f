// Finds the photographs among dropped or chosen files. A folder's hidden, system and other files are left out.

import { SYSTEM_NAMES } from "../limits.js";
import { split } from "./names.js";

const SIGNATURES = { ".dcm": /^.{128}DICM/s, ".jpg": /^\xff\xd8\xff/, ".png": /^\x89PNG/, ".tif": /^(II\*\0|MM\0\*)/ };

const byName = (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true });
const isVisible = (part) => !/^(\.|~\$)/.test(part) && !SYSTEM_NAMES.includes(part.toLowerCase());

/** Returns the extension that matches a file's first bytes, or undefined. */
export async function suffixByContent(file) {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 132).arrayBuffer()));
  return Object.keys(SIGNATURES).find((suffix) => SIGNATURES[suffix].test(start));
}

/** A file that was chosen by itself is always sent, so that the server can say what is wrong with it. */
async function isWanted({ name, file }) {
  if (!name.includes("/")) return true;
  if (!name.split("/").slice(1).every(isVisible)) return false;
  const [, suffix] = split(name);
  if (suffix || file.type.startsWith("image/")) return true;
  return suffixByContent(file).then(Boolean, () => true); // A file that can't be read is listed, with that cause.
}

async function keepPhotographs(all) {
  const wanted = await Promise.all(all.map(isWanted));
  const found = all.filter((_, at) => wanted[at]).sort(byName);
  return { found, skipped: all.length - found.length };
}

async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = entry.createReader();
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const children = [];
  for (let some = await next(); some.length; some = await next()) children.push(...some); // They come 100 at a time.
  const visible = children.filter(({ name }) => isVisible(name));
  return (await Promise.all(visible.map(walk))).flat();
}

export const fromInput = (files) => keepPhotographs(
  [...files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));

/** Call this during the drop event, because the browser empties `transfer` afterwards. */
export async function fromDrop(transfer) {
  const dropped = [...transfer.items].filter(({ kind }) => kind === "file").map((part) => {
    const entry = part.webkitGetAsEntry();
    const file = part.getAsFile();
    return entry?.isDirectory ? walk(entry) : [{ name: file.name, file }];
  });
  return keepPhotographs((await Promise.all(dropped)).flat());
}
