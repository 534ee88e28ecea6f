// The parts that a panel of numbers is built from: headings, notes, lists and tables.

import { element } from "../page/dom.js";

export const heading = (text) => element("h2", {}, text);
export const banner = (...content) => element("p", { class: "banner" }, content);
export const note = (...content) => element("small", { class: "note" }, content);

/** `rows` is a list of [label, content] pairs. A row that is false is left out. */
export const facts = (rows) => element("dl", {},
  rows.filter(Boolean).map(([label, content]) => [element("dt", {}, label), element("dd", {}, content)]));

/** Each row is its label followed by its cells. A table of one column has no headings. */
export function table(headings, rows) {
  const head = element("tr", {}, element("td"), headings.map((name) => element("th", { scope: "col" }, name)));
  const body = rows.filter(Boolean).map(([label, ...cells]) => element("tr", {},
    element("th", { scope: "row" }, label), cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, headings.length > 1 && element("thead", {}, head), element("tbody", {}, body));
}
