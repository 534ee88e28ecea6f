// The middle of the page: the selected photograph, its layers, and what is under way or has failed for it.

import { notify, select, selected } from "../batch/items.js";
import { isRanked, nextItem, previousItem } from "../batch/order.js";
import { cancel, enqueue } from "../batch/segmenting.js";
import { $, enable, onPress, pause, setChildren, setText } from "../page/dom.js";
import { cdrText, measuringState, segmentingState } from "../page/format.js";
import { canRetry, retry } from "../page/list.js";
import { measureErrorOf } from "../review/measurements.js";
import { numbersOf } from "../review/numbers.js";
import { outlinesOf } from "../review/review.js";
import { previewOf } from "../server/api.js";
import { describe } from "../server/problems.js";
import { isCorrecting, showOutlines, zoomToDisc } from "./editing.js";
import { explanationStage, isExplaining, showExplanation } from "./explanation.js";
import { drawLayers, drawPicture } from "./layers.js";
import { ZOOM_STEP, stage } from "./stage.js";
import { showTools } from "./tools.js";

const PAUSE_MS = 40; // A photograph that an arrow key only passes is not decoded.
const TOO_LARGE_TO_SHOW = ["image_too_large", "file_too_large"];
const VESSEL_LAYERS = ["artery", "vein", "vessel"];
const INVITATION = "Drop fundus photographs or a folder anywhere";
const switches = [...document.querySelectorAll("#switches [type=checkbox]")];
let shown = {};

/** Returns the canvas of a photograph that has no result, or undefined if the file holds no picture to show. */
async function drawUnsegmented(item) {
  const { code } = item.error;
  if (TOO_LARGE_TO_SHOW.includes(code)) return undefined;
  const canvas = await drawPicture(item.file).catch(() => undefined);
  if (canvas || code !== "not_a_fundus") return canvas;
  // A browser decodes neither DICOM nor TIFF, and the grader must see the picture to choose "Segment anyway".
  item.preview ??= await previewOf(item.file).catch(() => undefined);
  return item.preview && drawPicture(item.preview);
}

function showPlaceholder() {
  const noPicture = shown.isDrawn ? "This file can't be shown" : "";
  setText($("placeholder"), selected ? segmentingState(selected) ?? noPicture : INVITATION);
  $("placeholder").hidden = Boolean(selected?.result) || $("canvases").hasChildNodes();
}

/** A new result for the same photograph keeps the zoom, and keeps the old picture until the new one is ready. */
async function showPicture() {
  const item = selected;
  const before = shown;
  const source = item?.result ?? item?.error;
  if (item === before.item && source === before.source) return;
  const now = { item, source, hasResult: Boolean(item?.result) };
  shown = now;
  if (item !== before.item || !before.hasResult) {
    setChildren($("canvases"));
    if (now.hasResult) stage.show(item.result.numbers.image);
    if (isCorrecting()) zoomToDisc();
  }
  await pause(PAUSE_MS);
  if (!source || shown !== now) return;
  const canvases = await (now.hasResult ? drawLayers(item) : drawUnsegmented(item));
  if (shown !== now) return;
  now.isDrawn = true;
  setChildren($("canvases"), canvases);
  if (!now.hasResult && canvases) stage.show({ width: canvases.width, height: canvases.height });
  showPlaceholder();
}

/** Only the layers that this photograph has get a switch. */
function showSwitches() {
  const { masks = {}, numbers } = selected?.result ?? {};
  const { artery, vein, vessel } = isCorrecting() ? {} : masks; // The vessels' masks would hide the cup's edge.
  const vessels = artery ? { artery, vein } : { vessel };
  const present = { ...vessels, ...selected?.result?.outlines, ...outlinesOf(selected), fovea: numbers?.fovea };
  for (const { name, checked, parentElement } of switches) {
    parentElement.hidden = !present[name];
    const isUnusedVesselLayer = VESSEL_LAYERS.includes(name) && !present[name];
    $("layers").classList.toggle(`no-${name}`, !checked || isUnusedVesselLayer);
  }
  $("opacity").parentElement.hidden = !Object.values(vessels).some(Boolean);
  $("layers").style.setProperty("--opacity", $("opacity").value);
}

function statusOf(item) {
  if (item.waiting) return `${segmentingState(item)}…`;
  if (!item.result) return "";
  const { disc_cup: discCup } = numbersOf(item);
  const finding = discCup ? `CDR ${cdrText(discCup)}` : "No disc";
  return measuringState(item) ?? [finding, item.review?.verdict].filter(Boolean).join(", ");
}

function showErrors(item) {
  const error = item?.error;
  const measureError = measureErrorOf(item);
  const messages = [
    error && `${item.result ? "The earlier result stays. " : ""}${describe(error)}`,
    measureError && `Your outlines are kept, but not measured. ${describe(measureError)}`,
  ].filter(Boolean);
  setText($("error"), messages.join("\n"));
  $("errors").classList.toggle("banner", messages.length > 0);
  $("force").hidden = error?.code !== "not_a_fundus";
  $("retry").hidden = !item || !canRetry(item);
}

export function showPosition() {
  enable($("previous"), previousItem());
  enable($("next"), nextItem());
  $("next").title = isRanked() ? "The first photograph in this order that you have not seen" : "";
}

export function showView() {
  setText($("title"), selected?.name ?? "No photograph yet");
  setText($("status"), selected && statusOf(selected));
  $("cancel").hidden = !selected?.waiting;
  $("again").hidden = !selected?.result || selected.waiting;
  showErrors(selected);
  showExplanation();
  showOutlines();
  showTools();
  showSwitches();
  showPicture();
  showPlaceholder();
}

const visibleStage = () => (isExplaining() ? explanationStage : stage);

$("switches").oninput = () => notify(selected);
onPress("zoom-in", () => visibleStage().zoom(ZOOM_STEP));
onPress("zoom-out", () => visibleStage().zoom(1 / ZOOM_STEP));
onPress("zoom-fit", () => visibleStage().fit());
onPress("zoom-disc", zoomToDisc);
onPress("previous", () => select(previousItem()));
onPress("next", () => select(nextItem()));
onPress("cancel", () => cancel(selected));
onPress("again", () => enqueue(selected));
onPress("force", () => enqueue(selected, { force: true }));
onPress("retry", () => retry(selected));
