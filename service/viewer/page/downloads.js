// The buttons that download the batch's results, its corrections, or the files of one photograph.
// A note below each group of buttons says what is under way, what failed, and what the last download lacks.

import { isFileMissing, items, selected } from "../batch/items.js";
import { downloadNames } from "../batch/names.js";
import { correctionsArchive } from "../files/corrections.js";
import { masksOf, measuredCopies, measurementsFile, resultsArchive } from "../files/results.js";
import { overlay } from "../picture/overlay.js";
import { isUnmeasured } from "../review/measurements.js";
import { hasOlderMeasures } from "../review/numbers.js";
import { gradersOutlines } from "../review/review.js";
import { describe } from "../server/problems.js";
import { serverState } from "../server/request.js";
import { $, element, enable, onPress, setText } from "./dom.js";
import { activity, counted } from "./format.js";

const MAX_WAIT_MS = 5000; // The corrections don't wait longer for a measurement, because they need no server.

// A gap is something that a download can lack: the test of a photograph, and the words for `count` of `total`.
const NO_RESULT_YET = {
  applies: (item) => !item.result && item.waiting,
  words: (count, total) => `lacks ${count} of ${counted(total, "photograph")}, still waiting to be segmented`,
};
const NO_RESULT = {
  applies: (item) => !item.result && !item.waiting,
  words: (count, total) => `lacks ${count} of ${counted(total, "photograph")}, which failed or were cancelled`,
};
const EARLIER_RESULT = {
  applies: (item) => item.result && (item.waiting || item.error),
  words: (count) => `has only an earlier result for ${counted(count, "photograph")}`,
};
const UNMEASURED = {
  applies: (item) => isUnmeasured(item),
  words: (count) => `lacks numbers for ${counted(count, "review")}, not yet measured`,
};
const OLDER_MEASURES = {
  applies: hasOlderMeasures,
  words: (count) => `has an earlier release's vessel measures for ${counted(count, "photograph")}`,
};
const NO_FILE = {
  applies: (item) => item.review && isFileMissing(item),
  words: (count) => `lacks ${counted(count, "review")} whose photograph must be added again`,
};
const CUP_IN_DOUBT = {
  applies: (item) => item.review?.outlines.cup && !gradersOutlines(item).cup,
  words: (count) => `has only the disc for ${counted(count, "photograph")} whose withheld cup you have not corrected`,
};

const singleButtons = [...$("singles").querySelectorAll("button")];
const underWay = new Set(); // The names of the files that are being prepared.
const latest = new Map(); // By the id of a note, the download that it reports on.

/** A gap is named for as long as any photograph has it. After that, the file is merely out of date. */
function gapsText({ name, photographs, gaps }) {
  const sentences = new Set();
  for (const { gap, lacking } of gaps) {
    const remaining = lacking.filter((item) => items.has(item));
    if (remaining.some(gap.applies)) sentences.add(`${name} ${gap.words(lacking.length, photographs.length)}.`);
    else if (remaining.length) sentences.add(`The batch has more than ${name} holds. Download it again.`);
  }
  return [...sentences].join(" ");
}

function noteText(report) {
  const { name, photographs, failure } = report;
  if (underWay.has(name)) return `Preparing ${name}… ${activity("")}`.trim();
  if (!photographs.some((item) => items.has(item))) return "";
  return failure ? `${name} could not be downloaded. ${failure}` : gapsText(report);
}

function showNotes() {
  if (latest.get("saving-one")?.photographs[0] !== selected) latest.delete("saving-one");
  for (const id of ["saving", "saving-one"]) setText($(id), latest.has(id) ? noteText(latest.get(id)) : "");
}

/** `build` makes the file from copies of the photographs, which `copy` takes. The file can have the given `gaps`. */
async function download(noteId, name, photographs, { build, copy = (all) => all, gaps = [] }) {
  if (underWay.has(name)) return;
  const report = { name, photographs, gaps: [] };
  underWay.add(name);
  latest.set(noteId, report);
  showNotes();
  try {
    const copies = await copy(photographs);
    const href = URL.createObjectURL(await build(copies));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    report.gaps = gaps.map((gap) => ({ gap, lacking: photographs.filter((_, at) => gap.applies(copies[at])) }));
  } catch (error) {
    report.failure = describe(error);
    const mayPass = error.requestId !== undefined;
    if (mayPass) serverState.addEventListener("answer", () => reportServerIsBack(report), { once: true });
  }
  underWay.delete(name);
  latest.set(noteId, report);
  showNotes();
}

function reportServerIsBack(report) {
  report.failure = "Try again.";
  showNotes();
}

function downloadSingle(item, kind) {
  const all = [...items];
  const name = downloadNames(all.map((each) => each.name))[all.indexOf(item)];
  const save = (ending, how) => download("saving-one", `${name}.${ending}`, [item], how);
  if (kind === "overlay") {
    save("overlay.jpg", { build: () => overlay(item) });
  } else if (kind === "measurements") {
    const gaps = [EARLIER_RESULT, UNMEASURED];
    save("json", { copy: measuredCopies, build: ([copy]) => measurementsFile(copy), gaps });
  } else {
    save(`${kind}.png`, { build: async () => (await masksOf(item))[kind] });
  }
}

export function showDownloads() {
  const reviewed = [...items].filter(({ review }) => review).length;
  enable($("save-results"), items.size);
  enable($("save-corrections"), [...items].some((item) => item.review && !isFileMissing(item)));
  setText($("reviewed"), reviewed ? ` (${reviewed})` : "");
  $("singles").hidden = !selected?.result;
  const { disc, cup } = gradersOutlines(selected);
  const present = { ...selected?.result?.masks, disc, cup, overlay: true, measurements: true };
  for (const button of singleButtons) button.hidden = !present[button.name];
  showNotes();
}

serverState.addEventListener("change", showNotes);
onPress("save-results", () => download("saving", "results.zip", [...items], {
  copy: measuredCopies,
  build: resultsArchive,
  gaps: [NO_RESULT_YET, NO_RESULT, EARLIER_RESULT, UNMEASURED, OLDER_MEASURES, CUP_IN_DOUBT],
}));
onPress("save-corrections", () => download("saving", "corrections.zip", [...items], {
  copy: (all) => measuredCopies(all, MAX_WAIT_MS),
  build: correctionsArchive,
  gaps: [NO_FILE, UNMEASURED, CUP_IN_DOUBT],
}));
for (const button of singleButtons) button.onclick = () => downloadSingle(selected, button.name);
