// The grader's buttons: correct, accept, undo, redo and reset, and for each outline draw, move, resize and remove.

import { selected } from "../batch/items.js";
import { boxOf, scaled } from "../outlines/outline.js";
import { $, enable, onPress, oncePerDoubleClick, setText } from "../page/dom.js";
import { accept, outlinesOf, redo, reset, setOutlines, undo } from "../review/review.js";
import { activeTool, isCorrecting, setCorrecting, setTool, zoomToDisc } from "./editing.js";
import { closeExplanation } from "./explanation.js";
import { stage } from "./stage.js";

const KINDS = ["disc", "cup"];
const GROWTH = 1.04;
const SMALLEST_SIDE = 4; // In the photograph's pixels. A smaller outline might fill no pixel at all.

const isActive = (action, kind) => activeTool()?.action === action && activeTool().kind === kind;

function hint() {
  const { action, kind } = activeTool() ?? {};
  if (action === "draw") return `Drag across the ${kind}, or trace its edge. A click or Enter places a circle.`;
  if (action === "move") return `Drag, or use the arrow keys, to move the whole ${kind}.`;
  return outlinesOf(selected).disc ? "Drag a handle, or Tab to it and use the arrow keys."
    : "There is no disc. Draw one, or accept that there is none.";
}

export function showTools() {
  const outlines = outlinesOf(selected);
  const { result, review, steps } = selected ?? {};
  $("view").classList.toggle("correcting", isCorrecting());
  $("stage").dataset.tool = activeTool()?.action ?? "";
  $("shaping").hidden = !isCorrecting();
  setText($("how"), hint());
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

function resize(kind, factor) {
  const outline = scaled(outlinesOf(selected)[kind], factor);
  const { width, height } = boxOf(outline);
  if (factor < 1 && Math.min(width, height) < SMALLEST_SIDE) return;
  setOutlines(selected, { ...outlinesOf(selected), [kind]: outline });
}

function toggleTool(action, kind) {
  setTool(isActive(action, kind) ? undefined : action, kind);
  if (activeTool()) stage.frame.focus({ preventScroll: true }); // The tool's keys act on the picture.
}

onPress("correct", () => {
  const wasExplaining = closeExplanation();
  if (wasExplaining && isCorrecting()) return;
  setCorrecting(!isCorrecting());
  showTools(); // The tools take room from the picture, so they must be in place before it is zoomed.
  if (isCorrecting()) zoomToDisc();
  else stage.fit();
});
onPress("accept", oncePerDoubleClick(() => (selected.review ? reset : accept)(selected)));
onPress("undo", () => undo(selected));
onPress("redo", () => redo(selected));
onPress("reset", () => reset(selected));
for (const kind of KINDS) {
  for (const action of ["draw", "move"]) onPress(`${kind}-${action}`, () => toggleTool(action, kind));
  onPress(`${kind}-larger`, () => resize(kind, GROWTH));
  onPress(`${kind}-smaller`, () => resize(kind, 1 / GROWTH));
  onPress(`${kind}-remove`, () => {
    setTool(undefined);
    setOutlines(selected, kind === "cup" ? { disc: outlinesOf(selected).disc } : {}); // A cup needs its disc.
  });
}
document.addEventListener("keydown", (event) => {
  const act = (event.ctrlKey || event.metaKey) && { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
  if (!act || !selected || $("comparison").open || event.target.matches("[type=text], [type=password]")) return;
  event.preventDefault();
  act(selected);
});
