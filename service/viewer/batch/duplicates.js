// Recognises a photograph that is added again. It has the same bytes and the same name, although the name may have
// more or fewer folders in front of it.

import { isFileMissing, items } from "./items.js";
import { withoutCopyNumber } from "./names.js";

const lastPart = (path) => withoutCopyNumber(path.split("/").at(-1));
const isSamePath = (one, other) => one === other || one.endsWith(`/${other}`) || other.endsWith(`/${one}`);

async function haveSameBytes(one, other) {
  if (one.size !== other.size) return false;
  try {
    return indexedDB.cmp(await one.arrayBuffer(), await other.arrayBuffer()) === 0; // It compares bytes, and fast.
  } catch {
    return false; // A file that can't be read is added, and its segmentation reports the cause.
  }
}

/** A missing file's bytes are unknown. Its review is not handed to another file of its name, so the size must agree. */
function fitsMissingFile(item, file) {
  return item.fileSize === undefined ? !item.review : item.fileSize === file.size;
}

async function isSamePhotograph(item, { name, file }) {
  if (![item.name, withoutCopyNumber(item.name)].some((itemName) => isSamePath(itemName, name))) return false;
  return isFileMissing(item) ? fitsMissingFile(item, file) : haveSameBytes(item.file, file);
}

/** `found` is a list of `{ name, file }`. Maps those that are in the batch already to their items. */
export async function findDuplicates(found) {
  const candidates = Map.groupBy(items, ({ name }) => lastPart(name));
  const duplicates = new Map();
  const matched = new Set();
  for (const entry of found) {
    for (const item of candidates.get(lastPart(entry.name)) ?? []) {
      if (matched.has(item) || !await isSamePhotograph(item, entry)) continue;
      duplicates.set(entry, item);
      matched.add(item);
      break;
    }
  }
  return duplicates;
}
