// The two frames of a comparison. They stand side by side, or lie on each other and take turns, which is "flicker".

import { boxOf, fromPoints, pathOf } from "../outlines/outline.js";
import { $, element, enable, onPress, setChildren, setText } from "../page/dom.js";
import { line } from "../picture/drawing.js";
import { drawPicture } from "../picture/layers.js";
import { Stage, ZOOM_STEP } from "../picture/stage.js";

const VISITS = ["earlier", "later"];
const FLICKER_MS = 500; // One flash a second is well under the three at which flashing can cause seizures.

const stages = VISITS.map((visit) => new Stage($(`${visit}-stage`), $(`${visit}-layers`)));
let disc; // The disc's outline, if the photographs were aligned and have one.
let timer;

const isFlickering = () => $("frames").classList.contains("flicker");
const swap = () => $("frames").classList.toggle("shows-earlier");

function play(isOn) {
  clearInterval(timer);
  timer = isOn ? setInterval(swap, FLICKER_MS) : undefined;
  setText($("flicker-pause"), isOn ? "Pause" : "Play");
}

function setFlicker(isOn) {
  $("frames").classList.toggle("flicker", isOn);
  $("flicker").setAttribute("aria-pressed", isOn);
  $("side-by-side").setAttribute("aria-pressed", !isOn);
  $("flicker-controls").hidden = !isOn;
  play(isOn && !matchMedia("(prefers-reduced-motion: reduce)").matches);
}

function outlinesDrawing({ outlines, image }) {
  const path = (points) => pathOf(fromPoints(points));
  return element("svg", { class: "outlines", viewBox: `0 0 ${image.width} ${image.height}`, "aria-hidden": true },
    line("disc", path(outlines.disc)),
    outlines.earlier_cup?.length && line("earlier-cup", path(outlines.earlier_cup), true),
    outlines.later_cup?.length && line("cup", path(outlines.later_cup)));
}

/** Decodes a reply's pictures. The later one is warped onto the earlier, if the server could align them. */
export const drawFrames = (reply) => Promise.all(
  [reply.earlier_preview, reply.warped ?? reply.later_preview].map((picture) => drawPicture(picture)));

/** Without a reply, the frames are emptied. Only aligned photographs share their zoom, and only they can flicker. */
export function showFrames(reply, canvases = []) {
  const isAligned = Boolean(reply?.warped);
  const outlines = isAligned && reply.outlines;
  disc = outlines && fromPoints(outlines.disc);
  if (!isAligned) setFlicker(false);
  stages.forEach((stage, at) => {
    const canvas = canvases[at];
    stage.linked = isAligned ? stages[1 - at] : undefined;
    setChildren(stage.layers, canvas, outlines && outlinesDrawing(reply));
    if (canvas) stage.show(isAligned ? reply.image : { width: canvas.width, height: canvas.height });
  });
  enable($("flicker"), isAligned);
  enable($("compare-disc"), disc);
  $("compare-legend").hidden = !outlines;
}

/** Linked stages follow the first, so only unlinked ones are each acted on. */
const onStages = (act) => () => (stages[0].linked ? [stages[0]] : stages).forEach(act);

onPress("side-by-side", () => setFlicker(false));
onPress("flicker", () => {
  if (!isFlickering()) setFlicker(true);
});
onPress("flicker-pause", () => play(!timer));
onPress("flicker-swap", () => {
  play(false);
  swap();
});
onPress("compare-in", onStages((stage) => stage.zoom(ZOOM_STEP)));
onPress("compare-out", onStages((stage) => stage.zoom(1 / ZOOM_STEP)));
onPress("compare-fit", onStages((stage) => stage.fit()));
onPress("compare-disc", () => stages[0].fit(boxOf(disc), 1.6));
$("compare-outlines").oninput = ({ target }) => $("frames").classList.toggle("no-outlines", !target.checked);
