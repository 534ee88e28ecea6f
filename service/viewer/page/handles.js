// The handles on the disc's and the cup's outlines, for mouse, touch and keyboard.

import { chosen } from "../batch/items.js";
import { HANDLES, bent, boxOf, handleAt } from "../outlines/outline.js";
import { outlinesOf, revise } from "../outlines/review.js";
import { $, fill, make } from "./dom.js";
import { draw } from "./drawing.js";
import { ARROWS, clamp, stage } from "./stage.js";

const STEPS_ACROSS_THE_DISC = 200;
const LONG_STEP = 5; // with Shift
const buttons = [];
let drag;

/** The handle stays in the picture, where it can be reached. */
function moved(outlines, kind, handle, [dx, dy]) {
  const { width, height } = chosen.result.numbers.image;
  const [x, y] = handleAt(outlines[kind], handle);
  return { ...outlines, [kind]: bent(outlines[kind], handle, [clamp(dx, -x, width - x), clamp(dy, -y, height - y)]) };
}

function newHandle(kind, handle) {
  const pointInPicture = ({ clientX, clientY }) => {
    const { x, y } = $("layers").getBoundingClientRect();
    return [(clientX - x) / stage.scale, (clientY - y) / stage.scale];
  };
  const button = make("button", {
    "data-layer": kind,
    "aria-label": `${kind} handle, ${HANDLES[handle]}`,
    "aria-describedby": "how",
    onpointerdown(event) {
      event.stopPropagation();
      if (event.button || drag) return;
      button.setPointerCapture(event.pointerId);
      drag = { item: chosen, pointer: event.pointerId, from: pointInPicture(event) };
    },
    onpointermove(event) {
      if (drag?.pointer !== event.pointerId || drag.item !== chosen) return;
      const step = pointInPicture(event).map((value, axis) => value - drag.from[axis]);
      if (!drag.outlines && Math.hypot(...step) * stage.scale < 2) return; // a click is no correction
      drag.outlines = moved(outlinesOf(chosen), kind, handle, step);
      showOutlines();
    },
    onpointerup: endDrag,
    onpointercancel: endDrag,
    onfocus: () => drag || stage.reveal(button),
    onkeydown(event) {
      if (!(event.key in ARROWS) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      const outlines = outlinesOf(chosen);
      const step = Math.ceil(boxOf(outlines.disc).height / STEPS_ACROSS_THE_DISC) * (event.shiftKey ? LONG_STEP : 1);
      revise(chosen, moved(outlines, kind, handle, ARROWS[event.key].map((way) => way * step)), event.repeat);
    },
  });
  buttons.push({ button, kind, handle });
  return button;
}

function endDrag({ type, pointerId }) {
  if (drag?.pointer !== pointerId) return;
  const { item, outlines } = drag;
  drag = undefined;
  if (outlines && type === "pointerup") revise(item, outlines);
  showOutlines();
}

export function showOutlines() {
  const outlines = (drag?.item === chosen && drag?.outlines) || outlinesOf(chosen);
  draw(chosen?.result, outlines);
  for (const { button, kind, handle } of buttons) {
    button.hidden = !outlines?.[kind];
    if (button.hidden) continue;
    const { width, height } = chosen.result.numbers.image;
    const [x, y] = handleAt(outlines[kind], handle);
    Object.assign(button.style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
  }
}

fill($("handles"), ["disc", "cup"].map((kind) => HANDLES.map((_, handle) => newHandle(kind, handle))));
