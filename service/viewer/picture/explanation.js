// Shows the picture that explains one measure, in place of the photograph. The server draws it. The measure stays
// chosen from one photograph to the next, so that a grader can check it through the whole batch.

import { notify, selected } from "../batch/items.js";
import { fingerprint, masksToSend } from "../outlines/masks.js";
import { $, onPress, pause, setChildren, setText } from "../page/dom.js";
import { activity } from "../page/format.js";
import { hasOwnDisc, outlinesToMeasure, repeatQuery } from "../review/measurements.js";
import { hasOwnNumbers } from "../review/review.js";
import { explain } from "../server/api.js";
import { describe } from "../server/problems.js";
import { drawPicture } from "./layers.js";
import { Stage } from "./stage.js";

const PAUSE_MS = 150; // A photograph that an arrow key only passes is not sent.

export const explanationStage = new Stage($("explanation-stage"), $("explanation-layers"));
let measure; // Its `name` for the server, its `label`, and whether it `usesCup` or only the disc's place.
let current = {}; // The request for the picture on show: its `key`, its `controller`, and any `error`.
let cache = { result: undefined, pictures: new Map() };

export const explainedName = () => measure?.name;
export const isExplaining = () => Boolean(measure && selected?.result);

export function openExplanation(chosenMeasure) {
  measure = chosenMeasure;
  showExplanation();
  notify(selected);
  $("explanation").scrollIntoView({ block: "nearest" }); // On a phone, the numbers are below the picture.
}

/** Returns whether an explanation was open. */
export function closeExplanation() {
  const wasOpen = isExplaining();
  measure = undefined;
  showExplanation();
  notify(selected);
  return wasOpen;
}

/** The grader's outlines are sent exactly when the number on the page came from them. */
function outlinesFor(item) {
  return (measure.usesCup ? hasOwnNumbers(item) : hasOwnDisc(item)) ? outlinesToMeasure(item) : undefined;
}

async function load(request, { file, result }, outlines, query) {
  const { key, controller: { signal } } = request;
  const { pictures } = cache;
  try {
    if (!pictures.has(key)) {
      await pause(PAUSE_MS);
      signal.throwIfAborted();
      const masks = outlines && await masksToSend(outlines, result.numbers.image);
      pictures.set(key, await explain(file, masks, query, signal));
    }
    request.canvas = await drawPicture(pictures.get(key));
  } catch (error) {
    request.error = error;
  }
  if (request !== current) return;
  setChildren($("explanation-layers"), request.canvas);
  if (request.canvas) explanationStage.show({ width: request.canvas.width, height: request.canvas.height });
  showExplanation();
}

export function showExplanation() {
  const item = isExplaining() ? selected : undefined;
  $("view").classList.toggle("explaining", Boolean(item));
  $("explanation").hidden = !item;
  const outlines = item && outlinesFor(item);
  const prints = outlines && [outlines.disc, outlines.cup].map((each) => fingerprint(each, item.result.numbers.image));
  const key = item && JSON.stringify([measure.name, prints]);
  if (key !== current.key || item?.result !== cache.result) {
    current.controller?.abort();
    current = { key, controller: new AbortController() };
    if (item?.result !== cache.result) cache = { result: item?.result, pictures: new Map() };
    setChildren($("explanation-layers"));
    if (item) load(current, item, outlines, { ...repeatQuery(item), name: measure.name });
  }
  if (!item) return;
  setText($("explanation-title"), measure.label);
  const failure = current.error && `The picture could not be drawn. ${describe(current.error)}`;
  setText($("explanation-status"), current.canvas ? "" : failure ?? `${activity("Drawing")}…`);
  $("explanation-retry").hidden = !failure;
}

function backToPhotograph() {
  const number = $(`number-${measure.name}`);
  closeExplanation();
  (number ?? $("stage")).focus();
}

onPress("explanation-retry", () => {
  current = {};
  notify(selected);
});
onPress("explanation-close", backToPhotograph);
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && isExplaining() && !$("comparison").open) backToPhotograph();
});
