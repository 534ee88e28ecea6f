// The measures that the panel lists. Each has its label, its path in the reply, its format, and the name under which
// POST /explain draws it, which is its column in results.csv.

import { NONE, fixed, length } from "../page/format.js";

const ratio = (value) => fixed(value);
const fine = (value) => fixed(value, 3);
const percent = (share) => `${fixed(100 * share, 1)}%`;
const degrees = (angle) => `${fixed(angle, 0)}°`;
const area = (value) => `${fixed(value)} mm²`;

const measure = (label, path, format, name, more) => ({ label, path, format, name, ...more });
const OPTIONAL = { isOptional: true }; // Its row is left out when it has no value.

export const valueAt = (reply, path) => path.split(".").reduce((part, key) => part?.[key], reply) ?? undefined;

export function textOf(reply, { path, format }) {
  const value = valueAt(reply, path);
  return value === undefined ? NONE : format(value);
}

export const VERTICAL_CDR = measure("Vertical cup-to-disc ratio", "cdr.vertical", ratio, "cdr_vertical");

/** These paths start at the reply's `disc_cup`. */
export const DISC_MEASURES = [
  measure("Horizontal CDR", "cdr.horizontal", ratio, "cdr_horizontal"),
  measure("Area CDR", "cdr.area", ratio, "cdr_area"),
  ...["Inferior", "Superior", "Nasal", "Temporal"].map(
    (sector) => measure(`${sector} rim`, `rim.${sector.toLowerCase()}`, length, `rim_${sector.toLowerCase()}_px`)),
  measure("Narrowest rim ratio", "rim.narrowest_ratio", ratio, "rim_narrowest_ratio"),
  ...["ISNT", "IST", "IS"].map((rule) => measure(
    `${rule} rule †`, `rim.${rule.toLowerCase()}`, (holds) => (holds ? "yes" : "no"), `rim_${rule.toLowerCase()}`)),
  measure("Disc ovality", "disc_shape.ovality", ratio, "disc_ovality"),
  measure("Disc torsion", "disc_shape.torsion", degrees, "disc_torsion"),
  measure("Disc area", "disc.area_mm2", area, "disc_area_mm2", OPTIONAL),
  measure("Cup area", "cup.area_mm2", area, "cup_area_mm2", OPTIONAL),
  measure("Rim area", "rim.area_mm2", area, "rim_area_mm2", OPTIONAL),
];

/** These paths start at the top of the reply. */
export const FOVEA_MEASURES = [
  measure("Disc to fovea", "disc_fovea.distance", length, "disc_fovea_distance_px"),
  measure("Disc-to-fovea angle", "disc_fovea.angle", degrees, "disc_fovea_angle"),
];

export const TREES = { All: ["vessels", "vessel"], Arteries: ["arteries", "artery"], Veins: ["veins", "vein"] };

/** One measure for each of the `TREES`. Their paths start at the vessel reply's `measurements`. */
function byTree(label, path, format, column, isTopLevelForAll = false) {
  return {
    label,
    key: path.split(".")[0],
    measures: Object.entries(TREES).map(([heading, [tree, prefix]]) => (tree === "vessels" && isTopLevelForAll
      ? measure(label, path, format, column)
      : measure(`${label}, ${heading.toLowerCase()}`, `${tree}.${path}`, format, `${prefix}_${column}`))),
  };
}

export const TREE_MEASURES = [
  byTree("Density", "density", percent, "density"),
  byTree("Length per DD", "length_density.per_disc_diameter", ratio, "length_density_per_disc_diameter"),
  byTree("Calibre", "mean_calibre", length, "calibre_px"),
  byTree("Tortuosity", "tortuosity", fine, "tortuosity"),
  byTree("Radians per DD", "curvature.per_disc_diameter", ratio, "curvature_per_disc_diameter"),
  byTree("Tortuosity density", "tortuosity_density.per_disc_diameter", fine, "tortuosity_density_per_disc_diameter"),
  byTree("Fractal dimension", "fractal_dimension", fine, "fractal_dimension", true),
  byTree("Branch points", "branch_points", String, "branch_points", true),
  byTree("Bifurcation angle", "bifurcation_angle", degrees, "bifurcation_angle", true),
];

const REGIONS = {
  ring_near: "in the near ring",
  ring_wide: "in the wide ring",
  superior: "in the upper half",
  inferior: "in the lower half",
};

/** These paths start at the vessel reply's `measurements`. */
export const VESSEL_MEASURES = [
  measure("CRAE", "crae.value", length, "crae_px"),
  measure("CRVE", "crve.value", length, "crve_px"),
  measure("Artery-to-vein ratio", "avr", ratio, "avr"),
  measure("CRAE, wide ring", "crae_wide.value", length, "crae_wide_px"),
  measure("CRVE, wide ring", "crve_wide.value", length, "crve_wide_px"),
  measure("Artery-to-vein ratio, wide ring", "avr_wide", ratio, "avr_wide"),
  measure("Sparsity", "sparsity", length, "sparsity_px"),
  measure("Arcade angle", "arcade_angle", degrees, "arcade_angle"),
  ...Object.entries(REGIONS).map(
    ([key, where]) => measure(`Density ${where}`, `regions.${key}.density`, percent, `${key}_density`)),
];
