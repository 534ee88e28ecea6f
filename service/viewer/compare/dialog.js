// The dialog that compares two photographs of the batch. The server aligns them and judges the change.

import { itemById, items, selected } from "../batch/items.js";
import { order } from "../batch/order.js";
import { $, element, enable, onPress, setChildren, setText } from "../page/dom.js";
import { activity } from "../page/format.js";
import { hasOwnNumbers } from "../review/review.js";
import { compare } from "../server/api.js";
import { describe } from "../server/problems.js";
import { isLocked, serverState } from "../server/request.js";
import { findingsOf } from "./changes.js";
import { drawFrames, showFrames } from "./frames.js";

const PAUSE_MS = 200; // A photograph that an arrow key only passes in a menu is not sent.
const OWN_OUTLINES = "The comparison uses the model's outlines in both photographs, not those of your review.";
const menus = [$("earlier-menu"), $("later-menu")];
let comparing; // The controller of the request under way.

export const showCompareButton = () => enable($("compare"), items.size > 1);

function showProgress() {
  if (!comparing) return;
  setText($("compare-status"), `${activity("Comparing")}…${isLocked() ? " Close this comparison to enter it." : ""}`);
}

function clear() {
  comparing?.abort();
  comparing = undefined;
  showFrames(undefined);
  setChildren($("compare-findings"));
  setText($("compare-status"));
  $("compare-retry").hidden = true;
}

/** Both photographs must be read alike, so both get the earlier one's models and cup style. */
function queryOf(earlier, later) {
  const { vessel_model, disc_cup_model, cup_style } = earlier.settings;
  return { vessel_model, disc_cup_model, cup_style, force: earlier.settings.force || later.settings.force };
}

async function run() {
  clear();
  const [earlier, later] = menus.map(({ value }) => itemById(value));
  if (!earlier || !later || earlier === later) return setText($("compare-status"), "Choose two different photographs.");
  const { signal } = comparing = new AbortController();
  showProgress();
  try {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    signal.throwIfAborted();
    const reply = await compare(earlier.file, later.file, queryOf(earlier, later), signal);
    const canvases = await drawFrames(reply);
    signal.throwIfAborted();
    setText($("compare-status"));
    setChildren($("compare-findings"), findingsOf(reply, earlier.result?.numbers.disc_cup?.eye),
      [earlier, later].some(hasOwnNumbers) && element("p", { class: "banner" }, OWN_OUTLINES));
    showFrames(reply, canvases);
  } catch (error) {
    if (signal.aborted) return;
    setText($("compare-status"), describe(error));
    $("compare-retry").hidden = false;
  }
  comparing = undefined;
}

/** The comparison starts with the selected photograph and the one below it in the list. */
function open() {
  const first = Math.min(Math.max(order.indexOf(selected), 0), order.length - 2);
  menus.forEach((menu, at) => {
    setChildren(menu, order.map(({ id, name }) => element("option", { value: id }, name)));
    menu.selectedIndex = first + at;
  });
  $("comparison").showModal();
  run();
}

serverState.addEventListener("change", showProgress);
for (const menu of menus) menu.onchange = run;
$("comparison").onclose = clear;
onPress("compare", open);
onPress("compare-retry", run);
onPress("compare-close", () => $("comparison").close());
onPress("compare-swap", () => {
  [menus[0].value, menus[1].value] = [menus[1].value, menus[0].value];
  run();
});
