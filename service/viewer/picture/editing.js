// Edits the outlines on the picture, by mouse, touch and keyboard. While the grader is correcting, a drag bends an
// outline at the nearest handle, unless one of two tools is chosen: "draw" replaces an outline, and "move" shifts it.
// An edit that can't be made leaves the outlines as they were, and the grader is told why.

import { notify, selected } from "../batch/items.js";
import {
  HANDLES, bent, boxOf, centreOf, circle, contains, crossesItself, distance, handleAt, shifted,
} from "../outlines/outline.js";
import { fromStroke } from "../outlines/stroke.js";
import { $, element, setChildren } from "../page/dom.js";
import { isDoubtedCup, outlinesOf, setOutlines, shiftCup } from "../review/review.js";
import { draw } from "./drawing.js";
import { isLayerOn, switchLayerOn } from "./layers.js";
import { ARROWS, clamp, stage } from "./stage.js";

export const SMALLEST_OUTLINE = 4; // In the photograph's pixels. A smaller outline might fill no pixel at all.

const REACH = { mouse: 18, other: 28 }; // A press takes a handle within this many screen pixels.
const CLICK_PIXELS = { mouse: 2, other: 6 }; // A press that moves less than this is a click, not a drag.
const DRAW_CLICK_PIXELS = 8; // The same while drawing, where a slip of the hand would replace a whole outline.
const DOUBLE_CLICK_MS = 500;
const NEW_DISC = 0.14; // A click draws a disc of this share of the photograph's shorter side.
const NEW_CUP = 0.35; // A click draws a cup of this share of the disc's height.
const KEY_STEPS_ACROSS_DISC = 200;
const SHIFT_FACTOR = 5;
const CROSSING = "An outline can't cross itself, so the handle goes no further.";

const handles = [];
let correcting = false; // This stays on from one photograph to the next.
let tool; // The tool's `action`, the `kind` of outline that it acts on, and the `item` for which it was chosen.
let gesture; // The drag under way.
let lastClick; // The `time` and the `place` in the window of the last click that placed a circle.
let refusal; // The `message` that says why the last edit was not made, and the `item` and `review` that it is about.
let discMove; // The `step` that the disc has moved without its cup, and the `outlines` that this gave.

export const isCorrecting = () => correcting && Boolean(selected?.result);

/** A tool is put away when its outline is hidden, or when there is nothing for it to act on. */
export function activeTool() {
  if (!isCorrecting() || tool?.item !== selected || !isLayerOn(tool.kind)) return undefined;
  const outlines = outlinesOf(selected);
  if (tool.action === "move") return outlines[tool.kind] && tool;
  return tool.kind === "disc" || outlines.disc ? tool : undefined;
}

export function setTool(action, kind) {
  tool = action && { action, kind, item: selected };
  refusal = undefined;
  if (action) switchLayerOn(kind);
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

function refuse(message) {
  refusal = message && { message, item: selected, review: selected.review };
  notify(selected);
}

/** Why the last edit was not made. There is no message once anything else has been done. */
export function refusalMessage() {
  const isCurrent = refusal && refusal.item === selected && refusal.review === selected.review;
  return isCurrent ? refusal.message : undefined;
}

/** Whether the last edits moved the disc and left its cup behind. */
export const canMoveCupAlong = () => Boolean(discMove?.outlines.cup) && discMove.outlines === outlinesOf(selected);

export function moveCupAlong() {
  switchLayerOn("cup");
  shiftCup(selected, discMove.step);
}

/** Shortens a step so that the point stays in the picture, where it can be reached again. */
function keptInPicture([x, y], [dx, dy]) {
  const { width, height } = selected.result.numbers.image;
  return [clamp(dx, -x, width - x), clamp(dy, -y, height - y)];
}

/** Moves one handle by `step`, or the whole outline if there is no handle. Returns undefined for a crossing. */
function stepped({ kind, handle }, step) {
  const outlines = outlinesOf(selected);
  const before = outlines[kind];
  if (handle === undefined) return { ...outlines, [kind]: shifted(before, keptInPicture(centreOf(before), step)) };
  const after = bent(before, handle, keptInPicture(handleAt(before, handle), step));
  if (crossesItself(after) && !crossesItself(before)) return undefined;
  return { ...outlines, [kind]: after };
}

/** Saves a bend or a move. Moves of the disc are added up, so that its cup can follow them all. */
function finishStep({ action, kind }, outlines, continuesStep) {
  if (action === "move" && kind === "disc") {
    const earlierStep = canMoveCupAlong() ? discMove.step : [0, 0];
    const [from, to] = [outlinesOf(selected).disc, outlines.disc].map(centreOf);
    discMove = { outlines, step: earlierStep.map((part, axis) => part + to[axis] - from[axis]) };
  }
  setOutlines(selected, outlines, continuesStep);
}

/** Returns undefined if the outline can be used. */
function whyUnusable(kind, outline) {
  if (!outline) return `The line went neither around the ${kind} nor straight across it.`;
  const box = boxOf(outline);
  if (Math.min(box.width, box.height) < SMALLEST_OUTLINE) return `That is too small for a ${kind}.`;
  const [x, y] = centreOf(outline);
  const { width, height } = selected.result.numbers.image;
  if (x < 0 || y < 0 || x > width || y > height) return "That lies outside the photograph.";
  if (kind === "cup" && !contains(outlinesOf(selected).disc, [x, y])) return "A cup must lie inside its disc.";
  return undefined;
}

/** A new disc keeps the cup only if that lies in it and is not in doubt. Otherwise the grader is asked for one. */
function finishDrawing(kind, outline) {
  const reason = whyUnusable(kind, outline);
  if (reason) return refuse(`Nothing was drawn. ${reason}`);
  const { disc, cup } = { ...outlinesOf(selected), [kind]: outline };
  const keepsCup = kind === "cup" || (cup && contains(disc, centreOf(cup)) && !isDoubtedCup(selected, cup));
  setOutlines(selected, keepsCup ? { disc, cup } : { disc });
  setTool(keepsCup ? undefined : "draw", "cup");
  if (kind === "disc") zoomToDisc();
}

function drawCircleAt(centre, kind) {
  const { width, height } = selected.result.numbers.image;
  const { disc } = outlinesOf(selected);
  const diameter = kind === "disc" ? NEW_DISC * Math.min(width, height) : NEW_CUP * boxOf(disc).height;
  finishDrawing(kind, circle(centre, diameter));
}

/** Enter draws in the middle of the frame. If that is off the disc, a cup is drawn in the middle of the disc. */
function drawCircleByKey(kind) {
  const { disc } = outlinesOf(selected);
  const isOffDisc = kind === "cup" && !contains(disc, stage.centre);
  drawCircleAt(isOffDisc ? centreOf(disc) : stage.centre, kind);
}

/** Handles overlap on a small screen, so the nearest one is taken, not the one that is drawn on top. */
function nearestHandle(point, reach) {
  const distanceTo = ({ kind, handle }) => stage.scale * distance(point, handleAt(outlinesOf(selected)[kind], handle));
  const inReach = handles.filter((each) => each.button.checkVisibility() && distanceTo(each) <= reach);
  return inReach.sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

/** The first click may have placed a disc and chosen the cup's tool, so the second must do nothing. */
function isSecondClick({ timeStamp, clientX, clientY }) {
  if (!lastClick || timeStamp - lastClick.time > DOUBLE_CLICK_MS) return false;
  return distance(lastClick.place, [clientX, clientY]) <= REACH.mouse;
}

function onPointerDown(event) {
  if (event.button) return;
  gesture = undefined; // A second finger starts a pinch, which ends the edit of the first.
  if (isCorrecting() && event.isPrimary && !isSecondClick(event)) {
    const point = stage.pointAt(event);
    const pointer = event.pointerType === "mouse" ? "mouse" : "other";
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
  const point = stage.pointAt(event);
  points.push(point);
  const clickPixels = action === "draw" ? DRAW_CLICK_PIXELS : CLICK_PIXELS[pointer];
  gesture.isDrag ||= distance(points[0], point) * stage.scale >= clickPixels;
  if (!gesture.isDrag) return;
  if (action === "draw") {
    gesture.drawn = fromStroke(points);
    gesture.outlines = gesture.drawn && { ...outlinesOf(selected), [kind]: gesture.drawn };
  } else {
    const outlines = stepped(gesture, point.map((part, axis) => part - points[0][axis]));
    gesture.wouldCross = !outlines;
    gesture.outlines = outlines ?? gesture.outlines;
  }
  showOutlines();
}

function finishGesture({ timeStamp, clientX, clientY }) {
  const { action, kind, button, isDrag, drawn, outlines, points, wouldCross } = gesture;
  (button ?? stage.frame).focus({ preventScroll: true });
  if (action !== "draw") {
    if (outlines) finishStep(gesture, outlines);
    refuse(wouldCross && CROSSING);
  } else if (isDrag) {
    finishDrawing(kind, drawn);
  } else {
    lastClick = { time: timeStamp, place: [clientX, clientY] };
    drawCircleAt(points[0], kind);
  }
}

function onPointerEnd(event) {
  if (gesture?.pointerId !== event.pointerId) return;
  if (event.type === "pointerup") finishGesture(event);
  gesture = undefined;
  showOutlines();
}

function stepByKey(target, { key, shiftKey, repeat }) {
  const smallStep = Math.ceil(boxOf(outlinesOf(selected).disc).height / KEY_STEPS_ACROSS_DISC);
  const pixels = shiftKey ? SHIFT_FACTOR * smallStep : smallStep;
  const outlines = stepped(target, ARROWS[key].map((direction) => direction * pixels));
  if (outlines) finishStep(target, outlines, repeat);
  else refuse(CROSSING);
}

function onKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = activeTool() ?? handles.find(({ button }) => button === event.target);
  if (target?.action && event.key === "Escape") {
    setTool(undefined);
  } else if (target?.action === "draw" && event.key === "Enter") {
    if (!event.repeat) drawCircleByKey(target.kind);
  } else if (target && target.action !== "draw" && event.key in ARROWS) {
    stepByKey(target, event);
  } else {
    return;
  }
  event.preventDefault();
}

/** A drag ends if its photograph or its outline goes, as by an edit in another tab, or if its tool is put away. */
function isStale({ item, action, kind }) {
  if (item !== selected) return true;
  return action ? !activeTool() : !outlinesOf(selected)[kind];
}

export function showOutlines() {
  tool = activeTool();
  if (gesture && isStale(gesture)) gesture = undefined;
  const outlines = gesture?.outlines ?? outlinesOf(selected);
  draw(selected, outlines, gesture?.action === "draw" ? gesture : undefined);
  $("handles").hidden = !isCorrecting() || Boolean(tool);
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
    onfocus: () => {
      if (!gesture) stage.reveal(button);
    },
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
