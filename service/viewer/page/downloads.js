// The buttons that download the batch's results, its corrections, or the files of one photograph.

import { items, selected } from "../batch/items.js";
import { downloadNames } from "../batch/names.js";
import { correctionsArchive } from "../files/corrections.js";
import { masksOf, measuredCopies, measurementsFile, resultsArchive } from "../files/results.js";
import { overlay } from "../picture/overlay.js";
import { isUnmeasured } from "../review/measurements.js";
import { outlinesOf } from "../review/review.js";
import { describe } from "../server/problems.js";
import { serverState } from "../server/request.js";
import { $, element, enable, onPress, setText } from "./dom.js";
import { activity, counted } from "./format.js";

const singleButtons = [...$("singles").querySelectorAll("button")];
const underWay = new Map(); // By a download's name, the element that reports on it.

function showProgress() {
  for (const [name, note] of underWay) setText(note, `Preparing ${name}… ${activity("")}`.trim());
}

/** `holding` lists the photographs whose numbers are in the file. */
async function download(name, note, makeBlob, holding = []) {
  if (underWay.has(name)) return;
  underWay.set(name, note);
  showProgress();
  try {
    const href = URL.createObjectURL(await makeBlob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    const unmeasured = holding.filter((item) => isUnmeasured(item)).length;
    setText(note, unmeasured ? `${name} lacks numbers for ${counted(unmeasured, "review")}, not yet measured.` : "");
  } catch (error) {
    setText(note, `${name} could not be downloaded. ${describe(error)}`);
  }
  underWay.delete(name);
}

function downloadSingle(item, kind) {
  const name = downloadNames([...items]).get(item);
  const save = (ending, ...rest) => download(`${name}.${ending}`, $("saving-one"), ...rest);
  if (kind === "overlay") save("overlay.jpg", () => overlay(item));
  else if (kind === "measurements") save("json", async () => measurementsFile(...await measuredCopies([item])), [item]);
  else save(`${kind}.png`, async () => (await masksOf(item))[kind]);
}

export function showDownloads() {
  const reviewed = [...items].filter(({ review }) => review).length;
  enable($("save-results"), items.size);
  enable($("save-corrections"), reviewed);
  setText($("reviewed"), reviewed ? ` (${reviewed})` : "");
  $("singles").hidden = !selected?.result;
  const { disc, cup } = outlinesOf(selected);
  const present = { ...selected?.result?.masks, disc, cup, overlay: true, measurements: true };
  for (const button of singleButtons) button.hidden = !present[button.name];
}

serverState.addEventListener("change", showProgress);
for (const [name, archive] of Object.entries({ results: resultsArchive, corrections: correctionsArchive })) {
  onPress(`save-${name}`, () => download(`${name}.zip`, $("saving"), () => archive([...items]), [...items]));
}
for (const button of singleButtons) button.onclick = () => downloadSingle(selected, button.name);
