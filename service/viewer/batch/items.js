// The photographs of the batch, and which one is selected. Every change passes through here, to be saved and drawn.
//
// An item is one photograph. These of its fields are saved, beside its `file`:
//   name, settings         The path under which it was added, and the query of its next segmentation.
//   waiting, error         Whether it is in the queue, and why its last segmentation failed.
//   result                 The server's numbers, masks and preview. Only a newer result replaces it.
//   review, steps          A grader's outlines and verdict, and the reviews that Undo and Redo lead to.
//   measured, remeasured   The server's measurements of the grader's outlines (see review/measurements.js).

import { MAX_FILE_BYTES } from "../limits.js";
import { distinctName, folded } from "./names.js";
import { deleteAll, deleteItem, loadItems, onWriteInAnotherTab, saveFields, saveFile } from "./storage.js";

const SAVED_FIELDS = ["name", "settings", "waiting", "error", "result", "review", "steps", "measured", "remeasured"];

export const items = new Set();
export let selected;

const watchers = [];
let changed;
let addedCount = 0;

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
function insert(item, fields) {
  items.add(item);
  update(item, fields);
  const isWanted = () => items.has(item) && item.file.size <= MAX_FILE_BYTES; // The server refuses a larger file.
  saveFile(item.id, item.file, isWanted).then((copy = item.file) => (item.file = copy));
  return item;
}

/** `found` is a list of `{ name, file }`. Returns the new items. */
export function add(found, settings) {
  const taken = takenNames();
  return found.map(({ name, file }) => insert(
    { id: `${Date.now()}-${String(addedCount++).padStart(6, "0")}`, file },
    { name: distinctName(name, taken), settings, waiting: true }));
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
  insert(item, { ...item, name: distinctName(item.name, takenNames()) });
  sortById();
}

export function clear() {
  items.forEach(drop);
  deleteAll();
}

/** `upgrade` is called with each item before it is drawn. */
export async function restore(upgrade) {
  for (const item of await loadItems()) {
    if (itemById(item.id)) continue;
    items.add(item);
    upgrade(item);
  }
  sortById();
  notify(...items);
}

/** Every tab shows the same batch, so an edit always starts from the latest review and cannot overwrite it unseen. */
onWriteInAnotherTab(async ({ saved, names, deleted, cleared }) => {
  for (const item of items) if (cleared || item.id === deleted) drop(item);
  const [stored] = saved ? await loadItems(saved) : [];
  if (!stored) return;
  const item = itemById(saved) ?? stored;
  if (names.includes("waiting")) item.segmenting?.abort(); // The other tab finished it, or changed its settings.
  for (const name of names) item[name] = stored[name];
  if (!items.has(item)) {
    items.add(item);
    sortById();
  }
  if (!selected) select(item);
  notify(item);
});
