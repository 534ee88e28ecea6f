"""A result's measures, taken again with a grader's own disc and cup."""

from dataclasses import replace

import numpy as np

from model_store.imaging.geometry import Circle, main_blob
from model_store.imaging.photograph import Eye
from retinaseg.errors import InvalidParameter
from retinaseg.files.masks import read_mask
from retinaseg.inputs import Picture, file_or_array
from retinaseg.measures.landmarks import Axis
from retinaseg.measures.vessels import gaps, measure_vessels, replace_densities
from retinaseg.options import MeasureOptions
from retinaseg.own_masks import measure
from retinaseg.result.measured import Measured
from retinaseg.result.records import NO_CDR, Tree
from retinaseg.result.result import Result
from retinaseg.result.warnings import NO_DISC

# These warnings are about the model's disc, or about numbers that depend on it. Those that still hold are given again.
REPLACED = (
    *("disc_not_found", "disc_at_edge", "disc_uncertain", "disc_unreadable", "no_cup", "eye_unknown"),
    *("no_cdr_interval", "no_cup_style", "implausible_pixel_size", "too_few_arteries", "too_few_veins"),
)


def wrong_size(name: str, mask: tuple[int, ...], photograph: tuple[int, ...]) -> InvalidParameter:
    sizes = f"{mask[1]} x {mask[0]}, but the photograph is {photograph[1]} x {photograph[0]}"
    return InvalidParameter(f"The {name} mask is {sizes}. Draw it at the photograph's size.")


def remeasure(result: Result, *, disc: Picture, cup: Picture | None = None, eye: Eye | None = None) -> Measured:
    """Keeps the result's vessels and fovea, and measures everything that depends on the disc with these masks.

    The masks have the photograph's size. An empty `disc` says that there is no disc. `eye` defaults to the result's.
    """
    overview, outline = result.overview, read_mask(file_or_array(disc, "disc mask"), "disc")
    if outline.shape != result.pixels.shape[:2]:
        raise wrong_size("disc", outline.shape, result.pixels.shape)
    options = MeasureOptions.checked(
        eye=eye or result.eye, pixel_size_um=overview.pixel_size_um, axial_length_mm=overview.axial_length_mm
    )
    circle = Circle.of(main_blob(outline.view(np.uint8))) if outline.any() else None
    if circle:
        axis = Axis.between(circle, (result.fovea.x, result.fovea.y) if result.fovea else None)
        found = measure(disc=outline, cup=cup, fovea=axis.fovea if axis else None, **options.model_dump())
    else:
        absent = dict.fromkeys(("disc", "cup", "rim", "disc_shape", "disc_fovea", "vessel_density", "measurements"))
        shared = {"image": overview.image, "provenance": overview.provenance, "cdr": NO_CDR, "warnings": [NO_DISC]}
        found = Measured.model_validate(absent | shared | options.model_dump())
    found.fovea, found.provenance = result.fovea, overview.provenance or found.provenance
    found.vessel_density = result.vessel_density
    warnings = [warning for warning in result.warnings if warning.code not in REPLACED] + found.warnings

    maps = result.evidence.maps
    if maps and circle:
        is_plausible = found.disc is not None and found.disc.area_mm2 is not None
        pixel_size = options.on_retina(options.pixel_size_um) if is_plausible else None
        maps = replace(maps, disc=maps.from_photograph(circle), pixel_size_um=pixel_size)
    elif maps:
        maps = replace(maps, disc=None)
    if maps and result.measurements:  # vessel measures that were withheld stay so
        densities = {name: tree.density for name, tree in result.measurements if isinstance(tree, Tree)}
        found.measurements = replace_densities(measure_vessels(maps), densities)
        warnings += gaps(found.measurements)
    found.warnings = list(dict.fromkeys(warnings))
    return found.with_evidence(replace(found.evidence, pixels=result.pixels, maps=maps))
