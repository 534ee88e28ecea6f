// Edits the outlines on the picture, by mouse, touch and keyboard. While the grader is correcting, a drag bends an
// outline at the nearest handle, unless one of two tools is chosen: "draw" replaces an outline, and "move" shifts it.

import { notify, selected } from "../batch/items.js";
import { HANDLES, bent, boxOf, centreOf, circle, fromStroke, handleAt, shifted } from "../outlines/outline.js";
import { $, element, setChildren } from "../page/dom.js";
import { outlinesOf, setOutlines } from "../review/review.js";
import { draw } from "./drawing.js";
import { ARROWS, clamp, stage } from "./stage.js";

const REACH = { mouse: 18, other: 28 }; // A press takes a handle within this many screen pixels.
const CLICK_PIXELS = { mouse: 2, other: 6 }; // A press that moves less than this is a click, not a drag.
const SMALLEST_OUTLINE = 4; // In the photograph's pixels.
const NEW_DISC = 0.14; // A click draws a disc of this share of the photograph's shorter side.
const NEW_CUP = 0.35; // A click draws a cup of this share of the disc's height.
const KEY_STEPS_ACROSS_DISC = 200;
const SHIFT_FACTOR = 5;

const handles = [];
let correcting = false; // This stays on from one photograph to the next.
let tool; // The tool's `action`, the `kind` of outline that it acts on, and the `item` for which it was chosen.
let gesture; // The drag under way.

export const isCorrecting = () => correcting && Boolean(selected?.result);
export const activeTool = () => (isCorrecting() && tool && (tool.action === "draw" || outlinesOf(selected)[tool.kind])
  ? tool : undefined);

export function setTool(action, kind) {
  tool = action && { action, kind, item: selected };
  notify(selected);
}

export function setCorrecting(isOn) {
  correcting = isOn;
  setTool(isOn && !outlinesOf(selected).disc ? "draw" : undefined, "disc");
}

export function zoomToDisc() {
  const { disc } = outlinesOf(selected);
  if (disc) stage.fit(boxOf(disc), 1.6);
}

/** Shortens a step so that the point stays in the picture, where it can be reached again. */
function keptInPicture([x, y], [dx, dy]) {
  const { width, height } = selected.result.numbers.image;
  return [clamp(dx, -x, width - x), clamp(dy, -y, height - y)];
}

/** Moves one handle by `step`, or the whole outline if there is no handle. */
function stepped({ kind, handle }, step) {
  const outlines = outlinesOf(selected);
  const outline = outlines[kind];
  return {
    ...outlines,
    [kind]: handle === undefined
      ? shifted(outline, keptInPicture(centreOf(outline), step))
      : bent(outline, handle, keptInPicture(handleAt(outline, handle), step)),
  };
}

function isInBox([x, y], box) {
  return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

/** A disc that is drawn in another place leaves its old cup behind. The grader is then asked for the cup. */
function finishDrawing(kind, outline) {
  const { width, height } = boxOf(outline);
  const isUsable = Math.min(width, height) >= SMALLEST_OUTLINE
    && isInBox(centreOf(outline), { x: 0, y: 0, ...selected.result.numbers.image });
  if (!isUsable) return;
  const { disc, cup } = { ...outlinesOf(selected), [kind]: outline };
  const hasCup = kind === "cup" || (cup && isInBox(centreOf(cup), boxOf(disc)));
  setOutlines(selected, { disc, ...(hasCup && { cup }) });
  setTool(hasCup ? undefined : "draw", "cup");
  if (kind === "disc") zoomToDisc();
}

function drawCircleAt(centre, kind) {
  const { width, height } = selected.result.numbers.image;
  const { disc } = outlinesOf(selected);
  const diameter = kind === "disc" ? NEW_DISC * Math.min(width, height) : NEW_CUP * boxOf(disc).height;
  finishDrawing(kind, circle(centre, diameter));
}

/** Handles overlap on a small screen, so the nearest one is taken, not the one that is drawn on top. */
function nearestHandle([x, y], reach) {
  const distanceTo = ({ kind, handle }) => {
    const [handleX, handleY] = handleAt(outlinesOf(selected)[kind], handle);
    return Math.hypot(handleX - x, handleY - y) * stage.scale;
  };
  return handles.filter((each) => each.button.checkVisibility() && distanceTo(each) <= reach)
    .sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

function onPointerDown(event) {
  if (event.button) return;
  gesture = undefined; // A second finger starts a pinch, which ends the edit of the first.
  if (isCorrecting() && event.isPrimary) {
    const [point, pointer] = [stage.pointAt(event), event.pointerType === "mouse" ? "mouse" : "other"];
    const target = activeTool() ?? nearestHandle(point, REACH[pointer]);
    gesture = target && { ...target, item: selected, pointer, pointerId: event.pointerId, points: [point] };
    if (gesture) event.preventDefault();
  }
  showOutlines();
}

function onPointerMove(event) {
  if (gesture?.pointerId !== event.pointerId) return;
  event.preventDefault();
  const { action, kind, pointer, points } = gesture;
  points.push(stage.pointAt(event));
  const step = points.at(-1).map((value, axis) => value - points[0][axis]);
  if (!gesture.outlines && Math.hypot(...step) * stage.scale < CLICK_PIXELS[pointer]) return;
  gesture.outlines = action === "draw"
    ? { ...outlinesOf(selected), [kind]: fromStroke(points) }
    : stepped(gesture, step);
  showOutlines();
}

function onPointerEnd({ type, pointerId }) {
  if (gesture?.pointerId !== pointerId) return;
  const { action, kind, button, outlines, points } = gesture;
  if (type === "pointerup") {
    (button ?? stage.frame).focus({ preventScroll: true });
    if (action === "draw" && outlines) finishDrawing(kind, outlines[kind]);
    else if (action === "draw") drawCircleAt(points[0], kind);
    else if (outlines) setOutlines(selected, outlines);
  }
  gesture = undefined;
  showOutlines();
}

function onKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = activeTool() ?? handles.find(({ button }) => button === event.target);
  if (target?.action && event.key === "Escape") {
    setTool(undefined);
  } else if (target?.action === "draw" && event.key === "Enter") {
    if (!event.repeat) drawCircleAt(stage.centre, target.kind);
  } else if (target && target.action !== "draw" && event.key in ARROWS) {
    const pixels = Math.ceil(boxOf(outlinesOf(selected).disc).height / KEY_STEPS_ACROSS_DISC);
    const step = ARROWS[event.key].map((direction) => direction * pixels * (event.shiftKey ? SHIFT_FACTOR : 1));
    setOutlines(selected, stepped(target, step), event.repeat);
  } else {
    return;
  }
  event.preventDefault();
}

export function showOutlines() {
  if (tool && (tool.item !== selected || (tool.kind === "cup" && !outlinesOf(selected).disc))) tool = undefined;
  if (gesture && (gesture.item !== selected || (gesture.action !== "draw" && !outlinesOf(selected)[gesture.kind]))) {
    gesture = undefined;
  }
  const outlines = gesture?.outlines ?? outlinesOf(selected);
  draw(selected?.result, outlines);
  $("handles").hidden = !isCorrecting() || Boolean(activeTool());
  for (const { button, kind, handle } of handles) {
    button.hidden = !outlines[kind];
    if (button.hidden) continue;
    const { width, height } = selected.result.numbers.image;
    const [x, y] = handleAt(outlines[kind], handle);
    Object.assign(button.style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
  }
}

function newHandle(kind, handle) {
  const button = element("button", {
    "data-layer": kind,
    "aria-label": `${kind} handle, ${HANDLES[handle]}`,
    "aria-describedby": "how",
    onfocus: () => gesture || stage.reveal(button),
  });
  handles.push({ button, kind, handle });
  return button;
}

setChildren($("handles"), ["disc", "cup"].map((kind) => HANDLES.map((_, handle) => newHandle(kind, handle))));

// These capture their events, and so run before the stage's own listeners, which pan and zoom.
const listeners = {
  pointerdown: onPointerDown,
  pointermove: onPointerMove,
  pointerup: onPointerEnd,
  pointercancel: onPointerEnd,
  keydown: onKeyDown,
};
for (const [type, listener] of Object.entries(listeners)) {
  stage.frame.addEventListener(type, listener, { capture: true });
}
