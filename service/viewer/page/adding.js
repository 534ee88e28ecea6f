// The ways in: a drop, the two pickers and the sample.

import { fromDrop, fromInput } from "../batch/intake.js";
import { add, choose } from "../batch/items.js";
import { work } from "../batch/queue.js";
import { sample } from "../server/api.js";
import { inWords } from "../server/problems.js";
import { $, onPress, say } from "./dom.js";
import { forNewPhotographs } from "./settings.js";
import { counted } from "./words.js";

async function take(finding) {
  try {
    const { found, skipped } = await finding;
    const left = skipped ? `${counted(skipped, "other file")} left out.` : "";
    say($("added"), found.length ? left : `No photographs were found. ${left}`);
    const [first] = add(found, forNewPhotographs());
    if (first) choose(first);
    work();
  } catch (error) {
    say($("added"), `Nothing was added. ${inWords(error)}`);
  }
}

for (const [button, input] of [["choose", "files"], ["choose-folder", "folder"]]) {
  onPress(button, () => $(input).click());
  $(input).onchange = () => {
    take(fromInput($(input).files));
    $(input).value = "";
  };
}
onPress("sample", () => take(sample().then((blob) => fromInput([new File([blob], "sample.jpg")]))));
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") take(fromDrop(event.dataTransfer));
};
