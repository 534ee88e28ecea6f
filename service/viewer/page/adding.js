// The ways to add photographs: a drop, the file and folder pickers, and the sample.

import { findDuplicates } from "../batch/duplicates.js";
import { fromDrop, fromInput } from "../batch/intake.js";
import { add, isFileMissing, items, replaceMissingFile, select, whenRestored } from "../batch/items.js";
import { startSegmenting } from "../batch/segmenting.js";
import { forNewPhotographs } from "../panel/settings.js";
import { sample } from "../server/api.js";
import { describe } from "../server/problems.js";
import { $, onPress, setText } from "./dom.js";
import { counted } from "./format.js";

let adding = whenRestored; // One addition waits for the last, so that it can recognise that one's photographs.
let notice = { text: "", about: [] }; // It is shown for as long as any of the items that it is about are in the batch.

export function setAddedNotice(text, about = []) {
  notice = { text, about };
  showAdding();
}

export function showAdding() {
  const hasCause = !notice.about.length || notice.about.some((item) => items.has(item));
  setText($("added"), hasCause ? notice.text : "");
  const missing = [...items].filter(isFileMissing).length;
  setText($("missing"), missing ? `The batch lacks the files of ${counted(missing, "photograph")}, which this browser `
    + "had not finished copying. Add the files or their folder again." : "");
}

function renamedText(fresh, added) {
  const renamed = added.filter(({ name }, at) => name !== fresh[at].name);
  if (!renamed.length) return "";
  const example = `${fresh[added.indexOf(renamed[0])].name} is listed as ${renamed[0].name}`;
  const others = renamed.length > 1 ? ` The same goes for ${counted(renamed.length - 1, "other")}.` : "";
  return `${example}, because another photograph has its name.${others}`;
}

async function addFound({ found, skipped }) {
  const duplicates = await findDuplicates(found);
  const completed = [...duplicates].filter(([, item]) => isFileMissing(item));
  for (const [{ file }, item] of completed) replaceMissingFile(item, file);
  const fresh = found.filter((entry) => !duplicates.has(entry));
  const added = add(fresh, forNewPhotographs());
  const repeated = duplicates.size - completed.length;
  const sentences = [
    !found.length && "No photographs were found.",
    repeated && `Already in the batch, and not added again: ${counted(repeated, "photograph")}.`,
    renamedText(fresh, added),
    skipped && `${counted(skipped, "other file")} left out.`,
  ];
  setAddedNotice(sentences.filter(Boolean).join(" "), [...added, ...duplicates.values()]);
  if (added.length) select(added[0]);
  startSegmenting();
}

/** `finding` is a promise of the photographs that were found. */
function addInTurn(finding) {
  adding = Promise.allSettled([finding, adding])
    .then(async () => addFound(await finding))
    .catch((error) => setAddedNotice(`Nothing was added. ${describe(error)}`));
}

for (const [button, input] of [["choose", "files"], ["choose-folder", "folder"]]) {
  onPress(button, () => $(input).click());
  $(input).onchange = () => {
    addInTurn(fromInput($(input).files));
    $(input).value = "";
  };
}
onPress("sample", () => addInTurn(sample().then((blob) => fromInput([new File([blob], "sample.jpg")]))));

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addInTurn(fromDrop(event.dataTransfer));
  });
}
