// Shows the batch as a list. A row is built once, and is touched again only when its photograph changes.

import { isFileMissing, items, putBack, remove, select, selected } from "../batch/items.js";
import { measureAgain } from "../batch/measuring.js";
import { isRanked, isUnseen, neighbour, order, orderName, setOrder } from "../batch/order.js";
import { canSegmentAgain, cancel, enqueue, startSegmenting, waitingItems } from "../batch/segmenting.js";
import { measureErrorOf } from "../review/measurements.js";
import { hasOlderMeasures, numbersOf } from "../review/numbers.js";
import { OLDER_MEASURES } from "../server/warnings.js";
import { $, element, enable, onPress, oncePerDoubleClick, setChildren, setText } from "./dom.js";
import { cdrText, counted, segmentingState, spaced } from "./format.js";

const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const rows = new Map();
let removed = []; // These photographs can still be put back, the last one first.

export const canRetry = (item) => canSegmentAgain(item) || Boolean(measureErrorOf(item));

export function retry(item) {
  if (measureErrorOf(item)) measureAgain(item);
  if (canSegmentAgain(item)) enqueue(item);
}

/** Without an item, the removed photographs are forgotten. */
export function offerToPutBack(item) {
  removed = item ? [...removed, item] : [];
  showRemoved();
}

function showRemoved() {
  $("removed").hidden = !removed.length;
  setText($("removed-name"), removed.length ? `Removed ${removed.at(-1).name}` : "");
}

function discard(item) {
  if (item.review && !confirm(`Remove ${item.name}, and your review of it?`)) return;
  const at = order.indexOf(item);
  if (item === selected) select(order[at + 1] ?? order[at - 1]);
  remove(item);
  offerToPutBack(item);
  (rows.get(selected)?.firstChild ?? $("choose")).focus({ preventScroll: true });
}

function newRow(item) {
  // After a removal the next row slides under the pointer, where the second click of a double click would land.
  const onclick = oncePerDoubleClick(() => discard(item));
  return element("li", {},
    element("button", { class: "entry", title: item.name, onclick: () => select(item) }),
    element("button", { class: "remove", "aria-label": `Remove ${item.name}`, onclick }, "×"));
}

function drawRow(item, row) {
  const numbers = numbersOf(item);
  const grade = numbers?.quality?.grade;
  const state = segmentingState(item);
  const failures = [item.error, measureErrorOf(item) && { code: "not_measured" }].filter(Boolean);
  const marks = hasOlderMeasures(item) ? [OLDER_MEASURES] : [];
  const codes = [...failures, ...marks, ...numbers?.warnings ?? []].map(({ code }) => spaced(code)).join(", ");
  setChildren(row.firstChild,
    element("span", { class: "name" }, element("bdi", {}, item.name)),
    numbers && element("b", { class: "cdr" }, element("small", {}, " CDR "), cdrText(numbers.disc_cup)),
    element("small", { class: "notes" },
      grade && [" ", element("span", { class: `tag ${grade}` }, grade)],
      item.review && [" ", element("span", { class: `tag ${item.review.verdict}` }, item.review.verdict)],
      state && ` ${state}… `,
      codes && [" ", element("span", { class: failures.length ? "failed" : "doubts" }, codes)]));
  row.firstChild.setAttribute("aria-current", item === selected);
  for (const button of row.children) button.tabIndex = item === selected ? 0 : -1; // Tab stops at one row only.
}

function showSummary() {
  const count = (test) => order.filter(test).length;
  const counts = {
    waiting: count((item) => item.waiting),
    failed: count((item) => item.error),
    "not measured": count((item) => measureErrorOf(item)),
    reviewed: count((item) => item.review),
    "not yet seen": isRanked() && count(isUnseen),
  };
  const parts = Object.entries(counts).filter(([, number]) => number).map(([what, number]) => `${number} ${what}`);
  setText($("summary"), [counted(order.length, "photograph"), ...parts].join(", "));
  $("batch").hidden = !order.length;
  $("cancel-all").hidden = !counts.waiting;
  if ($("order").value !== orderName) $("order").value = orderName;
  enable($("retry-all"), order.some(canRetry));
}

const itemsToRenew = () => order.filter((item) => hasOlderMeasures(item) && !item.waiting && !isFileMissing(item));

function showOlderMeasures() {
  const count = itemsToRenew().length;
  $("older").hidden = !count;
  setText($("older-count"), `An earlier release measured the vessels of ${counted(count, "photograph")} with another `
    + "ruler, so those numbers can't be compared with newer ones.");
}

/** Puts each row that may be moved in front of the row that follows it in the order. */
function placeRows(mayMove) {
  let next = null;
  for (const item of order.toReversed()) {
    const row = rows.get(item);
    const isInPlace = row.isConnected && row.nextSibling === next;
    if (!isInPlace && mayMove(item)) $("list").insertBefore(row, next);
    next = row;
  }
}

export function showList(changed) {
  for (const item of changed) {
    if (items.has(item)) {
      if (!rows.has(item)) rows.set(item, newRow(item));
      drawRow(item, rows.get(item));
    } else {
      rows.get(item)?.remove();
      rows.delete(item);
    }
  }
  placeRows((item) => changed.has(item)); // This usually puts the whole list in order, and moves few rows.
  placeRows(() => true);
  showSummary();
  showOlderMeasures();
}

/** Scrolls only the list, so that on a phone the page stays on the picture. */
export function revealRow(item) {
  const list = $("list");
  const row = rows.get(item);
  if (!row) return;
  const scrollWithRowAtBottom = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, scrollWithRowAtBottom), row.offsetTop);
}

$("order").onchange = () => setOrder($("order").value);
$("list").onkeydown = (event) => {
  if (!(event.key in KEY_STEPS)) return;
  event.preventDefault();
  select(neighbour(KEY_STEPS[event.key]));
  rows.get(selected).firstChild.focus();
};
onPress("retry-all", () => order.filter(canRetry).forEach(retry));
onPress("renew", () => itemsToRenew().forEach((item) => enqueue(item)));
onPress("cancel-all", () => waitingItems().forEach((item) => cancel(item)));
onPress("put-back", oncePerDoubleClick(() => {
  const item = removed.pop();
  putBack(item);
  select(item);
  showRemoved();
  startSegmenting();
}));
