"""The public sets hold almost no small cups, though most healthy eyes have one. These are made by warping."""

from dataclasses import replace

import cv2
import numpy as np

from model_store.imaging import polar
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.photograph import Photograph
from training.datasets import Labels
from training.evaluation.scores import vertical_cdr
from training.examples.cup_warps import powered

CDRS = 0.1, 0.3


def with_small_cup(photograph: Photograph, labels: Labels, rng: np.random.Generator) -> tuple[Photograph, Labels]:
    """Picture and label warped within the disc, so that the vertical CDR is about a value drawn from `CDRS`."""
    if labels.disc is None or labels.cup is None:
        return photograph, labels
    cdr = vertical_cdr(labels.disc, labels.cup)
    if cdr >= 0.95:  # too little rim is left to stretch
        return photograph, labels
    whole = Circle.of(labels.disc)
    square = Square.around(whole.x, whole.y, 2 * whole.diameter)
    disc, cup = (square.cut(mask * np.uint8(255), square.side) for mask in (labels.disc, labels.cup))
    centre = Circle.of(labels.cup).into(square, 2)
    centre = replace(centre, x=centre.x - 1, y=centre.y - 1)  # the square runs from -1 to 1
    power = np.log(rng.uniform(*CDRS)) / np.log(cdr)
    points = powered(polar.square_points(4 * square.side), disc, centre, power)  # finer, so that squeezing averages

    def warped(part: np.ndarray) -> np.ndarray:
        shrunk = cv2.resize(polar.sample(part, points), disc.shape, interpolation=cv2.INTER_AREA)
        return square.paste(shrunk, (*photograph.shape, *part.shape[2:]))  # type: ignore[arg-type]

    pixels = np.where(labels.disc[..., None], warped(square.cut(photograph.pixels, square.side)), photograph.pixels)
    return replace(photograph, pixels=pixels), replace(labels, cup=warped(cup) > 127)
