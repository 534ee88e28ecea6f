// The ways to add photographs: a drop, the file and folder pickers, and the sample.

import { fromDrop, fromInput } from "../batch/intake.js";
import { add, select } from "../batch/items.js";
import { startSegmenting } from "../batch/segmenting.js";
import { sample } from "../server/api.js";
import { describe } from "../server/problems.js";
import { $, onPress, setText } from "./dom.js";
import { forNewPhotographs } from "../panel/settings.js";
import { counted } from "./format.js";

async function addFound(finding) {
  try {
    const { found, skipped } = await finding;
    const left = skipped ? `${counted(skipped, "other file")} left out.` : "";
    setText($("added"), found.length ? left : `No photographs were found. ${left}`);
    const [first] = add(found, forNewPhotographs());
    if (first) select(first);
    startSegmenting();
  } catch (error) {
    setText($("added"), `Nothing was added. ${describe(error)}`);
  }
}

for (const [button, input] of [["choose", "files"], ["choose-folder", "folder"]]) {
  onPress(button, () => $(input).click());
  $(input).onchange = () => {
    addFound(fromInput($(input).files));
    $(input).value = "";
  };
}
onPress("sample", () => addFound(sample().then((blob) => fromInput([new File([blob], "sample.jpg")]))));
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") addFound(fromDrop(event.dataTransfer));
};
