// The batch's photographs, and the one that is shown. Every change comes through here, to be kept and drawn.
//
// An item has a `name`, a `file` and its `settings`. It may be `waiting`, and may have a `result`, the `error` of its
// last try, and a grader's `review`. A `result` is only ever replaced by a newer one.

import { MAX_FILE_BYTES } from "../limits.js";
import { forget, forgetAll, keep, keepFile, recalled } from "./kept.js";
import { distinctName, folded } from "./names.js";

const KEPT = ["name", "settings", "waiting", "error", "result", "review"];

export const items = new Set();
export let chosen;

const watchers = [];
let changed;
let count = 0;

/** `watcher` gets the set of changed items, once for all that changed in one go. */
export const watch = (watcher) => watchers.push(watcher);

export function announce(...some) {
  if (!changed) {
    changed = new Set();
    queueMicrotask(() => {
      const all = changed;
      changed = undefined;
      for (const watcher of watchers) watcher(all);
    });
  }
  for (const item of some) if (item) changed.add(item);
}

export function update(item, changes) {
  if (!items.has(item)) return;
  Object.assign(item, changes);
  announce(item);
  const fields = Object.entries(changes).filter(([name]) => KEPT.includes(name));
  if (fields.length) keep(item.id, fields);
}

export function choose(item) {
  announce(chosen, item);
  chosen = item;
}

/** `found` is a list of `name` and `file`. */
export function add(found, settings) {
  const taken = new Set([...items].map(({ name }) => folded(name)));
  return found.map(({ name, file }) => {
    const item = { id: `${Date.now()}-${String(count++).padStart(6, "0")}`, file };
    items.add(item);
    update(item, { name: distinctName(name, taken), settings, waiting: true });
    // A file that is too large will be refused, so it gets no room. The copy outlives the original's disk.
    const isWanted = () => items.has(item) && file.size <= MAX_FILE_BYTES;
    keepFile(item.id, file, isWanted).then((copy = file) => (item.file = copy));
    return item;
  });
}

function drop(item) {
  item.segmenting?.abort();
  items.delete(item);
  announce(item);
  if (item === chosen) choose(undefined);
}

export function remove(item) {
  drop(item);
  forget(item.id);
}

export function clear() {
  items.forEach(drop);
  forgetAll();
}

export async function restore() {
  for (const item of await recalled()) items.add(item);
  announce(...items);
}
