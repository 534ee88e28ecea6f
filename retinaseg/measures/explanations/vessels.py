"""Pictures of the vessel measures, for all vessels, for one kind, or for one region."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from model_store.imaging.geometry import Square
from model_store.imaging.overlay import DISC, VESSEL, Colour
from retinaseg.catalogue.vessels import REGIONS
from retinaseg.measures.angles import find_bifurcations
from retinaseg.measures.coverage import BOXES, box_counts, vessel_distances
from retinaseg.measures.explanations.canvas import GREY, KINDS, MARK, SIDE, WHITE, Canvas, backdrop
from retinaseg.measures.explanations.landmarks import draw_arcades, draw_equivalents
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.maps import SIZE, VesselMaps
from retinaseg.measures.regions import RegionGrid
from retinaseg.measures.tortuosity import counts_for_tortuosity
from retinaseg.measures.tracing.courses import Courses
from retinaseg.measures.tracing.skeleton import Skeleton
from retinaseg.measures.trees import Part, Tracing, part_of_kind, parts_by_region

COLOUR_MAP = cv2.applyColorMap(np.linspace([70], [255], 256).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[:, 0, ::-1]
KIND_OF_FIELD = {"vessels": None, "arteries": True, "veins": False}
SHOWN_BOX = 32  # pixels: the one size of box that the fractal dimension's picture shows
ARM = 22  # the canvas's pixels: the drawn length of a bifurcation's branch
WIDEST = 12  # the maps' pixels: the calibre at the top of the colour scale
FARTHEST = 40  # the canvas's pixels: the distance to a vessel at the top of the colour scale
HALVES = {"superior", "inferior"}


@dataclass(frozen=True, eq=False)
class Subject:
    """The vessels that a picture is about."""

    tracing: Tracing
    part: Part
    is_artery: bool | None
    retina: np.ndarray  # the visible part of the retina, or of the region, at the canvas's size
    numbers: Numbers


def draw_vessels(path: str, maps: VesselMaps | None, numbers: Numbers) -> tuple[Canvas, str] | None:
    """Returns the picture and its caption, or None if no vessels were measured."""
    if maps is None:
        return None
    keys = ["vessels", "density"] if path == "vessel_density" else path.split(".")[1:] or ["vessels"]
    picture = backdrop(maps.picture, maps.field, maps.vessel)
    canvas = Canvas(picture, _view(keys, maps))
    needed = path if path == "vessel_density" else f"measurements.{keys[0].replace('avr', 'crae')}"
    if numbers.at(needed) is None:
        return canvas, ""
    if keys[0].startswith(("crae", "crve", "avr")):
        return draw_equivalents(picture, maps, keys[0], numbers)
    if keys[0] == "arcade_angle":
        return canvas, draw_arcades(canvas, maps)
    if keys[0] == "disc_diameter_px" and maps.disc:
        canvas.circle(maps.disc.x, maps.disc.y, maps.disc.diameter / 2, canvas.key("disc", DISC), 3)
        return canvas, "This circle's diameter is the unit of the vessel measures that are in disc diameters."

    tracing = Tracing.of(maps)
    retina = canvas.shown(maps.field)
    is_artery = KIND_OF_FIELD.get(keys[0])
    part = part_of_kind(tracing, is_artery)
    grid = RegionGrid.of(maps) if keys[0] == "regions" else None
    if grid:
        rows, columns = np.indices((SIDE, SIDE)).reshape(2, -1) + 0.5
        members = grid.members(canvas.in_picture(np.column_stack([columns, rows])) - 0.5)
        regions = {name: member.reshape(SIDE, SIDE) & retina for name, member in members.items()}
        if len(keys) == 1 or keys[1] not in REGIONS:
            return canvas, _all_regions(canvas, Subject(tracing, part, None, retina, numbers), regions)
        retina = regions.get(keys[1], np.zeros_like(retina))
        parts = parts_by_region(tracing)
        canvas.outline(retina, canvas.key("region", WHITE))
        if keys[1] not in parts:
            return canvas, "A region is measured only if 80% of it is in view. All but the rings need the fovea."
        part = parts[keys[1]]
        keys = keys[2:] or ["density"]
    elif keys[0] in KIND_OF_FIELD:
        keys = keys[1:] or ["density"]
    return canvas, PICTURES[keys[0]](canvas, Subject(tracing, part, is_artery, retina, numbers))


def _view(keys: list[str], maps: VesselMaps) -> Square:
    """A wide field is cut to an ordinary field's size for a measure that is made around the disc and the fovea."""
    is_central = keys[0] in ("arcade_angle", "regions") and HALVES.isdisjoint(keys)
    if not (is_central and maps.disc and len(maps.vessel) > SIZE):
        return Square(0, 0, len(maps.vessel))
    disc = maps.disc.x, maps.disc.y
    x, y = np.average([disc, maps.fovea or disc], 0, (2, 1))  # the middle of the rings and the ETDRS grid together
    return Square.around(x, y, SIZE)


def _kinds(canvas: Canvas, subject: Subject) -> Iterator[tuple[bool | None, Colour]]:
    """Each kind of vessel that the subject has, with its colour."""
    if subject.tracing.maps.artery is None:
        yield None, canvas.key("vessels", VESSEL)
        return
    for is_artery, name in ((True, "arteries"), (False, "veins")):
        if subject.is_artery in (None, is_artery):
            yield is_artery, canvas.key(name, KINDS[is_artery])


def _runs(lines: Skeleton | Courses, chosen: np.ndarray) -> list[np.ndarray]:
    """The rows of the chosen points, split wherever a line ends or leaves the choice."""
    rows = np.flatnonzero(chosen)
    breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(lines.layout.owner[rows]) > 0)) + 1
    return np.split(rows, breaks) if len(rows) else []


def _shades(
    canvas: Canvas, values: np.ndarray, low: float, high: float, in_words: Callable[[float], str]
) -> np.ndarray:
    """A colour for each value. The scale goes into the legend, in the words that `in_words` gives for a value."""
    for share, ending in ((0, ""), (0.5, ""), (1, " or more")):
        canvas.key(in_words(low + share * (high - low)) + ending, tuple(COLOUR_MAP[int(255 * share)].tolist()))
    return COLOUR_MAP[np.interp(values, (low, high), (0, 255)).astype(int)]


def _per_length(maps: VesselMaps) -> Callable[[float], str]:
    """Puts a value per pixel of the maps in words: per disc diameter if there is a disc, and otherwise per pixel."""
    disc = maps.disc
    if disc:
        return lambda value: f"{value * disc.diameter:.2g} per DD"
    return lambda value: f"{value / maps.scale:.2g} per px"


def _shaded_lines(canvas: Canvas, lines: Skeleton | Courses, chosen: np.ndarray, shades: np.ndarray) -> None:
    for rows in _runs(lines, chosen):
        for start in range(0, len(rows) - 1, 3):
            piece = rows[start : start + 4]
            canvas.line(lines.points[piece] + 0.5, tuple(shades[piece[len(piece) // 2]].tolist()), 3)


def _centre_lines(canvas: Canvas, subject: Subject, lines: Skeleton | Courses, chosen: np.ndarray) -> None:
    for is_artery, colour in _kinds(canvas, subject):
        for rows in _runs(lines, chosen & (lines.is_artery[lines.layout.owner] == bool(is_artery))):
            canvas.line(lines.points[rows] + 0.5, colour, 1)


def _density(canvas: Canvas, subject: Subject) -> str:
    maps = subject.tracing.maps
    for is_artery, colour in _kinds(canvas, subject):
        mask = maps.vessel if is_artery is None else maps.vessel & (maps.artery == is_artery)
        canvas.tint(canvas.shown(mask) & subject.retina, colour)
    canvas.outline(subject.retina, WHITE)
    return "Density is the coloured area over the area inside the white outline."


def _all_regions(canvas: Canvas, subject: Subject, regions: dict[str, np.ndarray]) -> str:
    canvas.tint(canvas.shown(subject.tracing.maps.vessel), canvas.key("vessels", VESSEL), 0.5)
    for name, shown in regions.items():
        family = "rings" if name.startswith("ring") else "ETDRS grid" if name.startswith("etdrs") else "halves"
        colour = canvas.key(family, {"rings": KINDS[True], "ETDRS grid": WHITE, "halves": MARK}[family])
        canvas.outline(shown, colour)
        density = subject.numbers.at(f"measurements.regions.{name}.density")
        if density is not None:
            # The label goes to the point that lies deepest in the region, and outside the smaller regions.
            smaller = [mask for mask in regions.values() if mask.sum() < 0.7 * shown.sum()]
            own = shown if family == "ETDRS grid" else shown & ~np.any(smaller, 0)
            depth = cv2.distanceTransform(np.pad(own if own.any() else shown, 1).view(np.uint8), cv2.DIST_L2, 3)
            canvas.label(f"{density:.1%}", canvas.in_picture(cv2.minMaxLoc(depth)[3]), colour)
    return "Each number is a region's vessel density. A region has none where under 80% of it is in view."


def _length_density(canvas: Canvas, subject: Subject) -> str:
    _centre_lines(canvas, subject, subject.tracing.extended, subject.part.extended)
    canvas.outline(subject.retina, WHITE)
    return "Length density is the length of these centre lines over the area inside the white outline."


def _mean_calibre(canvas: Canvas, subject: Subject) -> str:
    lines = subject.tracing.extended
    scale = subject.tracing.maps.scale
    shades = _shades(canvas, lines.widths[lines.layout.owner] * scale, 0, WIDEST * scale, subject.numbers.length)
    _shaded_lines(canvas, lines, subject.part.extended & lines.is_clear, shades)
    return "Each segment is coloured by its width in the mask. The mean is weighted by length, and skips the junctions."


def _tortuosity(canvas: Canvas, subject: Subject) -> str:
    lines = subject.tracing.skeleton
    chosen = subject.part.skeleton
    is_used = counts_for_tortuosity(lines)[lines.layout.owner]
    ratios = lines.arcs / lines.chords.clip(min=1)
    for rows in _runs(lines, chosen & is_used):
        canvas.line(lines.points[lines.layout.ends[lines.layout.owner[rows[0]]]] + 0.5, WHITE, 1)
    shades = _shades(canvas, ratios[lines.layout.owner], 1, 1.2, "{:g}".format)
    _shaded_lines(canvas, lines, chosen & is_used, shades)
    canvas.key("chord", WHITE)
    for rows in _runs(lines, chosen & ~is_used):
        canvas.line(lines.points[rows] + 0.5, canvas.key("left out", GREY), 1)
    return "Each segment is coloured by its arc over its chord. Tortuosity is the summed arcs over the summed chords."


def _curvature(canvas: Canvas, subject: Subject) -> str:
    bends = subject.tracing.bends
    shades = _shades(canvas, bends.turns / bends.lengths.clip(min=0.5), 0, 0.04, _per_length(subject.tracing.maps))
    _shaded_lines(canvas, subject.tracing.courses, subject.part.courses, shades)
    return "Whole vessels are coloured by their curvature, in radians. The mean is weighted by length and width."


def _inflections(canvas: Canvas, subject: Subject) -> str:
    courses = subject.tracing.courses
    chosen = subject.part.courses
    _centre_lines(canvas, subject, courses, chosen)
    canvas.dots(courses.points[subject.tracing.bends.inflections & chosen] + 0.5, canvas.key("inflection", MARK), 3)
    return "At each dot, a bend of 15 degrees or more follows a bend to the other side. Wide vessels count for more."


def _tortuosity_density(canvas: Canvas, subject: Subject) -> str:
    courses = subject.tracing.courses
    bends = subject.tracing.bends
    shades = _shades(canvas, bends.densities, 0, 0.002, _per_length(subject.tracing.maps))
    _shaded_lines(canvas, courses, subject.part.courses, shades)
    cuts = bends.turn_starts & subject.part.courses & (courses.layout.position > 0)
    canvas.dots(courses.points[cuts] + 0.5, canvas.key("between two turns", WHITE), 2)
    return (
        "Whole vessels are cut into turns, and coloured by their own density. The mean is weighted by length and width."
    )


def _fractal_dimension(canvas: Canvas, subject: Subject) -> str:
    pixels = subject.tracing.centre_pixels(subject.is_artery)
    if not len(pixels):
        return ""
    for corner in np.unique(pixels // SHOWN_BOX, axis=0):
        box = (corner + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])) * SHOWN_BOX
        canvas.line(box, canvas.key(f"boxes of {SHOWN_BOX} pixels that hold a centre line", GREY), 1)
    _centre_lines(canvas, subject, subject.tracing.extended, subject.part.extended)
    counts = ", ".join(f"{count} of side {box}" for box, count in zip(BOXES, box_counts(pixels), strict=True))
    return f"The fewest boxes that cover the lines: {counts}. The dimension is the slope of log count on log size."


def _branch_points(canvas: Canvas, subject: Subject) -> str:
    _centre_lines(canvas, subject, subject.tracing.extended, subject.part.extended)
    canvas.dots(subject.tracing.branch_points(subject.is_artery) + 0.5, canvas.key("branch point", MARK), 3)
    crossings = " A crossing counts too, usually twice." if subject.is_artery is None else ""
    return f"At each dot, three or more of these segments meet.{crossings}"


def _bifurcations(canvas: Canvas, subject: Subject) -> str:
    tracing = subject.tracing
    _centre_lines(canvas, subject, tracing.skeleton, subject.part.skeleton)
    if tracing.maps.disc is None:
        return "The angles need the disc, which tells each bifurcation's trunk from its branches."
    found = find_bifurcations(tracing.skeleton, tracing.junctions, tracing.maps.disc)
    for k in np.flatnonzero((found.is_artery == subject.is_artery) | (subject.is_artery is None)):
        place = found.places[k] + 0.5
        one, other = found.branches[k] * ARM / canvas.zoom
        canvas.line([place + one, place, place + other], canvas.key("the two branches", MARK), 2, is_edged=True)
        canvas.label(f"{found.angles[k]:.0f}", place + 0.9 * (one + other))
    return "Each angle is in degrees. The mean is weighted by the thinner branch's width. Crossings are left out."


def _sparsity(canvas: Canvas, subject: Subject) -> str:
    maps = subject.tracing.maps
    distances, retina = vessel_distances(maps)
    shown = canvas.shown(retina & ~maps.vessel)
    values = canvas.view.cut(distances, SIDE, cv2.INTER_LINEAR)[shown] * maps.scale
    canvas.tint(shown, _shades(canvas, values, 0, FARTHEST * maps.scale / canvas.zoom, subject.numbers.length))
    return "The retina is coloured by its distance to the nearest vessel. Sparsity is the mean of the coloured part."


PICTURES: dict[str, Callable[[Canvas, Subject], str]] = {
    "density": _density,
    "length_density": _length_density,
    "mean_calibre": _mean_calibre,
    "tortuosity": _tortuosity,
    "curvature": _curvature,
    "inflections": _inflections,
    "tortuosity_density": _tortuosity_density,
    "fractal_dimension": _fractal_dimension,
    "branch_points": _branch_points,
    "bifurcation_angle": _bifurcations,
    "bifurcations": _bifurcations,
    "sparsity": _sparsity,
}
