"""The vessel measurements. All are taken with the field drawn at one size, so that the camera's doesn't matter."""

from collections.abc import Sequence

import numpy as np

from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import Notice
from retinaseg.measures import knudtson
from retinaseg.measures.skeleton import Segment, trace
from retinaseg.measures.units import Units
from retinaseg.records import Equivalent, Tree, VesselMeasures
from retinaseg.warnings import NO_DISC

SIZE = 1024
BOXES = (4, 8, 16, 32, 64, 128)
SHORTEST_ARC = 20  # pixels: the bend of a shorter segment is mostly noise
FAINT = 0.05  # the probability down to which a centre line is followed; chosen on the training photographs
EXPERIMENTAL = (
    "density",
    "length_density",
    "mean_calibre",
    "tortuosity",
    "fractal_dimension",
    "branch_points",
    "crae",
    "crve",
    "avr",
)


def tortuosity(segments: Sequence[Segment]) -> float | None:
    """A segment that closes on itself has no chord to speak of, and is left out."""
    used = [segment for segment in segments if SHORTEST_ARC <= segment.arc < 3 * segment.chord]
    return float(np.average([s.arc / s.chord for s in used], weights=[s.arc for s in used])) if used else None


def mean_calibre(segments: Sequence[Segment]) -> float | None:
    length = sum(segment.steps[segment.clear].sum() for segment in segments)
    return float(sum(segment.areas[segment.clear].sum() for segment in segments) / length) if length else None


def _fewest_boxes(y: np.ndarray, x: np.ndarray, box: int) -> int:
    """Over 16 placings of the grid: a single one counts a line twice where it runs along a seam."""
    shifts, stride = range(0, box, box // 4), x.max() // box + 2
    rows, columns = ([(axis + shift) // box for shift in shifts] for axis in (y, x))
    return int(min(np.count_nonzero(np.bincount(row * stride + column)) for row in rows for column in columns))


def fractal_dimension(line: np.ndarray) -> float | None:
    if not line.any():
        return None
    y, x = np.nonzero(line)
    counts = [_fewest_boxes(y - y.min(), x - x.min(), box) for box in BOXES]
    return float(-np.polyfit(np.log(BOXES), np.log(counts), 1)[0])


def _tree(mask: np.ndarray, whole: Sequence[Segment], sure: Sequence[Segment], field_area: float, units: Units) -> Tree:
    calibre = mean_calibre(whole)
    return Tree(
        density=np.count_nonzero(mask) / field_area,
        length_density=units.per_length(sum(segment.arc for segment in whole) / field_area),
        mean_calibre=None if calibre is None else units.length(calibre),
        tortuosity=tortuosity(sure),
    )


def _by_kind(segments: Sequence[Segment], artery: np.ndarray) -> tuple[list[Segment], list[Segment]]:
    red: list[Segment] = []
    blue: list[Segment] = []
    for segment in segments:
        x, y = segment.pixels.T
        (red if artery[y, x].mean() > 0.5 else blue).append(segment)
    return red, blue


def _equivalent(segments: Sequence[Segment], disc: Circle, factor: float, units: Units) -> Equivalent:
    widths = knudtson.ring_widths(segments, disc)
    used = widths[: knudtson.VESSELS]
    value = units.length(knudtson.equivalent(used, factor)) if len(used) == knudtson.VESSELS else None
    return Equivalent(value=value, count=len(widths), widths_px=[width * units.scale for width in used])


def measure_vessels(
    vessel: np.ndarray,
    artery: np.ndarray | None,
    field_area: float,
    disc: Circle | None,
    scale: float = 1,
    pixel_size_um: float | None = None,
    faint: np.ndarray | None = None,
) -> VesselMeasures:
    """The masks, the area and the disc share one frame, each of whose pixels is `scale` of the photograph's.

    Lengths take in the `faint` pixels. Bends and trunk widths don't: there a line wanders, and two trunks merge.
    """
    units, sure = Units(scale, disc.diameter * scale if disc else None, pixel_size_um), trace(vessel)
    whole = sure if faint is None else trace(vessel, faint)
    arteries = veins = crae = crve = None
    if artery is not None:
        (red, blue), (all_red, all_blue) = _by_kind(sure.segments, artery), _by_kind(whole.segments, artery)
        arteries = _tree(vessel & artery, all_red, red, field_area, units)
        veins = _tree(vessel & ~artery, all_blue, blue, field_area, units)
        if disc:
            crae, crve = _equivalent(red, disc, knudtson.ARTERY, units), _equivalent(blue, disc, knudtson.VEIN, units)
    return VesselMeasures(
        vessels=_tree(vessel, whole.segments, sure.segments, field_area, units),
        arteries=arteries,
        veins=veins,
        fractal_dimension=fractal_dimension(whole.line),
        branch_points=whole.branch_points,
        crae=crae,
        crve=crve,
        avr=crae.value.px / crve.value.px if crae and crve and crae.value and crve.value else None,
        disc_diameter_px=units.disc_diameter,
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


def gaps(measures: VesselMeasures) -> list[Notice]:
    """Why each null is null."""
    notices = []
    if measures.disc_diameter_px is None:
        notices.append(NO_DISC)
    trees = [tree for tree in (measures.vessels, measures.arteries, measures.veins) if tree]
    if any(tree.mean_calibre is None or tree.tortuosity is None for tree in trees):
        notices.append(Notice("too_few_vessels", "Too few vessels were found for some of the measurements."))
    for name, kind, found in (("CRAE", "arteries", measures.crae), ("CRVE", "veins", measures.crve)):
        if found and found.value is None:
            message = f"{name} and AVR need six {kind} in the ring around the disc. Found: {found.count}."
            notices.append(Notice(f"too_few_{kind}", message))
    return notices
