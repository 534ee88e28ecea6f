// Sends the waiting photographs to the server one at a time, starting with the selected one.

import { traceOutlines } from "../outlines/trace.js";
import { analyse } from "../server/api.js";
import { NOT_SENT, plainError } from "../server/problems.js";
import { items, selected, update } from "./items.js";

const CANCELLED = { code: "cancelled", message: "Cancelled." };
// The cause of these errors lies in the photograph, so sending it again would not help.
const PERMANENT_ERRORS = ["corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large",
  "missing_file", "not_a_fundus"];

let isRunning = false;

export const waitingItems = () => [...items].filter((item) => item.waiting);
export const canSegmentAgain = ({ error }) => Boolean(error) && !PERMANENT_ERRORS.includes(error.code);

async function segment(item) {
  const { file, settings } = item;
  const segmenting = new AbortController();
  const { signal } = segmenting;
  update(item, { segmenting });
  try {
    const reply = await analyse(file, settings, signal);
    const result = { ...reply, settings, outlines: await traceOutlines(reply) };
    signal.throwIfAborted();
    update(item, { result, waiting: false });
  } catch (error) {
    if (signal.aborted) return;
    update(item, { error: plainError(error), waiting: false });
    // Otherwise each of the others would wait for the whole deadline too.
    if (error.code === "no_answer") for (const other of waitingItems()) cancel(other, NOT_SENT);
  } finally {
    update(item, { segmenting: undefined });
  }
}

export async function startSegmenting() {
  if (isRunning) return;
  isRunning = true;
  for (let item; (item = selected?.waiting ? selected : waitingItems()[0]);) await segment(item);
  isRunning = false;
}

/** Queues a photograph again, with any changes to its settings. */
export function enqueue(item, changes) {
  item.segmenting?.abort();
  update(item, { ...(changes && { settings: { ...item.settings, ...changes } }), waiting: true, error: undefined });
  startSegmenting();
}

export function cancel(item, error = CANCELLED) {
  item.segmenting?.abort();
  update(item, { waiting: false, error });
}
