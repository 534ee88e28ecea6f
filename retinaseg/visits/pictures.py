"""Pictures of a comparison: the later photograph in the earlier one's frame, and the two discs side by side."""

import cv2
import numpy as np

from model_store.imaging.geometry import Circle, resize
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.visit import Visit

REACH = 1.6  # the side of a disc's picture, in disc diameters
CUP_COLOUR = (0, 200, 60)


def warped(pixels: np.ndarray, transform: Quadratic, shape: tuple[int, ...]) -> np.ndarray:
    """`transform` maps the new picture to `pixels`. A picture that shrinks is averaged first, against aliasing."""
    scale = transform.scale_and_rotation(np.array(shape[1::-1]) / 2)[0]
    if scale > 1.5:
        small = resize(pixels, tuple(max(1, round(side / scale)) for side in pixels.shape[:2]))
        shrinkage = np.divide(small.shape[1::-1], pixels.shape[1::-1])
        transform = Quadratic(transform.coefficients * shrinkage)
        pixels = small
    return transform.pull(pixels, shape, cv2.INTER_CUBIC)


def discs_side_by_side(earlier: Visit, later: Visit, transform: Quadratic | None, side: int) -> np.ndarray | None:
    """Each disc with its cup's outline. Without a transform, each is shown as it was photographed."""
    first, second = (_around_disc(visit, side) for visit in (earlier, later))
    if first is None or second is None:
        return None
    if transform:
        second = Quadratic.of(lambda points: transform(first(points)), side)
    return np.hstack([_disc_picture(earlier, first, side), _disc_picture(later, second, side)])


def _around_disc(visit: Visit, side: int) -> Quadratic | None:
    if visit.disc is None or not visit.disc.any():
        return None
    disc = Circle.of(np.ascontiguousarray(visit.disc))
    return Quadratic.of(lambda points: (points / side - 0.5) * REACH * disc.diameter + (disc.x, disc.y), side)


def _disc_picture(visit: Visit, transform: Quadratic, side: int) -> np.ndarray:
    picture = warped(visit.pixels, transform, (side, side))
    if visit.cup is not None:
        cup = transform.pull(visit.cup * np.uint8(255), (side, side)) > 127
        contours = cv2.findContours(cup.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, contours, -1, CUP_COLOUR, max(1, side // 200), cv2.LINE_AA)
    return picture
