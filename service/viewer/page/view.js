// The middle of the page: the chosen photograph, its layers, and what is under way or went wrong with it.

import { choose, chosen } from "../batch/items.js";
import { cancel, isWorthRetrying, send } from "../batch/queue.js";
import { discCupOf, outlinesOf, reconsider } from "../outlines/review.js";
import { inWords } from "../server/problems.js";
import { $, enable, fill, onPress, say } from "./dom.js";
import { showOutlines } from "./handles.js";
import { drawLayers } from "./layers.js";
import { neighbour } from "./list.js";
import { ZOOM_STEP, stage } from "./stage.js";
import { isCorrecting, showTools, zoomToDisc } from "./tools.js";
import { fixed, progressOf } from "./words.js";

const SETTLE_MS = 40; // a photograph that an arrow key only passes is not decoded
const switches = [...document.querySelectorAll("#switches [type=checkbox]")];
let shown = {};

/** A new result for the same photograph keeps the zoom, and the old picture until the new one is ready. */
async function showPicture() {
  const [item, before] = [chosen, shown];
  if (item === before.item && item?.result === before.result) return;
  const now = shown = { item, result: item?.result };
  if (item !== before.item || !before.result) {
    fill($("canvases"));
    if (now.result) stage.show(now.result.numbers.image);
    if (isCorrecting()) zoomToDisc();
  }
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  const canvases = now.result && shown === now && await drawLayers(item);
  if (shown === now) fill($("canvases"), canvases);
}

function showSwitches() {
  const { masks = {}, numbers } = chosen?.result ?? {};
  const { artery, vein, vessel } = isCorrecting() ? {} : masks; // their masks would hide the cup's edge
  const vessels = artery ? { artery, vein } : { vessel };
  const present = { ...vessels, ...outlinesOf(chosen), fovea: numbers?.fovea };
  for (const { name, checked, parentElement } of switches) {
    parentElement.hidden = !present[name];
    $("layers").classList.toggle(`no-${name}`, !checked || !present[name]);
  }
  $("opacity").parentElement.hidden = !Object.values(vessels).some(Boolean);
  $("layers").style.setProperty("--opacity", $("opacity").value);
}

function statusOf(item) {
  if (item.waiting) return `${progressOf(item)}…`;
  if (!item.result) return "";
  if (item.review?.pending) return item.measureError ? "Not measured" : "Measuring…";
  return [`CDR ${fixed(discCupOf(item)?.cdr.vertical)}`, item.review?.verdict].filter(Boolean).join(", ");
}

function showTrouble({ error, measureError, result } = {}) {
  const words = [
    error && `${result ? "The earlier result stays. " : ""}${inWords(error)}`,
    measureError && `Your outlines are kept, but not measured. ${inWords(measureError)}`,
  ].filter(Boolean);
  say($("error"), words.join("\n"));
  $("trouble").classList.toggle("banner", words.length > 0);
  $("force").hidden = error?.code !== "not_a_fundus";
  $("retry").hidden = !measureError && !isWorthRetrying({ error });
}

export function showPosition() {
  enable($("previous"), neighbour(-1) !== chosen);
  enable($("next"), neighbour(1) !== chosen);
}

export function showView() {
  say($("title"), chosen?.name ?? "No photograph yet");
  say($("status"), chosen && statusOf(chosen));
  say($("placeholder"), chosen ? progressOf(chosen) ?? "No result" : "Drop fundus photographs or a folder anywhere");
  $("placeholder").hidden = Boolean(chosen?.result);
  $("cancel").hidden = !chosen?.waiting;
  $("again").hidden = !chosen?.result || chosen.waiting;
  showTrouble(chosen);
  showTools();
  showSwitches();
  showOutlines();
  showPicture();
}

$("switches").oninput = showSwitches;
onPress("zoom-in", () => stage.zoom(ZOOM_STEP));
onPress("zoom-out", () => stage.zoom(1 / ZOOM_STEP));
onPress("zoom-fit", () => stage.fit());
onPress("zoom-disc", zoomToDisc);
onPress("previous", () => choose(neighbour(-1)));
onPress("next", () => choose(neighbour(1)));
onPress("cancel", () => cancel(chosen));
onPress("again", () => send(chosen));
onPress("force", () => send(chosen, { force: true }));
onPress("retry", () => {
  if (chosen.measureError) reconsider(chosen);
  if (chosen.error) send(chosen);
});
