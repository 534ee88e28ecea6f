"""A result's measures, taken again with a grader's own disc and cup."""

from dataclasses import replace

import numpy as np

from model_store.imaging.geometry import Circle, main_blob
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.records import NO_CDR, Tree
from retinaseg.catalogue.warnings import warning
from retinaseg.errors import InvalidParameter
from retinaseg.files.inputs import Picture, file_or_array
from retinaseg.files.masks import read_mask
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.vessels import gaps, measure_vessels, replace_densities
from retinaseg.own_masks.measuring import measure
from retinaseg.result.measured import Measured
from retinaseg.result.result import Result

# These warnings are about the model's disc, or about numbers that depend on it. Those that still hold are given again.
REPLACED = (
    *("disc_not_found", "disc_at_edge", "disc_uncertain", "disc_unreadable", "no_cup", "eye_unknown"),
    *("no_cdr_interval", "no_cup_style", "too_few_arteries", "too_few_veins"),
)


def wrong_size(name: str, mask: tuple[int, ...], photograph: tuple[int, ...]) -> InvalidParameter:
    sizes = f"{mask[1]} x {mask[0]}, but the photograph is {photograph[1]} x {photograph[0]}"
    return InvalidParameter(f"The {name} mask is {sizes}. Draw it at the photograph's size.")


def remeasure(result: Result, *, disc: Picture, cup: Picture | None = None, eye: Eye | None = None) -> Measured:
    """Keeps the result's vessels and fovea, and measures everything that depends on the disc with these masks.

    The masks have the photograph's size. An empty `disc` says that there is no disc. `eye` defaults to the result's.
    The grader's numbers are given even where the model's disc was withheld. Withheld vessel measures stay withheld.
    """
    overview, evidence = result.overview, result.evidence
    given = {"disc": disc} if cup is None else {"disc": disc, "cup": cup}
    masks = {name: _outline(mask, name, result.pixels.shape) for name, mask in given.items()}
    options = MeasureOptions.checked(
        eye=eye or result.eye, pixel_size_um=overview.pixel_size_um, axial_length_mm=overview.axial_length_mm
    )
    found, circle = _measure_outlines(masks, result, options)
    kept = {"image": overview.image, "fovea": result.fovea, "vessel_density": result.vessel_density}
    found = found.model_copy(
        update=kept | options.model_dump() | {"provenance": overview.provenance or found.provenance}
    )
    replaced = REPLACED + ("implausible_pixel_size",) * bool(circle)  # the disc's size is the test of it
    warnings = [each for each in result.warnings if each.code not in replaced] + found.warnings

    if maps := evidence.maps:
        maps = replace(maps, disc=circle.into(maps.square, len(maps.vessel)) if circle else None)
        if found.disc:
            is_plausible = found.disc.area_mm2 is not None
            maps = replace(maps, pixel_size_um=options.on_retina(options.pixel_size_um) if is_plausible else None)
    if maps and result.measurements:
        densities = {name: tree.density for name, tree in result.measurements if isinstance(tree, Tree)}
        found.measurements = replace_densities(measure_vessels(maps), densities)
        warnings += gaps(found.measurements)
    found.warnings = list(dict.fromkeys(warnings))
    return found.with_evidence(replace(evidence, disc=found.evidence.disc, cup=found.evidence.cup, maps=maps))


def _outline(mask: Picture, name: str, shape: tuple[int, ...]) -> np.ndarray:
    outline = read_mask(file_or_array(mask, f"{name} mask"), name)
    if outline.shape != shape[:2]:
        raise wrong_size(name, outline.shape, shape)
    return outline


def _measure_outlines(
    masks: dict[str, np.ndarray], result: Result, options: MeasureOptions
) -> tuple[Measured, Circle | None]:
    """The disc's and the cup's own measures, and the disc's circle in the picture that the vessels were measured on."""
    overview, fovea, stretch = result.overview, result.evidence.fovea, result.evidence.stretch
    if not masks["disc"].any():
        absent = dict.fromkeys(("disc", "cup", "rim", "disc_shape", "disc_fovea", "vessel_density", "measurements"))
        shared = {
            "image": overview.image,
            "provenance": overview.provenance,
            "cdr": NO_CDR,
            "warnings": [warning("disc_not_found")],
        }
        return Measured.model_validate(absent | shared | options.model_dump()), None
    if not stretch:
        return _measure_round(masks, fovea, options)
    # As for the model's outlines: lengths and angles in the round copy, boxes in the picture, and no micrometres.
    options = MeasureOptions(eye=options.eye)
    boxes, _ = _measure_round(masks, None, options)
    rounded = {name: stretch.rounded(mask) for name, mask in masks.items()}
    found, circle = _measure_round(rounded, fovea and stretch.rounded_point(*fovea), options)
    return found.model_copy(update={"disc": boxes.disc, "cup": boxes.cup}).with_evidence(boxes.evidence), circle


def _measure_round(
    masks: dict[str, np.ndarray], fovea: Place | None, options: MeasureOptions
) -> tuple[Measured, Circle | None]:
    """A fovea that the grader's disc covers is left out."""
    circle = Circle.of(main_blob(masks["disc"].view(np.uint8))) if masks["disc"].any() else None
    axis = Axis.between(circle, fovea)
    fovea = axis.fovea if axis else None
    return measure(disc=masks["disc"], cup=masks.get("cup"), fovea=fovea, **options.model_dump()), circle
