"""Pictures of the measures that are taken from the disc's centre: the fovea's place, the arcades, CRAE and CRVE."""

import numpy as np

from model_store.imaging.geometry import Square
from model_store.imaging.overlay import DISC, VESSEL
from retinaseg.measures.angles import ARCADE_REACH, arcade_directions
from retinaseg.measures.calibre.knudtson import EQUIVALENT_RINGS, REACH, disc_distances, find_crossings
from retinaseg.measures.explanations.canvas import GREY, KINDS, MARK, WHITE, Canvas, backdrop
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.retina import Retina
from retinaseg.measures.tracing.skeleton import trace


def draw_disc_fovea(retina: Retina, numbers: Numbers) -> tuple[Canvas, str] | None:
    maps = retina.maps
    place = retina.fovea
    if not place or (retina.pixels is None and retina.disc is None):
        return None
    picture = backdrop(retina.pixels, retina.disc)
    height, width = picture.shape[:2]
    canvas = Canvas(picture, maps.square if maps else Square.around(width / 2, height / 2, max(width, height)))
    disc = retina.ruler
    line = numbers.at("disc_fovea")
    caption = ""
    if disc and line:
        canvas.circle(disc.x, disc.y, disc.diameter / 2, canvas.key("disc", DISC))
        canvas.line([(disc.x, disc.y), (place[0], disc.y)], canvas.key("horizontal", GREY))
        canvas.line([(disc.x, disc.y), place], MARK, 3, is_edged=True)
        caption = (
            f"The fovea lies {numbers.length(line['distance']['px'])} from the disc's centre, and "
            f"{abs(line['angle']):.0f}° {'below' if line['angle'] >= 0 else 'above'} the horizontal."
        )
    canvas.dots([place], canvas.key("fovea", MARK), 7)
    return canvas, caption


def draw_arcades(canvas: Canvas, maps: VesselMaps) -> str:
    axis = maps.axis
    if not axis:
        return "The arcade angle needs the disc and the fovea."
    centre = np.array([axis.disc.x, axis.disc.y])
    temporal = np.subtract(axis.fovea, centre)
    up = np.array([temporal[1], -temporal[0]]) * np.copysign(1, temporal[0])
    canvas.tint(canvas.shown(maps.vessel), canvas.key("vessels", VESSEL), 0.5)
    for reach in ARCADE_REACH:
        canvas.circle(axis.disc.x, axis.disc.y, reach * axis.length, canvas.key("band used", GREY))
    canvas.line(np.array([centre, axis.fovea]), canvas.key("line to the fovea", WHITE))
    canvas.dots([axis.fovea], WHITE)
    for side, degrees in zip((1, -1), arcade_directions(trace(maps.vessel), axis) or (), strict=False):
        ray = np.cos(np.radians(degrees)) * temporal + side * np.sin(np.radians(degrees)) * up
        canvas.line([centre, centre + ray], canvas.key("arcade", MARK), 3, is_edged=True)
        canvas.label(f"{degrees:.0f}°", centre + 0.17 * (ray + temporal), MARK)
    return "Each ray is the median direction of the vessels in the band on its side, weighted by width to the power 4."


def draw_equivalents(picture: np.ndarray, maps: VesselMaps, name: str, numbers: Numbers) -> tuple[Canvas, str]:
    """`name` is that of CRAE, CRVE or AVR in any of their rings. The maps have a disc."""
    assert maps.disc is not None
    disc = maps.disc
    skeleton = trace(maps.vessel, maps.artery)
    suffix = next((ending for ending in ("_wide", "_temporal") if name.endswith(ending)), "")
    ring = f"ring{suffix or '_near'}"
    radii = EQUIVALENT_RINGS[ring].radii
    canvas = Canvas(picture, Square.around(disc.x, disc.y, 2 * (radii[1] + REACH) * disc.diameter))
    canvas.circle(disc.x, disc.y, disc.diameter / 2, GREY)
    for radius in radii:
        canvas.circle(disc.x, disc.y, radius * disc.diameter, canvas.key("ring", WHITE))
    distances = disc_distances(skeleton.points, disc)
    tangents = skeleton.layout.difference(skeleton.points, 3)
    sentences = ["Only the vessels on the side of the fovea count."] if EQUIVALENT_RINGS[ring].is_temporal else []
    for found, is_artery in zip(find_crossings(skeleton, maps, disc)[ring], (True, False), strict=True):
        equivalent, kind = ("crae", "arteries") if is_artery else ("crve", "veins")
        widths = numbers.at(f"measurements.{equivalent}{suffix}.widths_px")
        if widths is None or not name.startswith((equivalent, "avr")):
            continue
        colour = canvas.key(f"{kind} used", KINDS[is_artery])
        canvas.circle(disc.x, disc.y, found.radius * disc.diameter, colour, 1)
        for rank, (segment, width) in enumerate(zip(found.segments, found.widths, strict=True)):
            rows = np.flatnonzero(skeleton.layout.owner == segment)
            offsets = np.abs(distances[rows] - min(found.radius, distances[rows].max()))
            crossing = rows[offsets.argmin()]
            measured_part = skeleton.points[rows[offsets <= max(REACH, offsets.min())]] + 0.5
            if rank >= len(widths):
                canvas.line(measured_part, canvas.key("narrower, not used", GREY))
                continue
            place = skeleton.points[crossing] + 0.5
            dx, dy = tangents[crossing]
            normal = np.array([dy, -dx]) / max(np.hypot(dx, dy), 1e-9)
            canvas.line(measured_part, colour)
            canvas.line([place - normal * width / 2, place + normal * width / 2], colour, 4, is_edged=True)
            canvas.label(numbers.bare_length(widths[rank]), place + normal * (width / 2 + 30 / canvas.zoom), colour)
        value = numbers.at(f"measurements.{equivalent}{suffix}.value.px")
        if value is not None:
            sentences.append(f"Knudtson's formula joins the {len(widths)} widest {kind} to {numbers.length(value)}.")
    sentences.append(
        f"The widths are in {numbers.length_unit}. Of eleven circles in the ring, the thin one gave the median result."
    )
    return canvas, " ".join(sentences)
