// The dialog that compares two photographs of the batch. The server aligns them and judges the change.

import { itemById, items, selected } from "../batch/items.js";
import { order } from "../batch/order.js";
import { $, element, enable, onPress, pause, setChildren, setText } from "../page/dom.js";
import { activity } from "../page/format.js";
import { banner } from "../panel/tables.js";
import { hasOwnNumbers } from "../review/review.js";
import { compare } from "../server/api.js";
import { describe } from "../server/problems.js";
import { isLocked, serverState } from "../server/request.js";
import { findingsOf } from "./changes.js";
import { drawFrames, showFrames } from "./frames.js";

const PAUSE_MS = 200; // A photograph that an arrow key only passes in a menu is not sent.
const OWN_OUTLINES = "The comparison uses the model's outlines in both photographs, not those of your review.";
const NO_EYE = "The photographs don't settle which eye this is, so there is no nasal or temporal rim. "
  + "Choose the same eye for both under Settings.";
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

/**
 * The eye of the pair, from the surest source that either photograph has. It is undefined if that source names both
 * eyes, because nasal and temporal could then be swapped.
 */
function eyeOfPair(pair) {
  const claims = pair.map(({ settings, result }) => (
    settings.eye ? { eye: settings.eye, eye_source: "caller" } : result?.numbers.disc_cup));
  for (const source of ["caller", "dicom", "photograph"]) {
    const eyes = new Set(claims.filter((claim) => claim?.eye_source === source).map(({ eye }) => eye));
    if (eyes.size) return eyes.size === 1 ? [...eyes][0] : undefined;
  }
  return undefined;
}

/** Both photographs must be read alike, with the earlier one's models and cup style, and either one's switches. */
function queryOf(earlier, later) {
  const { vessel_model, disc_cup_model, cup_style } = earlier.settings;
  const ofEither = (name) => earlier.settings[name] || later.settings[name];
  const eye = eyeOfPair([earlier, later]);
  const switches = { force: ofEither("force"), keep_doubtful: ofEither("keep_doubtful") };
  return { vessel_model, disc_cup_model, cup_style, eye, ...switches };
}

async function run() {
  clear();
  const [earlier, later] = menus.map(({ value }) => itemById(value));
  if (!earlier || !later || earlier === later) return setText($("compare-status"), "Choose two different photographs.");
  comparing = new AbortController();
  const { signal } = comparing;
  showProgress();
  try {
    await pause(PAUSE_MS);
    signal.throwIfAborted();
    const query = queryOf(earlier, later);
    const reply = await compare(earlier.file, later.file, query, signal);
    const canvases = await drawFrames(reply);
    signal.throwIfAborted();
    setText($("compare-status"));
    setChildren($("compare-findings"),
      findingsOf(reply, { earlier: earlier.name, later: later.name }, query.eye),
      reply.rim && !query.eye && banner(NO_EYE),
      [earlier, later].some(hasOwnNumbers) && banner(OWN_OUTLINES));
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

/** The dialog has an entry of its own in the tab's history, so that Back closes it and Forward opens it again. */
function followHistory() {
  if (!history.state?.isComparing) $("comparison").close();
  else if (items.size < 2) leaveHistoryEntry();
  else if (!$("comparison").open) open();
}

function leaveHistoryEntry() {
  if (history.state?.isComparing) history.back();
}

serverState.addEventListener("change", showProgress);
for (const menu of menus) menu.onchange = run;
$("comparison").onclose = () => {
  if ($("comparison").open) return; // This event comes late, and the dialog may have been opened again by now.
  clear();
  leaveHistoryEntry();
};
addEventListener("popstate", followHistory);
leaveHistoryEntry(); // The page may have been reloaded while the dialog was open.
onPress("compare", () => {
  history.pushState({ ...history.state, isComparing: true }, "");
  open();
});
onPress("compare-retry", run);
onPress("compare-close", () => $("comparison").close());
onPress("compare-swap", () => {
  [menus[0].value, menus[1].value] = [menus[1].value, menus[0].value];
  run();
});
