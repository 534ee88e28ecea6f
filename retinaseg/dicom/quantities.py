"""What a report holds, group by group. Each entry goes by its column's name in `Result.row`."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from retinaseg.catalogue.records import REGIONS
from retinaseg.catalogue.row import COLUMNS
from retinaseg.dicom.codes import (
    COUNT,
    CUP_TO_DISC_RATIOS,
    DEGREES,
    LENGTHS,
    MICROMETRES,
    MILLIMETRES,
    NO_UNIT,
    PER_LENGTHS,
    PERCENT,
    PIXELS,
    RATIO,
    SQUARE_MILLIMETRES,
    private,
)

Quantities = dict[str, tuple[Code, Code]]  # the concept and the unit


def _own(column: str, meaning: str, unit: Code) -> Quantities:
    return {column: (private(column, meaning), unit)}


def _in_each(units: dict[str, Code], column: str, concept: Code) -> Quantities:
    return {f"{column}_{ending}": (concept, unit) for ending, unit in units.items()}


def _size(shape: str) -> Quantities:
    concepts = {"width": codes.SCT.Width, "height": codes.DCM.Height, "area": codes.SCT.Area}
    in_pixels = {f"{shape}_{name}": (concept, PIXELS) for name, concept in concepts.items()}
    return in_pixels | {f"{shape}_area_mm2": (codes.SCT.Area, SQUARE_MILLIMETRES)}


def _rim(sector: str) -> Quantities:
    return _in_each(LENGTHS, f"rim_{sector}", private(f"rim_{sector}", f"Mean width of the {sector} rim"))


def _tree(kind: str) -> Quantities:
    return {
        f"{kind}_density": (private("density", "Vessel density"), RATIO),
        **_in_each(PER_LENGTHS, f"{kind}_length_density", private("length_density", "Vessel length density")),
        **_in_each(LENGTHS, f"{kind}_calibre", private("mean_calibre", "Mean vessel calibre")),
        # SNOMED's tortuosity is a finding, not a quantity.
        f"{kind}_tortuosity": (private("tortuosity", "Tortuosity, arc over chord"), RATIO),
        **_in_each(PER_LENGTHS, f"{kind}_curvature", private("curvature", "Mean absolute curvature")),
        **_in_each(PER_LENGTHS, f"{kind}_tortuosity_density", private("tort_density", "Tortuosity density")),
    }


def _branching(prefix: str) -> Quantities:
    return {
        f"{prefix}fractal_dimension": (codes.DCM.FractalDimension, NO_UNIT),
        f"{prefix}branch_points": (private("branch_points", "Branch points"), COUNT),
        f"{prefix}bifurcation_angle": (private("bifurc_angle", "Mean bifurcation angle"), DEGREES),
        f"{prefix}bifurcations": (private("bifurcations", "Bifurcations whose angle was taken"), COUNT),
    }


def _region(name: str) -> Quantities:
    """The codes are shortened to fit 16 characters."""
    short, words = name.removeprefix("etdrs_")[:11], name.replace("_", " ").replace("etdrs", "ETDRS")
    measures = {
        f"{name}_density": (private(f"dens_{short}", f"Vessel density, {words}"), RATIO),
        f"{name}_tortuosity": (private(f"tort_{short}", f"Tortuosity, {words}"), RATIO),
        **_in_each(LENGTHS, f"{name}_calibre", private(f"cal_{short}", f"Mean vessel calibre, {words}")),
    }
    return {column: quantity for column, quantity in measures.items() if column in COLUMNS["vessel"]}


def _equivalent(name: str, kind: str) -> Quantities:
    quantities: Quantities = {}
    for column, ring in ((name, ""), (f"{name}_wide", " in the wide ring")):
        quantities |= _in_each(LENGTHS, column, private(column, f"Central retinal {kind} equivalent{ring}"))
        quantities |= _own(f"{column}_count", f"Vessels found for the {kind} equivalent{ring}", COUNT)
    return quantities


QUANTITIES: dict[str, Quantities] = {
    "photograph": {
        **_own("quality_score", "Image quality score", NO_UNIT),
        "pixel_size_um": (codes.DCM.HorizontalPixelSpacing, MICROMETRES),
        **_own("axial_length_mm", "Axial length used to correct magnification", MILLIMETRES),
        **_own("fovea_x", "Fovea, from the left edge", PIXELS),
        **_own("fovea_y", "Fovea, from the top edge", PIXELS),
        **_in_each(LENGTHS, "disc_fovea_distance", private("disc_fovea", "Disc-to-fovea distance")),
        **_own("disc_fovea_angle", "Disc-to-fovea angle, positive below the horizontal", DEGREES),
    },
    "disc": {
        **{column: (concept, RATIO) for column, concept in CUP_TO_DISC_RATIOS.items()},
        **_own("cdr_low", "Vertical cup-to-disc ratio, low end of 90% interval", RATIO),
        **_own("cdr_high", "Vertical cup-to-disc ratio, high end of 90% interval", RATIO),
        **_own("cdr_percentile", "Percentile of the vertical ratio among healthy eyes", PERCENT),
        "disc_quality_score": (private("disc_score", "Disc quality score"), NO_UNIT),
        **_size("disc"),
        **_own("disc_ovality", "Disc ovality, long axis over short axis", RATIO),
        **_own("disc_torsion", "Disc torsion, positive with the top towards the fovea", DEGREES),
        **_in_each({"area": PIXELS, "area_mm2": SQUARE_MILLIMETRES}, "rim", private("rim_area", "Rim area")),
        **_rim("inferior"),
        **_rim("superior"),
        **_rim("nasal"),
        **_rim("temporal"),
        "rim_narrowest_ratio": (private("rim_least_ratio", "Narrowest rim-to-disc ratio"), RATIO),
        "rim_narrowest_angle": (private("rim_least_angle", "Narrowest rim, clockwise from the top"), DEGREES),
    },
    "cup": _size("cup"),
    "vessel": {
        **_tree("vessel"),
        **_branching(""),
        **_in_each(LENGTHS, "sparsity", private("sparsity", "Mean distance to the nearest vessel")),
        **_own("avr_wide", "Artery-to-vein ratio in the wide ring", RATIO),
        **_own("avr", "Artery-to-vein ratio", RATIO),
        "disc_diameter_px": (private("disc_diameter", "Disc diameter used for the vessel measures"), PIXELS),
        **_own("ring_in_view", "Share of the disc's surround in view", RATIO),
        **_in_each(PER_LENGTHS, "vessel_inflections", private("inflections", "Inflections over length")),
        **_own("arcade_angle", "Temporal arcade angle", DEGREES),
        **{column: quantity for name in REGIONS for column, quantity in _region(name).items()},
    },
    "artery": _tree("artery") | _branching("artery_") | _equivalent("crae", "artery"),
    "vein": _tree("vein") | _branching("vein_") | _equivalent("crve", "vein"),
}
RULES = {
    "disc": {f"rim_{rule}": private(f"rim_{rule}", f"{rule.upper()} rule holds") for rule in ("isnt", "ist", "is")},
    "vessel": {"etdrs_scale_assumed": private("scale_assumed", "ETDRS grid takes disc to fovea as 4.7 mm")},
}
_DOUBTS = private("doubtful_for", "Numbers withheld or doubtful for")
_DISC_AND_CUP = {"cup_style": private("cup_style", "Cup style"), "cdr_withheld": _DOUBTS}
TEXTS = {
    "photograph": {
        "picture_kind": private("picture_kind", "Kind of picture"),
        "quality_grade": private("quality_grade", "Image quality grade"),
        "quality_reasons": private("quality_reasons", "Image quality flaws"),
        "field_type": private("field_type", "Centre of the field"),
        "eye_source": private("eye_source", "Source of the laterality"),
    },
    "disc": {
        **_DISC_AND_CUP,
        "disc_quality_grade": private("disc_grade", "Disc quality grade"),
        "disc_quality_reasons": private("disc_reasons", "Disc quality flaws"),
    },
    "cup": _DISC_AND_CUP,
    **{group: {"vessels_withheld": _DOUBTS} for group in ("vessel", "artery", "vein")},
}
