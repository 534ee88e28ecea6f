// The grader's buttons: correct, accept, undo, redo and reset, and for each outline draw, move, resize and remove.

import { selected } from "../batch/items.js";
import { boxOf, scaled } from "../outlines/outline.js";
import { $, enable, onPress, oncePerDoubleClick, setText } from "../page/dom.js";
import { accept, outlinesOf, redo, reset, setOutlines, undo } from "../review/review.js";
import {
  SMALLEST_OUTLINE, activeTool, canMoveCupAlong, isCorrecting, moveCupAlong, refusalMessage, setCorrecting, setTool,
  zoomToDisc,
} from "./editing.js";
import { closeExplanation } from "./explanation.js";
import { isLayerOn, switchLayerOn } from "./layers.js";
import { stage } from "./stage.js";

const KINDS = ["disc", "cup"];
const GROWTH = 1.04;

const isActive = (action, kind) => activeTool()?.action === action && activeTool().kind === kind;

function hint() {
  const { action, kind } = activeTool() ?? {};
  if (action === "draw") return `Drag across the ${kind}, or trace its edge. A click or Enter places a circle.`;
  if (action === "move") return `Drag, or use the arrow keys, to move the whole ${kind}.`;
  if (!outlinesOf(selected).disc) return "There is no disc. Draw one, or accept that there is none.";
  if (!KINDS.some(isLayerOn)) return "The outlines are hidden. Tick Disc or Cup to see their handles.";
  return "Drag a handle, or Tab to it and use the arrow keys.";
}

export function showTools() {
  const outlines = outlinesOf(selected);
  const { result, review, steps } = selected ?? {};
  $("view").classList.toggle("correcting", isCorrecting());
  $("stage").dataset.tool = activeTool()?.action ?? "";
  $("shaping").hidden = !isCorrecting();
  setText($("how"), refusalMessage() ?? hint());
  $("how").classList.toggle("refusal", Boolean(refusalMessage()));
  $("cup-along").hidden = !canMoveCupAlong();
  $("correct").setAttribute("aria-pressed", isCorrecting());
  $("accept").setAttribute("aria-pressed", review?.verdict === "accepted");
  enable($("correct"), Boolean(result));
  enable($("accept"), Boolean(result) && review?.verdict !== "corrected");
  enable($("zoom-disc"), outlines.disc);
  enable($("undo"), steps?.past.length);
  enable($("redo"), steps?.future.length);
  enable($("reset"), review);
  for (const kind of KINDS) {
    enable($(`${kind}-draw`), kind === "disc" || outlines.disc);
    for (const action of ["move", "smaller", "larger", "remove"]) enable($(`${kind}-${action}`), outlines[kind]);
    for (const action of ["draw", "move"]) $(`${kind}-${action}`).setAttribute("aria-pressed", isActive(action, kind));
  }
}

/** An outline that is edited is shown first, so that nothing changes unseen. */
function resize(kind, factor) {
  switchLayerOn(kind);
  const outline = scaled(outlinesOf(selected)[kind], factor);
  const { width, height } = boxOf(outline);
  if (factor < 1 && Math.min(width, height) < SMALLEST_OUTLINE) return;
  setOutlines(selected, { ...outlinesOf(selected), [kind]: outline });
}

/** Removing the disc removes its cup too. */
function removeOutline(kind) {
  switchLayerOn(kind);
  setTool(undefined);
  setOutlines(selected, kind === "cup" ? { disc: outlinesOf(selected).disc } : {});
}

/** `act` is Undo, Redo or Reset. Each outline that it changes is shown. */
function takeStep(act) {
  const before = outlinesOf(selected);
  act(selected);
  KINDS.filter((kind) => outlinesOf(selected)[kind] !== before[kind]).forEach(switchLayerOn);
}

/** A tool's keys act on the picture, so the picture needs the focus. */
function focusTool() {
  if (activeTool()) stage.frame.focus({ preventScroll: true });
}

function toggleTool(action, kind) {
  setTool(isActive(action, kind) ? undefined : action, kind);
  focusTool();
}

function toggleCorrecting() {
  const wasExplaining = closeExplanation();
  if (wasExplaining && isCorrecting()) return;
  setCorrecting(!isCorrecting());
  showTools(); // The tools take room from the picture, so they must be in place before it is zoomed.
  if (isCorrecting()) zoomToDisc();
  else stage.fit();
  focusTool();
}

function onShortcut(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  const act = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
  const isTyping = event.target.matches("[type=text], [type=password]");
  if (!act || !selected || isTyping || $("comparison").open) return;
  event.preventDefault();
  takeStep(act);
}

onPress("correct", oncePerDoubleClick(toggleCorrecting));
onPress("accept", oncePerDoubleClick(() => (selected.review ? reset(selected) : accept(selected))));
for (const [id, act] of Object.entries({ undo, redo, reset })) onPress(id, () => takeStep(act));
onPress("cup-along", moveCupAlong);
for (const kind of KINDS) {
  onPress(`${kind}-draw`, oncePerDoubleClick(() => toggleTool("draw", kind)));
  onPress(`${kind}-move`, oncePerDoubleClick(() => toggleTool("move", kind)));
  onPress(`${kind}-larger`, () => resize(kind, GROWTH));
  onPress(`${kind}-smaller`, () => resize(kind, 1 / GROWTH));
  onPress(`${kind}-remove`, () => removeOutline(kind));
}
// A click on a button, such as Zoom in, gives the focus back. After a press by keyboard it stays on the button.
$("view").addEventListener("click", ({ target, detail: clickCount }) => {
  if (clickCount > 0 && target.matches("button")) focusTool();
});
document.addEventListener("keydown", onShortcut);
