// The batch as a list. A row is built once, and touched again only when its photograph changes.

import { announce, choose, chosen, items, remove } from "../batch/items.js";
import { cancel, isWorthRetrying, send, waiting } from "../batch/queue.js";
import { discCupOf, warningsOf } from "../outlines/review.js";
import { $, enable, fill, make, onPress, say } from "./dom.js";
import { counted, fixed, progressOf, spaced } from "./words.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const names = new Intl.Collator(undefined, { numeric: true });
const rows = new Map();
let order = [];

const cdrOf = (item) => discCupOf(item)?.cdr.vertical;
/** The smallest first. A photograph without the number comes last. */
const by = (key) => (a, b) => (key(a) ?? Infinity) - (key(b) ?? Infinity) || 0;
const ORDERS = {
  added: () => 0,
  name: (a, b) => names.compare(a.name, b.name),
  "largest-cdr": by((item) => cdrOf(item) && -cdrOf(item)),
  "smallest-cdr": by(cdrOf),
  quality: by(({ result }) => result?.numbers.quality?.score),
  warnings: by((item) => (item.error ? -Infinity : -warningsOf(item).length)),
  unreviewed: by(({ review }) => Number(Boolean(review))),
};

/** The photograph so many places from the one shown, or the last that there is. */
export const neighbour = (step) => order[Math.min(Math.max(order.indexOf(chosen) + step, 0), order.length - 1)];

function discard(item) {
  if (item.review && !confirm(`Remove ${item.name}, and your review of it?`)) return;
  const at = order.indexOf(item);
  const next = order[at + 1] ?? order[at - 1];
  if (item === chosen) choose(next);
  remove(item);
  (rows.get(chosen)?.firstChild ?? $("choose")).focus({ preventScroll: true });
}

function newRow(item) {
  return make("li", {},
    make("button", { class: "entry", title: item.name, onclick: () => choose(item) }),
    make("button", { class: "remove", "aria-label": `Remove ${item.name}`, onclick: () => discard(item) }, "×"));
}

function draw(item, row) {
  const grade = item.result?.numbers.quality?.grade;
  const progress = progressOf(item);
  const doubts = [item.error, ...warningsOf(item)].filter(Boolean).map(({ code }) => spaced(code)).join(", ");
  fill(row.firstChild,
    make("span", { class: "name" }, make("bdi", {}, item.name)),
    item.result && make("b", { class: "cdr" }, make("small", {}, " CDR "), fixed(cdrOf(item))),
    make("small", { class: "notes" },
      grade && [" ", make("span", { class: `tag ${grade}` }, grade)],
      item.review && [" ", make("span", { class: `tag ${item.review.verdict}` }, item.review.verdict)],
      progress && ` ${progress}… `,
      doubts && [" ", make("span", { class: item.error ? "failed" : "doubts" }, doubts)]));
  row.firstChild.setAttribute("aria-current", item === chosen);
  for (const button of row.children) button.tabIndex = item === chosen ? 0 : -1; // one stop, however long the list
}

function summary() {
  const count = (test) => order.filter(test).length;
  const parts = { waiting: count((i) => i.waiting), failed: count((i) => i.error), reviewed: count((i) => i.review) };
  const some = Object.entries(parts).filter(([, number]) => number).map(([what, number]) => `${number} ${what}`);
  say($("summary"), [counted(order.length, "photograph"), ...some].join(", "));
  $("batch").hidden = !order.length;
  $("cancel-all").hidden = !parts.waiting;
  enable($("retry-all"), order.some(isWorthRetrying));
}

export function showList(changed) {
  for (const item of changed) {
    if (items.has(item)) {
      if (!rows.has(item)) rows.set(item, newRow(item));
      draw(item, rows.get(item));
    } else {
      rows.get(item)?.remove();
      rows.delete(item);
    }
  }
  order = [...items].sort(ORDERS[$("order").value]);
  order.reduceRight((next, item) => {
    const row = rows.get(item);
    if (changed.has(item) && (!row.isConnected || row.nextSibling !== next)) $("list").insertBefore(row, next);
    return row;
  }, null);
  summary();
}

/** Scrolls the list alone: on a phone, the page stays on the picture. */
export function revealRow(item) {
  const [list, row] = [$("list"), rows.get(item)];
  if (!row) return;
  const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop);
}

$("order").onchange = () => announce(...items);
$("list").onkeydown = (event) => {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  choose(neighbour(STEPS[event.key]));
  rows.get(chosen).firstChild.focus();
};
onPress("retry-all", () => order.filter(isWorthRetrying).forEach((item) => send(item)));
onPress("cancel-all", () => waiting().forEach((item) => cancel(item)));
