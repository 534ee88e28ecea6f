"""The vessel measurements. All are taken with the field drawn at one size, so that the camera's doesn't matter."""

from collections.abc import Sequence

import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.geometry import Circle
from retinaseg.measures import knudtson
from retinaseg.measures.angles import arcade_angle, bifurcation_angle
from retinaseg.measures.bends import find_bends
from retinaseg.measures.courses import follow
from retinaseg.measures.junctions import find_junctions
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.lines import Lines
from retinaseg.measures.regions import Chart, pixels_of
from retinaseg.measures.skeleton import Segment, trace
from retinaseg.measures.trees import Tracing, arc_over_chord, area_over_length
from retinaseg.measures.units import Units
from retinaseg.result.columns import experimental_measures
from retinaseg.result.records import Equivalent, Tree, VesselMeasures
from retinaseg.result.warnings import NO_DISC

SIZE = 1024
BOXES = (4, 8, 16, 32, 64, 128)
FAINT = 0.05  # the probability down to which a centre line is followed; chosen on the training photographs
EXPERIMENTAL = experimental_measures()
RING_CUT = ResultWarning("disc_at_edge", "Too little is in view around the disc for CRAE, CRVE and AVR.")


def tortuosity(segments: Sequence[Segment]) -> float | None:
    return arc_over_chord(Lines.of(segments))


def mean_calibre(segments: Sequence[Segment]) -> float | None:
    return area_over_length(Lines.of(segments))


def _fewest_boxes(y: np.ndarray, x: np.ndarray, box: int) -> int:
    """Over 16 placings of the grid: a single one counts a line twice where it runs along a seam."""
    shifts, stride = range(0, box, box // 4), x.max() // box + 2
    rows, columns = ([(axis + shift) // box for shift in shifts] for axis in (y, x))
    return int(min(np.count_nonzero(np.bincount(row * stride + column)) for row in rows for column in columns))


def fractal_dimension(line: np.ndarray) -> float | None:
    if not line.any():
        return None
    x, y = pixels_of(line).T
    counts = [_fewest_boxes(y - y.min(), x - x.min(), box) for box in BOXES]
    return float(-np.polyfit(np.log(BOXES), np.log(counts), 1)[0])


def _equivalent(circles: Sequence[knudtson.Widths], factor: float, in_view: float, units: Units) -> Equivalent:
    widths = knudtson.median_circle(circles, factor)
    used, value = widths[: knudtson.VESSELS], None
    if len(used) >= knudtson.FEWEST and in_view >= knudtson.LEAST_IN_VIEW:
        value = units.length(knudtson.equivalent(used, factor) / in_view**knudtson.UNSEEN)
    return Equivalent(
        value=value, count=len(widths), widths_px=[width * units.scale for width in used], in_view=in_view
    )


def measure_vessels(
    vessel: np.ndarray,
    artery: np.ndarray | None,
    field_area: float,
    disc: Circle | None,
    scale: float = 1,
    pixel_size_um: float | None = None,
    faint: np.ndarray | None = None,
    field: np.ndarray | None = None,
    fovea: Place | None = None,
    green: np.ndarray | None = None,
) -> VesselMeasures:
    """The masks, the area and the landmarks share one frame, each of whose pixels is `scale` of the photograph's.

    Lengths take in the `faint` pixels. Bends and trunk widths don't: there a line wanders, and two trunks merge.
    `field` is what is in view, by default all. The trunks' widths come from `green`, the picture's, if it is given.
    """
    units, skeleton = Units(scale, disc.diameter * scale if disc else None, pixel_size_um), trace(vessel)
    whole = sure = Lines.of(skeleton.segments, artery)
    if faint is not None:
        skeleton = trace(vessel, faint)
        whole = Lines.of(skeleton.segments, artery)
    junctions, axis = find_junctions(sure), Axis.between(disc, fovea)
    courses, field = follow(sure, junctions), np.ones_like(vessel) if field is None else field
    tracing = Tracing(whole, sure, courses, find_bends(courses), units)

    arteries = veins = crae = crve = regions = None
    if artery is not None:
        arteries = tracing.of_kind(vessel & artery, field_area, is_artery=True)
        veins = tracing.of_kind(vessel & ~artery, field_area, is_artery=False)
    if disc and artery is not None:
        red, blue = knudtson.circle_widths(sure, disc, vessel, artery, field, green)
        seen = knudtson.share_in_view(disc, field)
        crae, crve = _equivalent(red, knudtson.ARTERY, seen, units), _equivalent(blue, knudtson.VEIN, seen, units)
    if disc:
        regions = tracing.by_region(vessel, field, Chart(disc, axis, pixel_size_um and 1000 / pixel_size_um / scale))
    angle, bifurcations = bifurcation_angle(sure, junctions, disc)
    return VesselMeasures(
        vessels=tracing.of_kind(vessel, field_area),
        arteries=arteries,
        veins=veins,
        fractal_dimension=fractal_dimension(skeleton.line),
        branch_points=skeleton.branch_points,
        crae=crae,
        crve=crve,
        avr=crae.value.px / crve.value.px if crae and crve and crae.value and crve.value else None,
        disc_diameter_px=units.disc_diameter,
        bifurcation_angle=angle,
        bifurcations=bifurcations,
        arcade_angle=arcade_angle(sure, axis) if axis else None,
        regions=regions,
        experimental=list(EXPERIMENTAL),
    )


def with_densities(
    measures: VesselMeasures, vessel: np.ndarray, arteries: np.ndarray | None, field_area: float
) -> VesselMeasures:
    """The densities counted in the masks that the caller gets, and not in their resized copies."""
    whole, red = np.count_nonzero(vessel), 0 if arteries is None else np.count_nonzero(arteries)
    counts = {"vessels": whole, "arteries": red, "veins": whole - red}
    trees = {
        name: Tree(**dict(tree) | {"density": min(1.0, count / field_area)})
        for name, count in counts.items()
        if (tree := getattr(measures, name))
    }
    return measures.model_copy(update=trees)


def gaps(measures: VesselMeasures) -> list[ResultWarning]:
    """Why each null is null."""
    warnings = []
    if measures.disc_diameter_px is None:
        warnings.append(NO_DISC)
    trees = [tree for tree in (measures.vessels, measures.arteries, measures.veins) if tree]
    if any(tree.mean_calibre is None or tree.tortuosity is None for tree in trees):
        warnings.append(ResultWarning("too_few_vessels", "Too few vessels were found for some of the measurements."))
    for name, kind, found in (("CRAE", "arteries", measures.crae), ("CRVE", "veins", measures.crve)):
        if found and found.value is None:
            message = f"{name} and AVR need four {kind} in the ring around the disc, and most of it in view."
            warnings.append(ResultWarning(f"too_few_{kind}", f"{message} Found: {found.count}."))
    shares = (found.in_view for found in (measures.crae, measures.crve) if found)
    return warnings + [RING_CUT] * any(share is not None and share < knudtson.LEAST_IN_VIEW for share in shares)
