// The batch in the browser's IndexedDB. Each field of a photograph is a record, so a correction rewrites no picture.

const STORE = "fields";
const tabs = new BroadcastChannel("retinaseg");
let copying = Promise.resolve();

/** "change" tells of `writing`, of the first `failure`, and of a write in another tab. */
export const keeping = Object.assign(new EventTarget(), { writing: 0, failure: undefined, elsewhere: false });

function tell(changes) {
  Object.assign(keeping, changes).dispatchEvent(new Event("change"));
}
tabs.onmessage = () => tell({ elsewhere: true });

const opened = new Promise((resolve, reject) => {
  const opening = indexedDB.open("retinaseg", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/** The results of the requests that `ask` makes. None where storage fails: the batch then lives on in memory. */
async function transact(mode, ask) {
  try {
    const transaction = (await opened).transaction(STORE, mode);
    const requests = ask(transaction.objectStore(STORE));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return requests.map(({ result }) => result);
  } catch (error) {
    tell({ failure: keeping.failure ?? error?.name ?? "AbortError" });
    return [];
  }
}

async function write(ask) {
  tell({ writing: keeping.writing + 1 });
  const results = await transact("readwrite", ask);
  tell({ writing: keeping.writing - 1 });
  tabs.postMessage("written");
  return results;
}

export const keep = (id, fields) => write((store) => fields.map(([name, value]) => store.put(value, [id, name])));
export const forget = (id) => write((store) => [store.delete(IDBKeyRange.bound([id], [id, []]))]);

/** Keeps a file's bytes, one file at a time: of a `File`, a browser may keep only the path. Gives the kept copy. */
export async function keepFile(id, file, isWanted) {
  tell({ writing: keeping.writing + 1 });
  copying = copying.then(async () => {
    const bytes = isWanted() && await file.arrayBuffer().catch(() => undefined); // its turn will say that it is gone
    if (bytes && isWanted()) await keep(id, [["file", new Blob([bytes], { type: file.type })]]);
  });
  await copying;
  const [copy] = await transact("readonly", (store) => [store.get([id, "file"])]);
  tell({ writing: keeping.writing - 1 });
  return copy;
}

export async function forgetAll() {
  const done = await write((store) => [store.clear()]);
  if (done.length) tell({ failure: undefined });
}

/** In the order of their ids. One without its name or file was removed in another tab, or never copied. */
export async function recalled() {
  const [keys = [], values] = await transact("readonly", (store) => [store.getAllKeys(), store.getAll()]);
  const found = new Map();
  keys.forEach(([id, name], at) => found.set(id, { id, ...found.get(id), [name]: values[at] }));
  return [...found.values()].filter(({ name, file }) => name && file);
}
