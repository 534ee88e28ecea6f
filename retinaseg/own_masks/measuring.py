"""The measurements of masks that something else drew."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.cdr import extent, ratios
from model_store.imaging.geometry import Circle, Square, main_blob
from model_store.imaging.photograph import Eye
from retinaseg import __version__
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.records import NO_CDR, Point, Provenance, Size, VesselMeasures
from retinaseg.catalogue.warnings import warning
from retinaseg.errors import InvalidParameter, MissingFile
from retinaseg.files.artery_vein import read_artery_vein
from retinaseg.files.inputs import Picture, file_or_array, sha256
from retinaseg.files.masks import read_mask
from retinaseg.measures.disc_shape import measure_disc_shape, measure_region
from retinaseg.measures.explanations.evidence import Evidence
from retinaseg.measures.landmarks import Axis, Place, measure_disc_fovea, place_in
from retinaseg.measures.maps import SIZE, VesselMaps
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import gaps, measure_vessels, with_densities
from retinaseg.result.measured import Measured
from retinaseg.result.measuring import pixel_size_warnings

MASKS = ("vessel", "artery", "vein", "artery_vein", "disc", "cup", "field")
MOST_EDGES = 0.25  # borders between a vessel pixel and the background, per pixel of the square that is measured
MOST_PIXELS = 4096**2  # in larger masks, the nearest artery or vein is found at a reduced size


def measure(
    *,
    vessel: Picture | None = None,
    artery: Picture | None = None,
    vein: Picture | None = None,
    artery_vein: Picture | None = None,
    disc: Picture | None = None,
    cup: Picture | None = None,
    field: Picture | None = None,
    eye: Eye | None = None,
    pixel_size_um: float | None = None,
    axial_length_mm: float | None = None,
    fovea: tuple[float, float] | None = None,
) -> Measured:
    """Any of the masks, all of one size: arrays, paths, bytes or Pillow images. `field` is the visible retina.

    `artery_vein` is one picture of both kinds in different colours, in place of `artery` and `vein`.
    `fovea` is its centre (x, y), in pixels from the masks' left and top edges.
    """
    options = MeasureOptions.checked(eye=eye, pixel_size_um=pixel_size_um, axial_length_mm=axial_length_mm)
    offered = zip(MASKS, (vessel, artery, vein, artery_vein, disc, cup, field), strict=True)
    given = {name: file_or_array(mask, f"{name} mask") for name, mask in offered if mask is not None}
    masks, assumed = _read(given)
    height, width = next(iter(masks.values())).shape
    centre = None if fovea is None else _within(fovea, width, height)

    outline = _solid(masks["disc"]) if "disc" in masks else None
    circle = None if outline is None else Circle.of(outline)
    if circle and centre and not Axis.between(circle, centre):
        raise InvalidParameter("The fovea ({:g}, {:g}) lies on the disc. Correct it, or leave it out.".format(*centre))
    warnings = pixel_size_warnings(options.pixel_size_um, circle.diameter) if circle else []
    pixel_size = None if warnings else options.on_retina(options.pixel_size_um)
    warnings += [warning("axial_length_unused")] * bool(options.axial_length_mm and not options.pixel_size_um)
    fields: dict[str, Any] = {"cdr": NO_CDR} | dict.fromkeys(
        ("disc", "cup", "rim", "disc_shape", "vessel_density", "measurements")
    )
    clipped_cup, maps = _solid(masks["cup"] & outline) if "cup" in masks else None, None
    if outline is not None:
        found, more = _disc_and_cup(outline, clipped_cup, masks.get("cup"), options.eye, pixel_size)
        fields, warnings = fields | found | {"disc_shape": measure_disc_shape(outline, centre)}, warnings + more
    if masks.keys() & {"vessel", "artery", "vein"}:
        maps, measures = _vessels(masks, circle, centre, pixel_size)
        if len(kinds := masks.keys() & {"vessel", "artery", "vein"}) == 1 and "vessel" not in kinds:
            other, equivalent = ("veins", "crve") if "artery" in kinds else ("arteries", "crae")
            lacking = other, equivalent, f"{equivalent}_wide", "avr", "avr_wide"
            measures, warnings = (
                measures.model_copy(update=dict.fromkeys(lacking)),
                [*warnings, warning("one_kind_only")],
            )
        fields |= {"measurements": measures, "vessel_density": measures.vessels.density}
        warnings += gaps(measures) + assumed + [warning("field_assumed")] * ("field" not in masks)
    made = {"version": __version__, "input_sha256": sha256(*given.values()), "weights_sha256": {}}
    return Measured(
        **fields,
        **options.model_dump(),
        fovea=Point(x=centre[0], y=centre[1]) if centre else None,
        disc_fovea=measure_disc_fovea(circle, centre, pixel_size),
        image=Size(width=width, height=height),
        warnings=warnings,
        provenance=Provenance.model_validate(made | {"device": "cpu", "precision": None}),
    ).with_evidence(Evidence(None, outline, clipped_cup, maps, centre))


def _read(given: dict[str, bytes | np.ndarray]) -> tuple[dict[str, np.ndarray], list[ResultWarning]]:
    """The masks by structure, with `artery_vein` split, and a warning if that took an assumption."""
    if not given.keys() - {"field"}:
        raise MissingFile("Give at least one of the masks vessel, artery, vein, artery_vein and disc.")
    if "cup" in given and "disc" not in given:
        raise InvalidParameter("A cup is measured against its disc. Give the disc mask too.")
    if "artery_vein" in given and given.keys() & {"artery", "vein"}:
        raise InvalidParameter("Give artery_vein, or artery and vein, but not both.")
    masks = {name: read_mask(mask, name) for name, mask in given.items() if name != "artery_vein"}
    if "artery_vein" not in given:
        return _checked(masks), []
    both = read_artery_vein(given["artery_vein"])
    _checked(masks | {"artery_vein": both.vessel})
    return {"vessel": both.vessel, "artery": both.artery, "vein": both.vein} | masks, [
        warning("artery_level_assumed")
    ] * both.is_grey


def _checked(masks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if len({mask.shape for mask in masks.values()}) > 1:
        sizes = ", ".join(f"{name} is {mask.shape[1]} x {mask.shape[0]}" for name, mask in masks.items())
        raise InvalidParameter(f"The masks differ in size: {sizes}.")
    for name in ("disc", "field"):
        if name in masks and not masks[name].any():
            raise InvalidParameter(f"The {name} mask is empty. Leave it out, or give one that marks the {name}.")
    return masks


def _within(fovea: tuple[float, float], width: int, height: int) -> Place:
    try:
        x, y = np.asarray(fovea, float).reshape(2)
    except (TypeError, ValueError):
        raise InvalidParameter("fovea is two numbers: x and y, in pixels.") from None
    if not (0 <= x <= width and 0 <= y <= height):
        raise InvalidParameter(f"The fovea ({x:g}, {y:g}) lies outside the masks, which are {width} x {height}.")
    return float(x), float(y)


def _solid(mask: np.ndarray) -> np.ndarray:
    """A disc may be drawn as its rim alone, and a stray speck would stretch its height."""
    return main_blob(mask.view(np.uint8))


def _disc_and_cup(
    disc: np.ndarray, cup: np.ndarray | None, drawn: np.ndarray | None, eye: Eye | None, pixel_size_um: float | None
) -> tuple[dict[str, Any], list[ResultWarning]]:
    """`cup` is the part of the `drawn` cup that counts."""
    outer = extent(disc)
    assert outer is not None
    if cup is None or drawn is None:
        return {"disc": measure_region(outer, pixel_size_um)}, []
    warnings = [warning("cup_outside_disc")] * bool(np.count_nonzero(drawn & ~disc) > 0.02 * np.count_nonzero(drawn))
    if (inner := extent(cup)) is None:
        return {"disc": measure_region(outer, pixel_size_um)}, [*warnings, warning("no_cup")]
    rim = measure_rim(disc[outer.window], cup[outer.window], eye, pixel_size_um)
    fields = {
        "disc": measure_region(outer, pixel_size_um),
        "cup": measure_region(inner, pixel_size_um),
        "cdr": asdict(ratios(outer, inner)),
        "rim": rim,
    }
    return fields, warnings + [warning("eye_unknown")] * (eye is None)


def _vessels(
    masks: dict[str, np.ndarray], disc: Circle | None, fovea: Place | None, pixel_size_um: float | None
) -> tuple[VesselMaps, VesselMeasures]:
    vessel = masks["vessel"] if "vessel" in masks else np.any([masks[k] for k in {"artery", "vein"} & masks.keys()], 0)
    lit = masks["field"] if "field" in masks else _around(vessel)
    box, area = extent(lit), int(np.count_nonzero(lit))
    assert box is not None
    square = Square.around(box.x + box.width / 2, box.y + box.height / 2, 1.02 * max(box.width, box.height))

    def scaled(mask: np.ndarray) -> np.ndarray:
        return square.cut(mask * np.uint8(255), SIZE, cv2.INTER_LINEAR) > 127

    standard = _traceable(scaled(vessel))
    artery = _nearer_an_artery(masks, vessel)
    maps = VesselMaps(
        square=square,
        vessel=standard,
        field=scaled(lit),
        field_area=area * (SIZE / square.side) ** 2,
        artery=None if artery is None else scaled(artery),
        disc=disc.into(square, SIZE) if disc else None,
        fovea=place_in(fovea, square, SIZE),
        pixel_size_um=pixel_size_um,
    )
    measures = measure_vessels(maps)
    return maps, with_densities(measures, vessel, None if artery is None else vessel & artery, area)


def _traceable(vessel: np.ndarray) -> np.ndarray:
    """Refuses a mask whose skeleton would take many times the time and the memory of a retina's."""
    edges = np.count_nonzero(vessel[1:] != vessel[:-1]) + np.count_nonzero(vessel[:, 1:] != vessel[:, :-1])
    if edges > MOST_EDGES * vessel.size:
        raise InvalidParameter(
            "The vessel mask has far more lines than a retina has vessels, as noise, dithering or a grid would. "
            "Check that it is the right file. If it was made from probabilities, use a higher threshold."
        )
    return vessel


def _around(vessel: np.ndarray) -> np.ndarray:
    """Guesses the field as the smallest circle around the vessels, which reach its edge on all sides."""
    if not len(rows := np.flatnonzero(vessel.any(1))):
        return ~vessel
    first, last = vessel.argmax(1)[rows], vessel.shape[1] - 1 - vessel[:, ::-1].argmax(1)[rows]
    (x, y), radius = cv2.minEnclosingCircle(
        np.column_stack([np.append(first, last), np.tile(rows, 2)]).astype(np.int32)
    )
    return Circle(x + 0.5, y + 0.5, 2 * radius + 2).mask((len(vessel), vessel.shape[1]))


def _nearer_an_artery(masks: dict[str, np.ndarray], vessel: np.ndarray) -> np.ndarray | None:
    """With one kind given, the other is the rest. A vessel of neither kind takes that of the nearest."""
    if "artery" not in masks and "vein" not in masks:
        return None
    artery = masks["artery"] if "artery" in masks else vessel & ~masks["vein"]
    vein = masks["vein"] if "vein" in masks else vessel & ~artery
    step = 1 if vessel.size <= MOST_PIXELS else 3
    outside = ((~kind[::step, ::step]).view(np.uint8) for kind in (artery, vein))
    to_artery, to_vein = (cv2.distanceTransform(kind, cv2.DIST_L2, 3) for kind in outside)
    is_nearer = (to_artery < to_vein).repeat(step, 0).repeat(step, 1)[: len(vessel), : vessel.shape[1]]
    return (artery | is_nearer) & ~vein
