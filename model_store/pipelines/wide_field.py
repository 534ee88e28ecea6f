"""Finds the retina's scale in a wide-field picture, by looking for the posterior pole in windows of it.

The scale comes from the distance from the disc to the fovea, which is a third of a 45-degree field. It varies less
between eyes than the disc's size does.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from model_store.imaging.eyelids import without_eyelids
from model_store.imaging.field import Field
from model_store.imaging.geometry import Circle
from model_store.pipelines.kinds import MODALITIES, Recognition
from model_store.pipelines.scene import Scene

Locate = Callable[[Sequence[Field]], list[Scene]]  # runs the locator on parts of the picture, as one batch

# The usual distance from the disc to the fovea, and the disc's diameter, as shares of a 45-degree field's width.
FOVEA_DISTANCE = 0.33
DISC = 0.13
WIDE_FROM = 1.55  # a wide field spans at least so many 45-degree fields. HRF's 60 degrees span 1.35.
WINDOWS = 0.45, 0.28  # their widths, in fields
PLACES = (0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-2, 0), (2, 0)  # in steps from the field's middle
STEP = 0.11  # in fields
AGREEING = 3  # windows that end the search
MAYBE_RETINA = 0.1  # a probability
ALLOWANCE = 1.5  # a wide field may lie so much farther from the examples than an ordinary photograph


def _usual_side(scene: Scene) -> float | None:
    """How many pixels a 45-degree field would span: by the fovea's distance if that is plausible, else by the disc."""
    if scene.disc is None:
        return None
    distance = math.dist((scene.disc.x, scene.disc.y), scene.fovea) if scene.fovea else 0
    is_plausible = 1.5 < distance / scene.disc.diameter < 4.5
    return distance / FOVEA_DISTANCE if is_plausible else scene.disc.diameter / DISC


def may_be_wide(scene: Scene) -> bool:
    """Whether to search for a posterior pole. In other modalities the locator would take bright spots for discs."""
    recognition = scene.recognition
    side = _usual_side(scene)
    if recognition is None or recognition.is_known_other or recognition.likeliest in MODALITIES:
        return False
    if scene.several_discs and scene.looks_like_a_photograph and not recognition.maybe_wide:  # two eyes side by side
        return False
    if not scene.is_fundus:  # as a whole, a wide field can locate like no retina at all
        return recognition.retina > MAYBE_RETINA and not (scene.is_too_little or scene.is_flattened)
    is_small_scale = side is not None and WIDE_FROM * side < scene.field.square.side
    return is_small_scale or recognition.maybe_wide or scene.kind == "other"


def _windows(scene: Scene) -> Iterator[Field]:
    """Round parts of the field in which to look for the posterior pole, from the middle outwards."""
    x, y = scene.field.square.centre
    side = scene.field.square.side
    for across, down in PLACES:
        for width in WINDOWS:
            circle = Circle(x + across * STEP * side, y + down * STEP * side, width * side)
            if window := scene.field.within(circle, scene.photograph.pixels):
                yield window


def _same_disc(one: Scene, other: Scene) -> bool:
    a = one.disc
    b = other.disc
    return a is not None and b is not None and math.dist((a.x, a.y), (b.x, b.y)) < max(a.diameter, b.diameter) / 2


def _sightings(scene: Scene, locate: Locate) -> list[Scene]:
    """The windows that show one disc with a fovea beside it: the first three that agree, or else the most.

    Each batch holds as many windows as are still missing, so the locator never runs on one that isn't needed.
    """
    windows = _windows(scene)
    seen: list[Scene] = []
    best: list[Scene] = []
    while len(best) < AGREEING:
        batch = list(islice(windows, AGREEING - len(best)))
        if not batch:
            break
        for found in locate(batch):
            if found.disc and found.fovea and len(best) < AGREEING:
                seen.append(found)
                best = max(best, [other for other in seen if _same_disc(found, other)], key=len)
    return best


def _most_familiar(views: list[Scene]) -> Recognition:
    """The most familiar view's recognition, with its distance from the training examples discounted.

    Those examples' wide fields all come from one maker, and here several views already agree on a disc and a fovea.
    """
    recognitions = (view.recognition for view in views if view.recognition)
    nearest = min(recognitions, key=lambda found: (found.likeliest == "other", found.distance))
    return replace(nearest, distance=nearest.distance / ALLOWANCE)


def as_wide_field(scene: Scene, locate: Locate) -> Scene | None:
    """The scene with the landmarks and the quality of its posterior pole. None if it is no wide field after all."""
    sightings = _sightings(scene, locate)
    if len(sightings) < 2:
        return None
    side = float(np.median([_usual_side(found) or 0 for found in sightings]))
    landmarks = [((found.disc.x, found.disc.y), found.fovea) for found in sightings if found.disc and found.fovea]
    disc_centre, fovea = np.median(landmarks, axis=0)
    x, y = (0.6 * disc_centre + 0.4 * fovea).tolist()
    window = scene.field.within(Circle(x, y, side), scene.photograph.pixels)
    if window is None or WIDE_FROM * side > scene.field.square.side:
        return None
    [pole] = locate([window])
    if not (pole.is_fundus and pole.disc and pole.fovea and _same_disc(pole, sightings[0])):
        return None
    # In haze, a small window invents a fovea close to the disc. So the field must also be wide by the geometric mean
    # of two scales: that from the fovea's distance, and that from the disc's diameter.
    mean_side = math.sqrt((_usual_side(pole) or 0) * pole.disc.diameter / DISC)
    if WIDE_FROM * mean_side > scene.field.square.side:
        return None
    field = without_eyelids(scene.field, scene.photograph.pixels, Circle(x, y, side))
    return replace(pole, field=field, pole=window, centring="other", recognition=_most_familiar([pole, *sightings]))
