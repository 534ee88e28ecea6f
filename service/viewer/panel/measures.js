// The measures that the panel lists, from the server's catalogue. Each has its label, its path in the reply, its
// format, and the name under which POST /explain draws it, which is its column in results.csv.

import { MEASURES } from "../limits.js";
import { NONE, fixed, length } from "../page/format.js";

const FORMATS = {
  ratio: (value) => fixed(value),
  fine: (value) => fixed(value, 3),
  percent: (share) => `${fixed(100 * share, 1)}%`,
  degrees: (angle) => `${fixed(angle, 0)}°`,
  count: String,
  length,
  area: (value) => `${fixed(value)} mm²`,
  rule: (holds) => (holds ? "yes" : "no"),
};

const listed = (entry) => ({
  ...entry,
  label: entry.shown === "rule" ? `${entry.label} †` : entry.label,
  format: FORMATS[entry.shown],
  isOptional: entry.shown === "area", // An area needs a pixel size, so its row is left out when it has no value.
});

export const valueAt = (reply, path) => path.split(".").reduce((part, key) => part?.[key], reply) ?? undefined;

export function textOf(reply, { path, format }) {
  const value = valueAt(reply, path);
  return value === undefined ? NONE : format(value);
}

/** These paths start at the reply's `disc_cup`. The vertical CDR is the catalogue's first measure. */
export const [VERTICAL_CDR, ...DISC_MEASURES] = MEASURES.disc.map(listed);

/** These paths start at the top of the reply. */
export const FOVEA_MEASURES = MEASURES.photograph.map(listed);

/** The paths of the vessels' measures start at the vessel reply's `measurements`. */
const vesselMeasures = MEASURES.vessel.map(listed);
export const VESSEL_MEASURES = vesselMeasures.filter(({ row }) => !row);

/** The headings of the table's columns, each with the start of its measures' paths. */
export const TREES = { All: "vessels.", Arteries: "arteries.", Veins: "veins." };

function tableRow(label) {
  const inRow = vesselMeasures.filter(({ row }) => row === label);
  const [arteries, veins] = [TREES.Arteries, TREES.Veins].map(
    (start) => inRow.find(({ path }) => path.startsWith(start)));
  const all = inRow.find((measure) => measure !== arteries && measure !== veins);
  return { label, key: arteries.path.split(".")[1], measures: [all, arteries, veins] };
}

/** Each row has one measure for each of the `TREES`. */
export const TREE_MEASURES = [...new Set(vesselMeasures.map(({ row }) => row).filter(Boolean))].map(tableRow);
