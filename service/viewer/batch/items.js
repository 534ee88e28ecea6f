// The photographs of the batch, and which one is selected. Every change passes through here, to be saved and drawn.
//
// An item is one photograph. These of its fields are saved, beside its `file`:
//   name, settings         The path under which it was added, and the query of its next segmentation.
//   fileSize               The size of its file, by which the file is recognised if it must be added again.
//   isPixelSizeShared      Whether the pixel size in its settings was typed for another photograph.
//   waiting, error         Whether it is in the queue, and why its last segmentation failed.
//   result                 The server's numbers, masks and preview. Only a newer result replaces it.
//   review, steps          A grader's outlines and verdict, and the reviews that Undo and Redo lead to.
//   measured, remeasured   The server's measurements of the grader's outlines (see review/measurements.js).

import { MAX_FILE_BYTES } from "../limits.js";
import { MISSING_FILE } from "../server/api.js";
import { NOT_KEPT } from "../server/problems.js";
import { distinctNames, folded } from "./names.js";
import { deleteAll, deleteItem, loadItems, onWriteInAnotherTab, saveFields, saveFile } from "./storage.js";

const SAVED_FIELDS = [
  "name", "settings", "fileSize", "isPixelSizeShared", "waiting", "error", "result", "review", "steps", "measured",
  "remeasured",
];

export const items = new Set();
export let selected;

const watchers = [];
let changed;
let addedCount = 0;
const restoring = Promise.withResolvers();

export const whenRestored = restoring.promise;

/** Whether the page was closed, or its storage failed, before the photograph's file had been copied. */
export const isFileMissing = (item) => item.file === MISSING_FILE && item.error?.code !== "file_too_large";

export const itemById = (id) => [...items].find((item) => item.id === id);
const takenNames = () => new Set([...items].map(({ name }) => folded(name)));

/** The watcher is called with the set of changed items, once for all that changed in one task. */
export const watch = (watcher) => watchers.push(watcher);

export function notify(...changedItems) {
  if (!changed) {
    changed = new Set();
    queueMicrotask(() => {
      const all = changed;
      changed = undefined;
      for (const watcher of watchers) watcher(all);
    });
  }
  for (const item of changedItems) if (item) changed.add(item);
}

export function update(item, changes) {
  if (!items.has(item)) return;
  Object.assign(item, changes);
  notify(item);
  const fields = Object.entries(changes).filter(([name]) => SAVED_FIELDS.includes(name));
  if (fields.length) saveFields(item.id, fields);
}

export function select(item) {
  notify(selected, item);
  selected = item;
}

/** The saved copy replaces the file, because the original may be on a disk that is taken away. */
async function keepFile(item) {
  const { file } = item;
  if (file === MISSING_FILE || file.size > MAX_FILE_BYTES) return; // The server refuses a larger file.
  item.file = await saveFile(item.id, file, () => items.has(item)) ?? file;
}

function insert(item, fields) {
  items.add(item);
  update(item, fields);
  keepFile(item);
  return item;
}

/** `found` is a list of `{ name, file }`. Returns the new items. */
export function add(found, settings) {
  const names = distinctNames(found.map(({ name }) => name), takenNames());
  const isPixelSizeShared = Boolean(settings.pixel_size_um);
  return found.map(({ file }, at) => {
    const id = `${Date.now()}-${String(addedCount++).padStart(6, "0")}`;
    return insert({ id, file }, { name: names[at], settings, fileSize: file.size, isPixelSizeShared, waiting: true });
  });
}

export function replaceMissingFile(item, file) {
  update(item, { file, fileSize: file.size, waiting: true, error: undefined, measureErrors: undefined });
  keepFile(item);
}

/** Ids sort in the order of adding, and the batch keeps that order. */
function sortById() {
  const sorted = [...items].sort((a, b) => (a.id < b.id ? -1 : 1));
  items.clear();
  for (const item of sorted) items.add(item);
}

function drop(item) {
  item.segmenting?.abort();
  items.delete(item);
  notify(item);
  if (item === selected) select(undefined);
}

export function remove(item) {
  drop(item);
  deleteItem(item.id);
}

/** Undoes `remove`. */
export function putBack(item) {
  const [name] = distinctNames([item.name], takenNames());
  insert(item, { ...item, name });
  sortById();
}

export function clear() {
  items.forEach(drop);
  deleteAll();
}

/** A photograph without its file stays in the list, so that the grader sees what is missing. This is not saved. */
function markFileMissing(item) {
  const isTooLarge = item.error?.code === "file_too_large";
  Object.assign(item, { file: MISSING_FILE, waiting: false, error: isTooLarge ? item.error : NOT_KEPT });
}

/** Loads the saved batch. `upgrade` is called with each item before it is drawn. */
export async function restore(upgrade) {
  const saved = await loadItems();
  const namesWithFiles = new Set(saved.filter(({ file }) => file).map(({ name }) => folded(name)));
  for (const item of saved) {
    const wasAddedAgain = !item.file && namesWithFiles.has(folded(item.name));
    if (wasAddedAgain || itemById(item.id)) continue;
    items.add(item);
    upgrade(item);
    if (!item.file) markFileMissing(item);
  }
  sortById();
  notify(...items);
  restoring.resolve();
}

/** Every tab shows the same batch, so an edit always starts from the latest review and cannot overwrite it unseen. */
onWriteInAnotherTab(async ({ saved, names, deleted, cleared }) => {
  for (const item of items) if (cleared || item.id === deleted) drop(item);
  const [stored] = saved ? await loadItems(saved) : [];
  if (!stored?.file) return;
  const item = itemById(saved) ?? stored;
  if (names.includes("waiting")) item.segmenting?.abort(); // The other tab finished it, or changed its settings.
  const changedNames = item.file === MISSING_FILE ? ["file", ...SAVED_FIELDS] : names;
  for (const name of changedNames) item[name] = stored[name];
  if (!items.has(item)) {
    items.add(item);
    sortById();
  }
  if (!selected) select(item);
  notify(item);
});
