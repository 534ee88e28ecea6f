// The panel's tables and lists of numbers.

import { element } from "../page/dom.js";

export const heading = (text) => element("h2", {}, text);

/** `rows` is a list of [label, content] pairs. A row that is false is left out. */
export const facts = (rows) => element("dl", {},
  rows.filter(Boolean).map(([label, content]) => [element("dt", {}, label), element("dd", {}, content)]));

/** Each row is its label followed by its cells. A table of one column has no headings. */
export function table(headings, rows) {
  return element("table", {},
    headings.length > 1 && element("thead", {},
      element("tr", {}, element("td"), headings.map((name) => element("th", { scope: "col" }, name)))),
    element("tbody", {}, rows.filter(Boolean).map(([label, ...cells]) => element("tr", {},
      element("th", { scope: "row" }, label), cells.map((cell) => element("td", {}, cell))))));
}
