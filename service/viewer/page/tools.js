// The grader's buttons: correct, accept, resize, undo and reset.

import { announce, chosen } from "../batch/items.js";
import { boxOf, scaled } from "../outlines/outline.js";
import { isCorrected, outlinesOf, revise, undo } from "../outlines/review.js";
import { $, enable, onPress } from "./dom.js";
import { stage } from "./stage.js";

const GROWTH = 1.04;
const NEW_CUP = 0.35; // of the disc
let correcting = false; // it holds from one photograph to the next

export const isCorrecting = () => correcting && Boolean(outlinesOf(chosen));

export function zoomToDisc() {
  if (outlinesOf(chosen)) stage.fit(boxOf(outlinesOf(chosen).disc), 1.6);
}

function reshape(kind, from, factor) {
  const outlines = outlinesOf(chosen);
  revise(chosen, { ...outlines, [kind]: scaled(outlines[from], factor) });
}

export function showTools() {
  const outlines = outlinesOf(chosen);
  $("view").classList.toggle("correcting", isCorrecting());
  $("correct").setAttribute("aria-pressed", isCorrecting());
  $("accept").setAttribute("aria-pressed", chosen?.review?.verdict === "accepted");
  $("handles").hidden = $("shaping").hidden = !isCorrecting();
  $("add-cup").hidden = Boolean(outlines?.cup);
  $("cup-size").hidden = !outlines?.cup;
  enable($("correct"), outlines);
  enable($("zoom-disc"), outlines);
  enable($("accept"), outlines && !isCorrected(chosen));
  enable($("undo"), chosen?.history?.length);
  enable($("reset"), chosen?.review);
}

onPress("correct", () => {
  correcting = !correcting;
  showTools(); // the tools take room from the picture
  if (correcting) zoomToDisc();
  else stage.fit();
  announce(chosen);
});
onPress("accept", () => revise(chosen, chosen.review ? undefined : chosen.result.outlines));
onPress("undo", () => undo(chosen));
onPress("reset", () => revise(chosen, undefined));
onPress("add-cup", () => reshape("cup", "disc", NEW_CUP));
for (const kind of ["disc", "cup"]) {
  onPress(`${kind}-larger`, () => reshape(kind, kind, GROWTH));
  onPress(`${kind}-smaller`, () => reshape(kind, kind, 1 / GROWTH));
}
document.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
  if (!isUndo || !chosen || event.target.matches("[type=text], [type=password]")) return;
  event.preventDefault();
  undo(chosen);
});
