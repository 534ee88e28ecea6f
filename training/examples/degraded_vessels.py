"""Degraded copies that keep the clear copy's vessel labels, and painted patches that lose them. Pictures are RGB."""

import cv2
import numpy as np
from numpy.random import Generator

from training.examples.augment import compressed
from training.examples.degrade import brightened, degraded

# Each flaw's chance, and its greatest strength. Past that the vessels are gone, and their labels would teach guessing.
FLAWS = {"haze": (0.42, 0.75), "blur": (0.18, 0.3), "shadow": (0.16, 0.9), "glare": (0.1, 0.8), "dark": (0.14, 0.55)}
RED_FREE = 0.25
HEAVY_COMPRESSION = 0.15
SHOWS_THROUGH = 0.12  # of the retina, under the deepest shadow or glare


def degraded_crop(rng: Generator, picture: np.ndarray, field: float) -> np.ndarray:
    """One flaw or two, red-free light or heavy compression, as `Field.cut` would show it to a network."""
    red_free = rng.random() < RED_FREE
    heavy = rng.random() < HEAVY_COMPRESSION
    count = 0 if red_free or heavy else 1  # of flaws
    if rng.random() < 0.3:
        count += 1
    chances = [chance for chance, _ in FLAWS.values()]
    kinds = rng.choice(list(FLAWS), count, replace=False, p=chances)
    most = 0.75 if count + int(heavy) > 1 else 1  # several at once are each milder
    strengths = {kind: FLAWS[kind][1] * rng.uniform(0.1, most) for kind in kinds}
    if red_free:
        picture = cv2.cvtColor(cv2.extractChannel(picture, 1), cv2.COLOR_GRAY2RGB)
    if strengths:
        kept = SHOWS_THROUGH if strengths.keys() & {"shadow", "glare"} else 0
        picture = cv2.addWeighted(degraded(rng, picture, strengths, field), 1 - kept, picture, kept, 0)
    if strengths and rng.random() < 0.6:
        picture = _grainy(rng, picture, grey=red_free)
    if heavy or rng.random() < 0.5:
        picture = compressed(rng, picture, (20, 60) if heavy else (68, 97))
    return brightened(picture) if "dark" in strengths or red_free else picture


def _grainy(rng: Generator, picture: np.ndarray, grey: bool) -> np.ndarray:
    """Adds the sensor's noise. It arises after the eye's flaws, so they don't blur it."""
    noise = rng.standard_normal((*picture.shape[:2], 1 if grey else 3), np.float32) * np.float32(rng.uniform(0.3, 2))
    noise *= picture[..., :1] > 6
    return cv2.convertScaleAbs(picture + noise)


def painted_over(rng: Generator, picture: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Paints an oval or a rectangle in the retina's colour, and clears the target there."""
    side = len(picture)
    patch = np.zeros(picture.shape[:2], np.uint8)
    box = tuple(side * rng.uniform(0.1, 0.9, 2)), tuple(side * rng.uniform(0.2, 0.8, 2)), rng.uniform(0, 180)
    if rng.random() < 0.6:
        cv2.ellipse(patch, box, (1,), -1)
    else:
        cv2.fillConvexPoly(patch, cv2.boxPoints(box).astype(np.int32), (1,))
    patch &= picture[..., 0] > 6
    softness = int(rng.choice([1, 5, 15]))
    cover = cv2.blur(patch.astype(np.float32), (softness, softness))
    grain = rng.standard_normal((*patch.shape, 1), np.float32) * np.float32(max(0, rng.uniform(-2, 2)))
    paint = cv2.convertScaleAbs(np.array(cv2.mean(picture, patch)[:3], np.float32) + grain)
    return cv2.blendLinear(paint, picture, cover, 1 - cover), target * (cover < 0.7)[..., None]
