// The findings of a comparison: whether it is one eye, which measures changed, and the change in the rim.

import { element } from "../page/dom.js";
import { NONE, fixed, spaced } from "../page/format.js";
import { rimPlot } from "../panel/rim.js";
import { heading, table } from "../panel/tables.js";

const LABELS = {
  cdr_vertical: "Vertical CDR",
  rim_narrowest: "Narrowest rim",
  artery_calibre: "Artery calibre",
  vein_calibre: "Vein calibre",
};
const SECTORS = ["Inferior", "Superior", "Nasal", "Temporal"];

function signed(value, digits) {
  const size = fixed(Math.abs(value), digits);
  return Number(size) ? `${value < 0 ? "−" : "+"}${size}` : size;
}

function verdict({ same_eye: isSameEye, changes, changed }) {
  if (isSameEye === false) return "These are different eyes.";
  if (!isSameEye) return "These photographs could not be matched.";
  if (changed.length) return `Changed: ${changed.map((name) => LABELS[name]).join(", ")}.`;
  return Object.keys(changes).length ? "No change was detected." : "This is one eye, but no measure could be compared.";
}

/** A calibre's change is a percentage, since its pixels mean nothing outside this photograph. */
function changeRow(name, { changes, changed }) {
  const found = changes[name];
  if (!found) return [LABELS[name], NONE, NONE, NONE, NONE];
  const isRelative = typeof found.relative_change === "number";
  const change = isRelative ? `${signed(100 * found.relative_change, 1)}%` : signed(found.change, 3);
  return [
    LABELS[name],
    ...[found.earlier, found.later].map((value) => (isRelative ? `${fixed(value, 1)} px` : fixed(value))),
    changed.includes(name) ? element("b", { class: "failed" }, change) : change,
    isRelative ? `${fixed(100 * found.smallest_relative_change, 1)}%` : fixed(found.smallest_change, 3),
  ];
}

function rimSection({ sectors, earlier_profile: dashed, later_profile: solid }, eye) {
  const label = "Rim width around the disc at both visits";
  return [
    heading("Rim, in disc diameters"),
    rimPlot({ solid, dashed, eye, unit: "DD", step: 0.05, label }),
    table(["Earlier", "Later", "Change"], SECTORS.map((name) => {
      const sector = sectors[name.toLowerCase()];
      return sector && [name, fixed(sector.earlier, 3), fixed(sector.later, 3), signed(sector.change, 3)];
    })),
    element("small", { class: "note" }, "The earlier rim is dashed. The sectors are shown, but not judged."),
  ];
}

/** `eye` is that of the earlier photograph, and orients the plot. */
export function findingsOf(reply, eye) {
  const notJudged = Object.entries(reply.not_judged ?? {}).map(([name, code]) => `${LABELS[name]} (${spaced(code)})`);
  return [
    element("p", { id: "compare-verdict" }, verdict(reply)),
    reply.warnings.map(({ message }) => element("p", { class: "banner" }, message)),
    reply.same_eye && [
      table(["Earlier", "Later", "Change", "Limit"], Object.keys(LABELS).map((name) => changeRow(name, reply))),
      element("small", { class: "note" },
        "The limit is the smallest change that counts for this pair. ",
        `The photographs overlap by ${fixed(100 * reply.overlap, 0)}%.`,
        notJudged.length && ` Not judged: ${notJudged.join(", ")}.`),
      reply.rim && rimSection(reply.rim, eye),
    ],
  ];
}
