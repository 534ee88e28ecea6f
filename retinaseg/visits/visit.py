"""What a comparison needs of one photograph, and the standard-sized view of it that the comparison works on."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.photograph import Eye
from model_store.imaging.stretch import Transform, find_stretch
from retinaseg.errors import InvalidParameter
from retinaseg.result.result import Result

SIZE = 1024  # the width at which a field is drawn, whatever the camera
WIDE_FIELD = 0.08  # a field is wide if the disc spans less of it than this. In a 45-degree field it spans 0.14.
AROUND_DISC = 9  # disc diameters: the width of the part of a wide field that is compared
MASKS = "vessel", "artery", "disc", "cup"


@dataclass(frozen=True, eq=False)
class Visit:
    """A photograph's RGB pixels, and its boolean masks at the same size. Masks that were stored on disk are enough.

    The disc-cup model's name and the cup's style may be any text. Where both visits give one and they differ, the
    disc is not judged.
    """

    pixels: np.ndarray
    vessel: np.ndarray | None = None
    artery: np.ndarray | None = None
    disc: np.ndarray | None = None
    cup: np.ndarray | None = None
    _: KW_ONLY
    eye: Eye | None = None
    fovea: tuple[float, float] | None = None  # x and y
    grade: str | None = None
    vessels_withheld: bool = False
    disc_withheld: bool = False
    disc_cup_model: str | None = None
    cup_style: str | float | None = None
    warnings: tuple[ResultWarning, ...] = ()  # the photograph's own, which a comparison repeats

    def __post_init__(self) -> None:
        if self.pixels.dtype != np.uint8 or self.pixels.shape[2:] != (3,):
            raise InvalidParameter("A visit's pixels must be rows x columns x RGB, as uint8.")
        for name in MASKS:
            mask = getattr(self, name)
            if mask is not None and (mask.dtype != bool or mask.shape != self.pixels.shape[:2]):
                raise InvalidParameter(f"A visit's {name} mask must be boolean, and of the photograph's size.")

    @classmethod
    def of(cls, result: Result) -> Self:
        disc_cup = result.disc_cup
        return cls(
            result.pixels,
            result.vessel_mask,
            result.artery_mask,
            result.disc_mask,
            result.cup_mask,
            eye=result.eye,
            fovea=(result.fovea.x, result.fovea.y) if result.fovea else None,
            grade=result.quality.grade if result.quality else None,
            vessels_withheld=bool(result.vessel and result.vessel.numbers.withheld),
            disc_withheld=bool(disc_cup and disc_cup.numbers.withheld),
            disc_cup_model=str(disc_cup.numbers.model) if disc_cup else None,
            cup_style=disc_cup.numbers.cup_style if disc_cup else None,
            warnings=tuple(result.warnings),
        )


def _disc_circle(visit: Visit) -> Circle | None:
    return Circle.of(np.ascontiguousarray(visit.disc)) if visit.disc is not None and visit.disc.any() else None


def _made_round(visit: Visit, stretch: Transform) -> Visit:
    arrays = {name: getattr(visit, name) for name in ("pixels", *MASKS)}
    rounded: dict[str, Any] = {name: stretch.rounded(array) for name, array in arrays.items() if array is not None}
    return replace(visit, **rounded)


class View:
    """A visit with its field drawn `SIZE` pixels wide. Each picture is drawn when it is first used.

    Of a wide field, only the part around the disc is drawn. A stretched picture is replaced by its round copy, as in
    an analysis, so "the photograph" below is that copy. `stretch` scales its points to the picture that was given.

    Points are arrays whose last axis is (x, y), with 0 at the frame's edge. So the first pixel's centre is at 0.5.
    """

    def __init__(self, given: Visit) -> None:
        self.visit, self.field, self.disc = given, find_field(given.pixels), _disc_circle(given)
        if self.disc and self.disc.diameter < WIDE_FIELD * self.field.square.side:
            self.square = Square.around(self.disc.x, self.disc.y, AROUND_DISC * self.disc.diameter)
        else:
            stretch = find_stretch(self.field)
            if stretch.stretch:
                self.visit = _made_round(given, stretch)
                self.field, self.disc = find_field(self.visit.pixels), _disc_circle(self.visit)
            self.square = self.field.whole_square(self.disc)
        self.stretch = np.divide(given.pixels.shape[1::-1], self.visit.pixels.shape[1::-1])
        self.fovea = None if given.fovea is None else given.fovea / self.stretch
        self.pixel_size = self.square.side / SIZE  # in the photograph's pixels
        self._corner = np.array([self.square.left, self.square.top])

    def to_photograph(self, points: np.ndarray) -> np.ndarray:
        return points * self.pixel_size + self._corner

    def from_photograph(self, points: np.ndarray) -> np.ndarray:
        return (points - self._corner) / self.pixel_size

    def draw(self, picture: np.ndarray, enlarge: int = cv2.INTER_LINEAR) -> np.ndarray:
        """One channel of the photograph's size, in this view.

        `Square.cut` rounds the frame's edges to whole pixels, which is too coarse for a registration.
        """
        factor = max(1, int(self.pixel_size))
        if factor > 1:
            picture = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        step, (left, top) = self.pixel_size / factor, self.to_photograph(np.full(2, 0.5)) / factor - 0.5
        matrix = np.array([[step, 0, left], [0, step, top]])
        return cv2.warpAffine(picture, matrix, (SIZE, SIZE), flags=enlarge | cv2.WARP_INVERSE_MAP)

    @cached_property
    def inside(self) -> np.ndarray:
        """The field, as 0 and 255."""
        return self.field.mask(self.square, SIZE)

    @cached_property
    def vessel(self) -> np.ndarray:
        """The vessel mask, from 0 to 255."""
        return self._drawn_mask(self.visit.vessel)

    @cached_property
    def artery(self) -> np.ndarray:
        """The artery mask, from 0 to 255."""
        return self._drawn_mask(self.visit.artery)

    @cached_property
    def green(self) -> np.ndarray:
        """The channel in which vessels show best. A red-free photograph may be stored in another one."""
        channel = 1 if self.field.only_channel is None else self.field.only_channel
        return self.draw(np.ascontiguousarray(self.visit.pixels[..., channel]), cv2.INTER_CUBIC)

    def _drawn_mask(self, mask: np.ndarray | None) -> np.ndarray:
        return np.zeros((SIZE, SIZE), np.uint8) if mask is None else self.draw(mask * np.uint8(255))


def sample(picture: np.ndarray, points: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The picture's values at rows x columns of points. They are 0 outside it."""
    return cv2.remap(picture, (points - 0.5).astype(np.float32), None, interpolation)  # type: ignore[call-overload]
