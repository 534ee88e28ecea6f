// Has the server measure graders' outlines. Each kind of measurement has its own queue, so that the quick ratios
// never wait for the slow vessel measures.

import { masksToSend } from "../outlines/masks.js";
import { pause } from "../page/dom.js";
import { MEASUREMENTS, isMeasuring, measurementRequest } from "../review/measurements.js";
import { measure, remeasure } from "../server/api.js";
import { NOT_SENT, plainError } from "../server/problems.js";
import { items, selected, update } from "./items.js";

const PAUSE_MS = { measured: 150, remeasured: 600 }; // Several edits in a row are measured once.
const running = new Map(); // The request under way, by the name of its measurement.

const dueItems = (name) => [selected, ...items].filter((item) => items.has(item) && isMeasuring(item, name));

function fail(item, name, key, error) {
  update(item, { measureErrors: { ...item.measureErrors, [name]: { key, error } } });
}

async function send(item, name) {
  const { key, outlines, query } = measurementRequest(item, name);
  const controller = new AbortController();
  const { signal } = controller;
  running.set(name, { item, key, controller });
  try {
    if (item === selected) await pause(PAUSE_MS[name]);
    signal.throwIfAborted();
    const masks = await masksToSend(outlines, item.result.numbers.image);
    const numbers = name === "remeasured"
      ? await remeasure(item.file, masks, query, signal)
      : await measure(masks, query, signal);
    update(item, { [name]: { key, numbers }, measureErrors: { ...item.measureErrors, [name]: undefined } });
  } catch (error) {
    if (signal.aborted) return;
    fail(item, name, key, plainError(error));
    if (error.code !== "no_answer") return;
    for (const other of dueItems(name)) fail(other, name, measurementRequest(other, name).key, NOT_SENT);
  } finally {
    running.delete(name);
  }
}

/** Runs after every change to the batch. It also stops a request whose outlines are out of date. */
export function startMeasuring() {
  for (const name of MEASUREMENTS) {
    if (running.has(name)) {
      const { item, key, controller } = running.get(name);
      if (!items.has(item) || measurementRequest(item, name)?.key !== key) controller.abort();
    } else {
      const [next] = dueItems(name);
      if (next) send(next, name).then(startMeasuring);
    }
  }
}

export const measureAgain = (item) => update(item, { measureErrors: undefined });

/** Resolves once each of the items has its measurements or an error, or after `mostMs`. */
export async function whenMeasured(someItems, mostMs = Infinity) {
  const deadline = Date.now() + mostMs;
  while (Date.now() < deadline && someItems.some((item) => items.has(item) && isMeasuring(item))) await pause(50);
}
