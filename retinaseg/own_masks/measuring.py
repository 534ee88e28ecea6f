"""The measurements of masks that another tool or a grader drew."""

from dataclasses import replace
from typing import Unpack

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.cdr import extent
from model_store.imaging.geometry import Circle, Square
from retinaseg import __version__
from retinaseg.catalogue.options import MeasureKeywords, MeasureOptions
from retinaseg.catalogue.records import Provenance
from retinaseg.catalogue.warnings import Input, warning
from retinaseg.errors import InvalidParameter, MissingFile
from retinaseg.files.artery_vein import read_artery_vein
from retinaseg.files.inputs import Picture, file_or_array, sha256
from retinaseg.files.masks import read_mask
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.maps import SIZE, VesselMaps
from retinaseg.measures.retina import Retina
from retinaseg.result.measured import Measured
from retinaseg.result.measuring import measure_retina

MASKS = ("vessel", "artery", "vein", "artery_vein", "disc", "cup", "field")
MOST_EDGES = 0.25  # borders between a vessel pixel and the background, per pixel of the square that is measured
MOST_PIXELS = 4096**2  # in larger masks, the nearest artery or vein is found at a reduced size
MOST_STRAY_CUP = 0.02  # the share of a cup that may lie outside the disc without a warning


def measure(
    *,
    vessel: Picture | None = None,
    artery: Picture | None = None,
    vein: Picture | None = None,
    artery_vein: Picture | None = None,
    disc: Picture | None = None,
    cup: Picture | None = None,
    field: Picture | None = None,
    fovea: tuple[float, float] | None = None,
    **options: Unpack[MeasureKeywords],
) -> Measured:
    """Any of the masks, all of one size: arrays, paths, bytes or Pillow images. `field` is the visible retina.

    `artery_vein` is one picture of both kinds in different colours, in place of `artery` and `vein`.
    `fovea` is its centre (x, y), in pixels from the masks' left and top edges.
    The options are `eye`, `pixel_size_um` and `axial_length_mm`.
    """
    known = MeasureOptions.checked(**options)
    offered = zip(MASKS, (vessel, artery, vein, artery_vein, disc, cup, field), strict=True)
    given = {name: file_or_array(mask, f"{name} mask") for name, mask in offered if mask is not None}
    masks, warnings = _read(given)
    height, width = next(iter(masks.values())).shape
    retina = Retina(
        shape=(height, width),
        fovea=None if fovea is None else _within(fovea, width, height),
        warnings=tuple(warnings),
        **known.model_dump(),
    )
    if "disc" in masks:
        retina = with_drawn_outlines(retina, masks["disc"], masks.get("cup"))
    if retina.ruler and retina.fovea and not Axis.between(retina.ruler, retina.fovea):
        x, y = retina.fovea
        raise InvalidParameter(f"The fovea ({x:g}, {y:g}) lies on the disc. Correct it, or leave it out.")
    if masks.keys() & {"vessel", "artery", "vein"}:
        retina = _with_vessels(retina, masks)
    return measure_retina(retina, provenance_of_masks(*given.values()))


def provenance_of_masks(*masks: bytes | np.ndarray) -> Provenance:
    return Provenance(version=__version__, input_sha256=sha256(*masks), weights_sha256={}, device="cpu", precision=None)


def with_drawn_outlines(retina: Retina, disc: np.ndarray, cup: np.ndarray | None) -> Retina:
    """As `Retina.with_outlines`, with a warning if the cup was drawn partly outside the disc."""
    retina = retina.with_outlines(disc, cup)
    if cup is None or retina.disc is None:
        return retina
    if np.count_nonzero(cup & ~retina.disc) <= MOST_STRAY_CUP * np.count_nonzero(cup):
        return retina
    return replace(retina, warnings=(*retina.warnings, warning("cup_outside_disc")))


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
        _check(masks)
        return masks, []
    both = read_artery_vein(given["artery_vein"])
    _check(masks | {"artery_vein": both.vessel})
    warnings = [warning("artery_level_assumed")] if both.is_grey else []
    return {"vessel": both.vessel, "artery": both.artery, "vein": both.vein} | masks, warnings


def _check(masks: dict[str, np.ndarray]) -> None:
    if len({mask.shape for mask in masks.values()}) > 1:
        sizes = ", ".join(f"{name} is {mask.shape[1]} x {mask.shape[0]}" for name, mask in masks.items())
        raise InvalidParameter(f"The masks differ in size: {sizes}.")
    for name in ("disc", "field"):
        if name in masks and not masks[name].any():
            raise InvalidParameter(f"The {name} mask is empty. Leave it out, or give one that marks the {name}.")


def _within(fovea: tuple[float, float], width: int, height: int) -> Place:
    try:
        x, y = np.asarray(fovea, float).reshape(2)
    except (TypeError, ValueError):
        raise InvalidParameter("fovea is two numbers: x and y, in pixels.") from None
    if not (0 <= x <= width and 0 <= y <= height):
        raise InvalidParameter(f"The fovea ({x:g}, {y:g}) lies outside the masks, which are {width} x {height}.")
    return float(x), float(y)


def _with_vessels(retina: Retina, masks: dict[str, np.ndarray]) -> Retina:
    warnings = list(retina.warnings)
    withheld: set[Input] = set()
    vessel = masks.get("vessel")
    if vessel is None:
        kinds = [masks[name] for name in ("artery", "vein") if name in masks]
        vessel = np.logical_or.reduce(kinds)
        if len(kinds) == 1:
            warnings.append(warning("one_kind_only"))
            withheld.add("veins" if "artery" in masks else "arteries")
    field = masks.get("field")
    if field is None:
        field = _field_around(vessel)
        warnings.append(warning("field_assumed"))
    nearer_an_artery = _nearer_an_artery(masks, vessel)
    return replace(
        retina,
        vessel=vessel,
        artery=None if nearer_an_artery is None else vessel & nearer_an_artery,
        vessel_maps=_vessel_maps(vessel, nearer_an_artery, field),
        warnings=tuple(warnings),
        withheld=frozenset(withheld),
    )


def _vessel_maps(vessel: np.ndarray, artery: np.ndarray | None, field: np.ndarray) -> VesselMaps:
    """The square around the field, at the scale at which a photograph's vessels are measured."""
    box = extent(field)
    assert box is not None
    square = Square.around(box.x + box.width / 2, box.y + box.height / 2, 1.02 * max(box.width, box.height))

    def scaled(mask: np.ndarray) -> np.ndarray:
        return square.cut(mask * np.uint8(255), SIZE, cv2.INTER_LINEAR) > 127

    scaled_vessel = scaled(vessel)
    _refuse_noise(scaled_vessel)
    return VesselMaps(
        square=square,
        vessel=scaled_vessel,
        field=scaled(field),
        field_area=box.area * (SIZE / square.side) ** 2,
        artery=None if artery is None else scaled(artery),
    )


def _refuse_noise(vessel: np.ndarray) -> None:
    """Refuses a mask whose skeleton would take many times the time and the memory of a retina's."""
    edges = np.count_nonzero(vessel[1:] != vessel[:-1]) + np.count_nonzero(vessel[:, 1:] != vessel[:, :-1])
    if edges > MOST_EDGES * vessel.size:
        raise InvalidParameter(
            "The vessel mask has far more lines than a retina has vessels, as noise, dithering or a grid would. "
            "Check that it is the right file. If it was made from probabilities, use a higher threshold."
        )


def _field_around(vessel: np.ndarray) -> np.ndarray:
    """Guesses the field as the smallest circle around the vessels, which reach its edge on all sides."""
    height, width = vessel.shape
    rows = np.flatnonzero(vessel.any(1))
    if not len(rows):
        return np.ones_like(vessel)
    # Only the first and the last vessel pixel of each row can lie on that circle.
    first_columns = vessel.argmax(1)[rows]
    last_columns = width - 1 - vessel[:, ::-1].argmax(1)[rows]
    points = np.column_stack([np.append(first_columns, last_columns), np.tile(rows, 2)])
    (x, y), radius = cv2.minEnclosingCircle(points.astype(np.int32))
    return Circle(x + 0.5, y + 0.5, 2 * radius + 2).mask((height, width))


def _nearer_an_artery(masks: dict[str, np.ndarray], vessel: np.ndarray) -> np.ndarray | None:
    """Where a vessel counts as an artery. None if neither kind was given.

    If only one kind was given, the rest of the vessels are of the other kind. A vessel pixel of neither kind takes the
    kind of the nearest one that has a kind.
    """
    if "artery" not in masks and "vein" not in masks:
        return None
    artery = masks["artery"] if "artery" in masks else vessel & ~masks["vein"]
    vein = masks["vein"] if "vein" in masks else vessel & ~artery
    step = 1 if vessel.size <= MOST_PIXELS else 3

    def distance_to(kind: np.ndarray) -> np.ndarray:
        return cv2.distanceTransform((~kind[::step, ::step]).view(np.uint8), cv2.DIST_L2, 3)

    height, width = vessel.shape
    is_nearer = distance_to(artery) < distance_to(vein)
    is_nearer = is_nearer.repeat(step, 0).repeat(step, 1)[:height, :width]
    return (artery | is_nearer) & ~vein
