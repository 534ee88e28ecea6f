// Sends the waiting photographs to the server one at a time, starting with the selected one.

import { traceOutlines } from "../outlines/trace.js";
import { analyse } from "../server/api.js";
import { NOT_SENT, plainError } from "../server/problems.js";
import { suffixByContent } from "./intake.js";
import { items, selected, update } from "./items.js";

const CANCELLED = { code: "cancelled", message: "Cancelled." };
// The cause of these errors lies in the photograph, so sending it again would not help.
const PERMANENT_ERRORS = ["corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large",
  "missing_file", "not_a_fundus", "not_kept"];

let isRunning = false;

export const waitingItems = () => [...items].filter((item) => item.waiting);
export const canSegmentAgain = ({ error }) => Boolean(error) && !PERMANENT_ERRORS.includes(error.code);

/** Whether the file states a pixel size of its own, even one that can't be used. Only DICOM files do. */
export function statesPixelSize({ numbers }) {
  return Boolean(numbers.pixel_size_um) || numbers.warnings.some(({ code }) => code === "unequal_pixel_spacing");
}

/**
 * Returns the reply, with the `settings` that gave it. A pixel size that was typed for another photograph must not
 * override a file's own, so a file that may be DICOM is first sent without that size.
 */
async function analyseItem({ file, settings, isPixelSizeShared }, signal) {
  if (isPixelSizeShared) {
    const suffix = await suffixByContent(file).catch(() => undefined);
    const mayBeDicom = suffix === ".dcm" || suffix === undefined; // An old DICOM file has no signature.
    if (mayBeDicom) {
      const ownSettings = { ...settings, pixel_size_um: "" };
      const reply = await analyse(file, ownSettings, signal);
      if (statesPixelSize(reply)) return { ...reply, settings: ownSettings };
    }
  }
  return { ...await analyse(file, settings, signal), settings };
}

async function segment(item) {
  const segmenting = new AbortController();
  const { signal } = segmenting;
  update(item, { segmenting });
  try {
    const reply = await analyseItem(item, signal);
    const result = { ...reply, outlines: await traceOutlines(reply) };
    signal.throwIfAborted();
    update(item, { result, settings: result.settings, isPixelSizeShared: false, waiting: false });
  } catch (error) {
    if (signal.aborted) return;
    update(item, { error: plainError(error), waiting: false });
    // Otherwise each of the others would wait for the whole deadline too.
    if (error.code === "no_answer") for (const other of waitingItems()) cancel(other, NOT_SENT);
  } finally {
    update(item, { segmenting: undefined });
  }
}

const nextToSegment = () => (selected?.waiting ? selected : waitingItems()[0]);

export async function startSegmenting() {
  if (isRunning) return;
  isRunning = true;
  for (let item = nextToSegment(); item; item = nextToSegment()) await segment(item);
  isRunning = false;
}

/** Queues a photograph again, with any changes to its settings. A new pixel size `isShared` if it is another's. */
export function enqueue(item, changes = {}, { isShared = false } = {}) {
  item.segmenting?.abort();
  const settings = { ...item.settings, ...changes };
  if (settings.pixel_size_um !== item.settings.pixel_size_um) {
    update(item, { isPixelSizeShared: isShared && Boolean(settings.pixel_size_um) });
  }
  update(item, { settings, waiting: true, error: undefined });
  startSegmenting();
}

export function cancel(item, error = CANCELLED) {
  item.segmenting?.abort();
  update(item, { waiting: false, error });
}
