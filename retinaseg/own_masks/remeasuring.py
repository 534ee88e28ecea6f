"""A result's measures, taken again with a grader's own disc and cup."""

from dataclasses import replace

import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.warnings import WARNINGS
from retinaseg.errors import InvalidParameter
from retinaseg.files.inputs import Picture, file_or_array
from retinaseg.files.masks import read_mask
from retinaseg.own_masks.measuring import provenance_of_masks, with_drawn_outlines
from retinaseg.result.measured import Measured
from retinaseg.result.measuring import measure_retina
from retinaseg.result.result import Result


def wrong_size(name: str, mask: tuple[int, ...], photograph: tuple[int, ...]) -> InvalidParameter:
    sizes = f"{mask[1]} x {mask[0]}, but the photograph is {photograph[1]} x {photograph[0]}"
    return InvalidParameter(f"The {name} mask is {sizes}. Draw it at the photograph's size.")


def remeasure(result: Result, *, disc: Picture, cup: Picture | None = None, eye: Eye | None = None) -> Measured:
    """Keeps the result's vessels and fovea, and measures everything that depends on the disc with these masks.

    The masks have the photograph's size. An empty `disc` says that there is no disc. `eye` defaults to the result's.
    The grader's numbers are given even where the model's disc was withheld. Withheld vessel measures stay withheld.
    """
    retina = result.retina
    disc_mask = _read(disc, "disc", retina.shape)
    cup_mask = None if cup is None else _read(cup, "cup", retina.shape)
    retina = replace(
        retina,
        eye=MeasureOptions.checked(eye=eye).eye or retina.eye,
        warnings=tuple(each for each in result.warnings if not _is_about_the_models_outlines(each)),
        withheld=retina.withheld - {"disc"},
    )
    provenance = result.provenance or provenance_of_masks(disc_mask)
    return measure_retina(with_drawn_outlines(retina, disc_mask, cup_mask), provenance)


def _is_about_the_models_outlines(given: ResultWarning) -> bool:
    return given.code in WARNINGS and WARNINGS[given.code].source == "outlines"


def _read(mask: Picture, name: str, shape: tuple[int, int]) -> np.ndarray:
    read = read_mask(file_or_array(mask, f"{name} mask"), name)
    if read.shape != shape:
        raise wrong_size(name, read.shape, shape)
    return read
