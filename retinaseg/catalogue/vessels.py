"""The measures of the vessels: first their fields in a reply, then their columns."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from retinaseg.catalogue.fields import LENGTHS, PER_LENGTHS, Concept, Length, Measure, Number, PerLength, means


class Tree(BaseModel):
    """All vessels, one kind of them, or those of one region."""

    density: Number = means("Their area over the visible area of the retina or, in a region, of that region: 0 to 1.")
    length_density: PerLength = means(
        "Their length over the visible area of the retina or, in a region, of that region."
    )
    mean_calibre: Length | None = means("Their area over their length.")
    tortuosity: Number | None = means("Arc over chord, weighted by length. Straight is 1.")
    curvature: PerLength | None = means(
        "Curvature tortuosity: the radians that whole vessels turn over their length, weighted by width.", default=None
    )
    inflections: PerLength | None = means(
        "Inflection tortuosity: how often whole vessels change the side they turn to, weighted by width.", default=None
    )
    tortuosity_density: PerLength | None = means(
        "Grisan's tortuosity density (2008) of whole vessels, weighted by length and width.", default=None
    )


class KindTree(Tree):
    """The arteries, or the veins."""

    fractal_dimension: Number | None = means("Their skeleton's dimension by box counting, up to 2.", default=None)
    branch_points: int | None = means("The count of places where three or more of them meet.", "count", default=None)
    bifurcation_angle: Number | None = means(
        "The mean angle between the two branches of their bifurcations.", "degrees", needs=("disc",), default=None
    )
    bifurcations: int | None = means(
        "The count of bifurcations whose angle was taken.", "count", needs=("disc",), default=None
    )


def _region(where: str) -> Any:
    return means(f"The vessels of {where}. Null where under 80% of it is in view.", default=None)


class Regions(BaseModel):
    """All but the rings need the fovea, and are laid along the line from the disc to it."""

    ring_near: Tree | None = _region("the ring 0.5 to 1 disc diameter from the disc's edge")
    ring_wide: Tree | None = _region("the ring 0.5 to 2 disc diameters from the disc's edge")
    superior: Tree | None = _region("the half above the disc-to-fovea line")
    inferior: Tree | None = _region("the half below the disc-to-fovea line")
    etdrs_centre: Tree | None = _region("the ETDRS grid's centre, 1 mm across")
    etdrs_inner_superior: Tree | None = _region("the ETDRS grid's superior quarter, 1 to 3 mm across")
    etdrs_inner_inferior: Tree | None = _region("the ETDRS grid's inferior quarter, 1 to 3 mm across")
    etdrs_inner_nasal: Tree | None = _region("the ETDRS grid's nasal quarter, 1 to 3 mm across")
    etdrs_inner_temporal: Tree | None = _region("the ETDRS grid's temporal quarter, 1 to 3 mm across")
    etdrs_outer_superior: Tree | None = _region("the ETDRS grid's superior quarter, 3 to 6 mm across")
    etdrs_outer_inferior: Tree | None = _region("the ETDRS grid's inferior quarter, 3 to 6 mm across")
    etdrs_outer_nasal: Tree | None = _region("the ETDRS grid's nasal quarter, 3 to 6 mm across")
    etdrs_outer_temporal: Tree | None = _region("the ETDRS grid's temporal quarter, 3 to 6 mm across")
    scale_assumed: bool | None = means(
        "Whether the ETDRS grid takes the disc-to-fovea distance as 4.7 mm, for want of a pixel size.", default=None
    )


REGIONS = tuple(name for name in Regions.model_fields if name != "scale_assumed")


class Equivalent(BaseModel):
    """CRAE or CRVE."""

    value: Length | None = means(
        "By Knudtson's formula, and null with too few vessels or with under 70% of its ring in view."
    )
    count: int = means("The vessels that cross its ring.", "count")
    widths_px: list[Number] = means("The widths used, widest first, in pixels.", "px")
    in_view: Number | None = means(
        "The share of the ring's middle circle that is in view. Under 0.7, the equivalent is withheld.",
        default=None,
    )


class VesselMeasures(BaseModel):
    vessels: Tree = means("Arteries and veins together.")
    arteries: KindTree | None = means("The arteries. Null where they are not told from veins.", needs=("arteries",))
    veins: KindTree | None = means("The veins. Null where they are not told from arteries.", needs=("veins",))
    fractal_dimension: Number | None = means("The skeleton's dimension by box counting, 1 to 2.")
    branch_points: int = means("The count of places where three or more segments meet, crossings included.", "count")
    crae: Equivalent | None = means(
        "The central retinal artery equivalent, 0.5 to 1 disc diameter from the disc's edge. Null without a disc.",
        needs=("arteries", "disc"),
    )
    crve: Equivalent | None = means(
        "The central retinal vein equivalent, 0.5 to 1 disc diameter from the disc's edge. Null without a disc.",
        needs=("veins", "disc"),
    )
    avr: Number | None = means("CRAE over CRVE.", needs=("arteries", "veins", "disc"))
    crae_wide: Equivalent | None = means(
        "CRAE in the ring 0.5 to 2 disc diameters from the disc's edge.", needs=("arteries", "disc"), default=None
    )
    crve_wide: Equivalent | None = means(
        "CRVE in the ring 0.5 to 2 disc diameters from the disc's edge.", needs=("veins", "disc"), default=None
    )
    avr_wide: Number | None = means(
        "CRAE over CRVE in the wide ring.", needs=("arteries", "veins", "disc"), default=None
    )
    crae_temporal: Equivalent | None = means(
        "CRAE of the two widest arteries in the half of the ring that faces the fovea. It is smaller than CRAE.",
        needs=("arteries", "disc", "fovea"),
        default=None,
    )
    crve_temporal: Equivalent | None = means(
        "CRVE of the two widest veins in the half of the ring that faces the fovea. It is smaller than CRVE.",
        needs=("veins", "disc", "fovea"),
        default=None,
    )
    avr_temporal: Number | None = means(
        "The temporal CRAE over the temporal CRVE.", needs=("arteries", "veins", "disc", "fovea"), default=None
    )
    sparsity: Length | None = means(
        "The mean distance from the retina to the nearest vessel, leaving out the disc, the fovea's surround and the "
        "field's edge.",
        uses=("disc",),
        default=None,
    )
    disc_diameter_px: Number | None = means(
        "The unit of the measures in disc diameters: the diameter of a circle with the area of the disc's outline.",
        "px",
        needs=("disc",),
    )
    bifurcation_angle: Number | None = means(
        "The mean angle between the two branches of a bifurcation. A crossing is none.",
        "degrees",
        needs=("disc",),
        default=None,
    )
    bifurcations: int | None = means(
        "The count of bifurcations whose angle was taken.", "count", needs=("disc",), default=None
    )
    arcade_angle: Number | None = means(
        "The angle between the two main temporal vessels, seen from the disc. Needs the fovea.",
        "degrees",
        needs=("disc", "fovea"),
        default=None,
    )
    regions: Regions | None = means("The measures by region. Null without a disc.", needs=("disc",), default=None)
    experimental: list[str] = means("Measures whose ICC between two photographs of one eye is below 0.8.")


def _concept(meaning: str, code: str = "", **more: Any) -> Concept:
    return Concept(("vessel",), meaning, code, **more)


# These are measured for all vessels, and again for each kind. Here their paths start at a `Tree`.
_TREE = (
    Measure(
        "density",
        "density",
        "Density",
        _concept("Vessel density", "density"),
        method="Vessel density is the vessels' share of the visible retina.",
        shown="percent",
        table_row="Density",
    ),
    Measure(
        "tortuosity",
        "tortuosity",
        "Tortuosity",
        _concept("Tortuosity, arc over chord", "tortuosity"),  # SNOMED's tortuosity is a finding, not a quantity
        method="For the other vessel measures, the field was resampled to a standard scale, and the mask was thinned "
        "to centre lines and cut into segments at its branch points. Mean calibre is the segments' area over their "
        "length, and tortuosity their summed length over their summed chords.",
        shown="fine",
        table_row="Tortuosity",
    ),
    Measure(
        "length_density",
        "length_density",
        "Length density",
        _concept("Vessel length density", "length_density"),
        units=PER_LENGTHS,
        shown="ratio",
        table_row="Length per DD",
    ),
    Measure(
        "calibre",
        "mean_calibre",
        "Mean calibre",
        _concept("Mean vessel calibre", "mean_calibre"),
        units=LENGTHS,
        shown="length",
        table_row="Calibre",
    ),
    Measure(
        "curvature",
        "curvature",
        "Curvature",
        _concept("Mean absolute curvature", "curvature"),
        units=PER_LENGTHS,
        method="Curvature and inflections were measured along vessels traced through their junctions.",
        shown="ratio",
        table_row="Radians per DD",
    ),
    Measure(
        "tortuosity_density",
        "tortuosity_density",
        "Tortuosity density",
        _concept("Tortuosity density", "tort_density"),
        units=PER_LENGTHS,
        method="Tortuosity density was computed along the same vessels (Grisan et al. 2008).",
        shown="fine",
        table_row="Tortuosity density",
    ),
)
_FRACTAL_DIMENSION = Measure(
    "fractal_dimension",
    "fractal_dimension",
    "Fractal dimension",
    _concept("Fractal Dimension", "126050", scheme="DCM", is_ratio=False),
    method="The fractal dimension is the box-counting dimension of the centre lines.",
    shown="fine",
    table_row="Fractal dimension",
)
_BRANCH_POINTS = Measure(
    "branch_points",
    "branch_points",
    "Branch points",
    _concept("Branch points", "branch_points"),
    method="A branch point is a place where three or more segments meet.",
    shown="count",
    table_row="Branch points",
)
_BIFURCATION_ANGLE = Measure(
    "bifurcation_angle",
    "bifurcation_angle",
    "Bifurcation angle",
    _concept("Mean bifurcation angle", "bifurc_angle"),
    method="The bifurcation angle is the weighted mean angle between the two branches of a bifurcation.",
    shown="degrees",
    table_row="Bifurcation angle",
)
_BIFURCATIONS = Measure(
    "bifurcations",
    "bifurcations",
    "Bifurcations",
    _concept("Bifurcations whose angle was taken", "bifurcations"),
    is_measure=False,
)
_BRANCHING = (_FRACTAL_DIMENSION, _BRANCH_POINTS, _BIFURCATION_ANGLE, _BIFURCATIONS)


def _of_all_vessels(measure: Measure) -> Measure:
    """The whole density is a field of the reply itself, because it is given without the other measures too."""
    path = "vessel_density" if measure.path == "density" else f"measurements.vessels.{measure.path}"
    return replace(measure, column=f"vessel_{measure.column}", path=path, experimental_as=measure.path)


def _of_kind(measure: Measure, kind: Literal["artery", "vein"]) -> Measure:
    field = {"artery": "arteries", "vein": "veins"}[kind]
    return replace(
        measure,
        column=f"{kind}_{measure.column}",
        path=f"measurements.{field}.{measure.path}",
        label=f"{measure.label}, {field}",
        dicom=replace(measure.dicom, groups=(kind,)) if measure.dicom else None,
        method="",
    )


def _in_measurements(measure: Measure) -> Measure:
    """For a measure whose path starts at `VesselMeasures`."""
    name = measure.path if measure.is_measure else ""
    return replace(measure, path=f"measurements.{measure.path}", experimental_as=name)


def _equivalents(suffix: str, label: str, where: str, method: str) -> list[Measure]:
    """CRAE, CRVE and their ratio in one ring. `label` ends their labels, and `where` their meanings in DICOM."""
    measures = []
    kinds: dict[str, Literal["artery", "vein"]] = {"crae": "artery", "crve": "vein"}
    for abbreviation, kind in kinds.items():
        name = abbreviation + suffix
        path = f"measurements.{name}"
        title = abbreviation.upper() + label
        equivalent = Concept((kind,), f"Central retinal {kind} equivalent{where}")
        count = Concept((kind,), f"Vessels found for the {kind} equivalent{where}", f"{name[:9]}_count")
        measures += [
            Measure(name, f"{path}.value", title, equivalent, units=LENGTHS, shown="length", experimental_as=name),
            Measure(f"{name}_count", f"{path}.count", f"Vessels found for {title}", count, is_measure=False),
            Measure(f"{name}_widths_px", f"{path}.widths_px", f"Widths used for {title}"),
        ]
    measures[0] = replace(measures[0], method=method)
    name = f"avr{suffix}"
    ratio = Measure(name, name, f"Artery-to-vein ratio{label}", _concept(f"Artery-to-vein ratio{where}"), shown="ratio")
    return [*measures, _in_measurements(ratio)]


_LARGE_REGIONS = {
    "ring_near": "in the near ring",
    "ring_wide": "in the wide ring",
    "superior": "in the upper half",
    "inferior": "in the lower half",
}


def _region_measures(name: str) -> list[Measure]:
    """A row has a few of a region's measures. A subfield of the grid holds too few vessels for more than one."""
    path = f"measurements.regions.{name}"
    code = name.removeprefix("etdrs_")[:11]
    words = name.replace("_", " ").replace("etdrs", "ETDRS")
    where = _LARGE_REGIONS.get(name, f"in the {words} subfield")
    density = Measure(
        f"{name}_density",
        f"{path}.density",
        f"Density {where}",
        _concept(f"Vessel density, {words}", f"dens_{code}"),
        experimental_as=f"regions.{name}",
    )
    if name not in _LARGE_REGIONS:
        return [density]
    tortuosity = _concept(f"Tortuosity, {words}", f"tort_{code}")
    calibre = _concept(f"Mean vessel calibre, {words}", f"cal_{code}")
    method = (
        "Regional measures are for rings around the disc, the two halves of the field, and the ETDRS grid on the fovea."
    )
    return [
        replace(density, shown="percent", method=method if name == "superior" else ""),
        Measure(f"{name}_tortuosity", f"{path}.tortuosity", f"Tortuosity {where}", tortuosity),
        Measure(f"{name}_calibre", f"{path}.mean_calibre", f"Mean calibre {where}", calibre, units=("disc_diameters",)),
    ]


# The paths start at the vessel reply.
VESSEL_MEASURES = (
    *map(_of_all_vessels, _TREE),
    *(_of_kind(measure, "artery") for measure in (*_TREE, *_BRANCHING)),
    *(_of_kind(measure, "vein") for measure in (*_TREE, *_BRANCHING)),
    *_equivalents(
        suffix="",
        label="",
        where="",
        method="The central retinal artery and vein equivalents (CRAE and CRVE) combine the widths of up to six of the "
        "largest arteries and veins, 0.5 to 1 disc diameter from the disc's edge, by the revised formulas (Knudtson et "
        "al. 2003). The artery-to-vein ratio is CRAE over CRVE. All three were withheld where under 70% of that ring "
        "was in view.",
    ),
    _in_measurements(_FRACTAL_DIMENSION),
    _in_measurements(_BRANCH_POINTS),
    Measure(
        "disc_diameter_px",
        "measurements.disc_diameter_px",
        "Disc diameter",
        _concept("Disc diameter used for the vessel measures", "disc_diameter"),
    ),
    *_equivalents(
        suffix="_wide",
        label=", wide ring",
        where=" in the wide ring",
        method="CRAE, CRVE and their ratio were also computed 0.5 to 2 disc diameters from the edge.",
    ),
    *_equivalents(
        suffix="_temporal",
        label=", temporal",
        where=", temporal half",
        method="Their temporal forms combine the two largest arteries, or veins, in the half of the nearer ring that "
        "faces the fovea.",
    ),
    Measure(
        "sparsity",
        "measurements.sparsity",
        "Sparsity",
        _concept("Mean distance to the nearest vessel"),
        units=LENGTHS,
        method="Sparsity is the mean distance from the retina to the nearest vessel, away from the disc, the fovea "
        "and the field's edge.",
        shown="length",
        experimental_as="sparsity",
    ),
    Measure(
        "ring_in_view",
        "measurements.crae.in_view",
        "Share of the ring in view",
        _concept("Share of the ring in view"),
        is_measure=False,
    ),
    _of_all_vessels(
        Measure(
            "inflections",
            "inflections",
            "Inflections",
            _concept("Inflections over length", "inflections"),
            units=PER_LENGTHS,
        )
    ),
    _in_measurements(_BIFURCATION_ANGLE),
    _in_measurements(_BIFURCATIONS),
    Measure(
        "arcade_angle",
        "measurements.arcade_angle",
        "Arcade angle",
        _concept("Temporal arcade angle"),
        method="The arcade angle lies between the main temporal vessels, as seen from the disc's centre.",
        shown="degrees",
        experimental_as="arcade_angle",
    ),
    *(measure for name in REGIONS for measure in _region_measures(name)),
    Measure(
        "etdrs_scale_assumed",
        "measurements.regions.scale_assumed",
        "The ETDRS grid's scale is assumed",
        _concept("ETDRS grid takes disc to fovea as 4.7 mm", "scale_assumed"),
    ),
    Measure(
        "vessels_withheld",
        "withheld",
        "Withheld for",
        Concept(("vessel", "artery", "vein"), "Numbers withheld or doubtful for", "doubtful_for"),
    ),
    Measure("ruler_model", "disc_model", "Checkpoint that outlined the disc"),
)
