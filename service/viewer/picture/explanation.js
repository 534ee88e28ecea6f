// Shows the picture that explains one measure, in place of the photograph. The server draws it. The measure stays
// chosen from one photograph to the next, so that a grader can check it through the whole batch.

import { notify, selected } from "../batch/items.js";
import { fingerprint, masksToSend } from "../outlines/masks.js";
import { $, element, onPress, pause, setChildren, setText } from "../page/dom.js";
import { activity } from "../page/format.js";
import { hasOwnDisc, outlinesToMeasure, repeatQuery } from "../review/measurements.js";
import { hasOlderMeasures } from "../review/numbers.js";
import { hasOwnNumbers } from "../review/review.js";
import { explain } from "../server/api.js";
import { describe } from "../server/problems.js";
import { messageOf } from "../server/warnings.js";
import { drawPicture } from "./layers.js";
import { Stage } from "./stage.js";

const PAUSE_MS = 150; // A photograph that an arrow key only passes is not sent.
const MEASURED_ANEW = "This was measured just now, so it can differ from the earlier release's number in the panel.";

export const explanationStage = new Stage($("explanation-stage"), $("explanation-layers"));
let measure; // Its `name` for the server, its `label`, and whether it `usesCup` or only the disc's place.
let current = {}; // The request for the picture on show: its `key`, its `controller`, and its `reply` or `error`.
let cache = { result: undefined, replies: new Map() };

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

/** Names what an explanation depends on, apart from the photograph's result. */
function keyOf(item) {
  const outlines = outlinesFor(item);
  const { image } = item.result.numbers;
  const prints = outlines && [outlines.disc, outlines.cup].map((outline) => fingerprint(outline, image));
  return JSON.stringify([measure.name, prints]);
}

async function load(request, item) {
  const { key, controller: { signal } } = request;
  const { file, result } = item;
  const { replies } = cache;
  const outlines = outlinesFor(item);
  const query = { ...repeatQuery(item), name: measure.name };
  try {
    if (!replies.has(key)) {
      await pause(PAUSE_MS);
      signal.throwIfAborted();
      const masks = outlines && await masksToSend(outlines, result.numbers.image);
      replies.set(key, await explain(file, masks, query, signal));
    }
    request.canvas = await drawPicture(replies.get(key).picture);
    request.reply = replies.get(key);
  } catch (error) {
    request.error = error;
  }
  if (request !== current) return;
  setChildren($("explanation-layers"), request.canvas);
  showExplanation();
  if (request.canvas) explanationStage.show({ width: request.canvas.width, height: request.canvas.height });
}

function legendEntry([meaning, colour]) {
  const swatch = element("i");
  swatch.style.setProperty("--ink", colour);
  return element("span", {}, swatch, meaning);
}

/** The words are text on the page and not a part of the picture, so that they can be read at any size. */
function showWords(item, reply) {
  setText($("explanation-title"), reply?.value ? `${measure.label}: ${reply.value}` : measure.label);
  const sentences = reply ? [...reply.warnings.map(messageOf), reply.caption] : [];
  if (reply && !measure.usesCup && hasOlderMeasures(item)) sentences.unshift(MEASURED_ANEW);
  setText($("explanation-caption"), sentences.join(" "));
  setChildren($("explanation-legend"), Object.entries(reply?.legend ?? {}).map(legendEntry));
}

export function showExplanation() {
  const item = isExplaining() ? selected : undefined;
  $("view").classList.toggle("explaining", Boolean(item));
  $("explanation").hidden = !item;
  const key = item && keyOf(item);
  const isAnotherResult = item?.result !== cache.result;
  if (key !== current.key || isAnotherResult) {
    current.controller?.abort();
    current = { key, controller: new AbortController() };
    if (isAnotherResult) cache = { result: item?.result, replies: new Map() };
    setChildren($("explanation-layers"));
    if (item) load(current, item);
  }
  if (!item) return;
  showWords(item, current.reply);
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
