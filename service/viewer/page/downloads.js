// The buttons that save the batch, the corrections, or one photograph's files.

import { chosen, items } from "../batch/items.js";
import { correctionsArchive } from "../files/corrections.js";
import { masksOf, numbersOf, resultsArchive, upToDate } from "../files/results.js";
import { isCorrected, outlinesOf } from "../outlines/review.js";
import { inWords } from "../server/problems.js";
import { $, enable, make, onPress, say } from "./dom.js";
import { overlay } from "./overlay.js";

const singles = [...$("singles").querySelectorAll("button")];
const underWay = new Set();

async function save(name, makeBlob, note) {
  if (underWay.has(name)) return;
  underWay.add(name);
  say(note, `Preparing ${name}…`);
  try {
    const href = URL.createObjectURL(await makeBlob());
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say(note);
  } catch (error) {
    say(note, `${name} was not made. ${inWords(error)}`);
  }
  underWay.delete(name);
}

async function measurements(item) {
  const current = await upToDate(item);
  const { vessel, disc_cup: discCup } = numbersOf(current);
  const own = isCorrected(current) ? current.result.numbers.disc_cup : undefined;
  const numbers = { "disc-cup": discCup ?? undefined, "model-disc-cup": own, vessel, review: current.review?.verdict };
  return new Blob([JSON.stringify(numbers, null, 2)]);
}

export function showDownloads() {
  const reviewed = [...items].filter(({ review }) => review).length;
  enable($("save-results"), items.size);
  enable($("save-corrections"), reviewed);
  say($("reviewed"), reviewed ? ` (${reviewed})` : "");
  $("singles").hidden = !chosen?.result;
  const present = { ...chosen?.result?.masks, ...outlinesOf(chosen), overlay: true, measurements: true };
  for (const button of singles) button.hidden = !present[button.name];
}

onPress("save-results", () => save("results.zip", () => resultsArchive([...items]), $("saving")));
onPress("save-corrections", () => save("corrections.zip", () => correctionsArchive([...items]), $("saving")));
for (const button of singles) {
  button.onclick = () => {
    const [item, kind] = [chosen, button.name];
    const [ending, makeBlob] = {
      overlay: ["overlay.jpg", () => overlay(item)],
      measurements: ["json", () => measurements(item)],
    }[kind] ?? [`${kind}.png`, async () => (await masksOf(item))[kind]];
    save(`${item.name.split("/").at(-1)}.${ending}`, makeBlob, $("saving-one"));
  };
}
