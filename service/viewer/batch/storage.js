// Saves the batch in the browser's IndexedDB, and tells the viewer's other tabs of each write.
//
// A record holds one field of one photograph, under the key [id, field name]. Saving a correction therefore rewrites
// no picture, and saving a result overwrites no correction.

const STORE = "fields";
const otherTabs = new BroadcastChannel("retinaseg");
const unsavedIds = new Set(); // A write has failed for each of these photographs.
let copying = Promise.resolve();

/** `writing` counts the writes under way, and `failure` names the first error. The event "change" follows both. */
export const storageState = Object.assign(new EventTarget(), { writing: 0, failure: undefined });

const setState = (changes) => Object.assign(storageState, changes).dispatchEvent(new Event("change"));
const keysOf = (id) => IDBKeyRange.bound([id], [id, []]);

const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("retinaseg", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/** Returns the results of the requests that `ask` makes, or none if storage fails. The batch stays in memory. */
async function transact(mode, ask) {
  try {
    const transaction = (await database).transaction(STORE, mode);
    const requests = ask(transaction.objectStore(STORE));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return requests.map(({ result }) => result);
  } catch (error) {
    setState({ failure: storageState.failure ?? error?.name ?? "AbortError" });
    return [];
  }
}

/** Returns whether the write succeeded. If it did, the other tabs get `message`. */
async function write(message, ask) {
  setState({ writing: storageState.writing + 1 });
  const succeeded = (await transact("readwrite", ask)).length > 0;
  if (succeeded) otherTabs.postMessage(message);
  else if (message.saved) unsavedIds.add(message.saved);
  setState({ writing: storageState.writing - 1 });
  return succeeded;
}

/** The listener gets `{ saved: id, names }`, `{ deleted: id }` or `{ cleared: true }`. */
export const onWriteInAnotherTab = (listener) => otherTabs.addEventListener("message", ({ data }) => listener(data));

/** `fields` is a list of [name, value] pairs. */
export const saveFields = (id, fields) => write(
  { saved: id, names: fields.map(([name]) => name) },
  (store) => fields.map(([name, value]) => store.put(value, [id, name])));

/** Saves a file's bytes and returns the saved copy. Given the `File` itself, a browser may save only its path. */
export async function saveFile(id, file, isWanted) {
  setState({ writing: storageState.writing + 1 });
  copying = copying.then(async () => { // One file is in memory at a time.
    if (!isWanted()) return;
    const bytes = await file.arrayBuffer().catch(() => undefined); // Segmenting reports a file that can't be read.
    if (bytes && isWanted()) await saveFields(id, [["file", new Blob([bytes], { type: file.type })]]);
  });
  await copying;
  const [copy] = await transact("readonly", (store) => [store.get([id, "file"])]);
  setState({ writing: storageState.writing - 1 });
  return copy;
}

/** A failure to save is over once the photographs that it struck have been removed. */
export async function deleteItem(id) {
  const succeeded = await write({ deleted: id }, (store) => [store.delete(keysOf(id))]);
  const wasUnsaved = succeeded && unsavedIds.delete(id);
  if (wasUnsaved && !unsavedIds.size) setState({ failure: undefined });
}

export async function deleteAll() {
  const succeeded = await write({ cleared: true }, (store) => [store.clear()]);
  if (!succeeded) return;
  unsavedIds.clear();
  setState({ failure: undefined });
}

/** Loads one photograph or all, in the order of their ids. A photograph whose file was never saved has no `file`. */
export async function loadItems(id) {
  const range = id && keysOf(id);
  const [keys = [], values] = await transact("readonly", (store) => [store.getAllKeys(range), store.getAll(range)]);
  const found = new Map();
  keys.forEach(([id, name], at) => found.set(id, { id, ...found.get(id), [name]: values[at] }));
  return [...found.values()].filter(({ name }) => name);
}
