// Sends the waiting photographs to the server in turn, the one that is shown first.

import { traceOutlines } from "../outlines/trace.js";
import { reconsider } from "../outlines/review.js";
import { analyse } from "../server/api.js";
import { noted } from "../server/problems.js";
import { chosen, items, update } from "./items.js";

const SLOW_SECONDS = 10;
const CANCELLED = { code: "cancelled", message: "Cancelled." };
const NOT_SENT = { code: "not_sent", message: "Not sent, since the server had stopped answering." };
const LASTING = ["corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large",
  "missing_file", "not_a_fundus"];

let busy = false;

export const waiting = () => [...items].filter((item) => item.waiting);

/** Whether the cause lies outside the photograph. */
export const isWorthRetrying = ({ error }) => Boolean(error) && !LASTING.includes(error.code);

async function segment(item) {
  const segmenting = new AbortController();
  const { signal } = segmenting;
  const timer = setTimeout(() => update(item, { slow: true }), 1000 * SLOW_SECONDS);
  update(item, { segmenting });
  try {
    const reply = await analyse(item.file, item.settings, signal);
    const result = { ...reply, outlines: await traceOutlines(reply) };
    signal.throwIfAborted();
    update(item, { result, waiting: false });
    reconsider(item);
  } catch (error) {
    if (signal.aborted) return;
    update(item, { error: noted(error), waiting: false });
    // Or each of the others would wait out the deadline too.
    if (error.code === "no_answer") for (const other of waiting()) cancel(other, NOT_SENT);
  } finally {
    clearTimeout(timer);
    update(item, { segmenting: undefined, slow: false });
  }
}

export async function work() {
  if (busy) return;
  busy = true;
  for (let item; (item = chosen?.waiting ? chosen : waiting()[0]);) await segment(item);
  busy = false;
}

export function send(item, changes = {}) {
  item.segmenting?.abort();
  update(item, { settings: { ...item.settings, ...changes }, waiting: true, error: undefined });
  work();
}

export function cancel(item, error = CANCELLED) {
  item.segmenting?.abort();
  update(item, { waiting: false, error });
}
