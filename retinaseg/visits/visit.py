"""What a comparison needs of one photograph, and the standard-sized view of it that the comparison works on."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.field import Field, find_field
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.photograph import Eye
from model_store.imaging.stretch import NO_STRETCH, Transform, find_stretch
from retinaseg.errors import InvalidParameter
from retinaseg.measures.retina import Retina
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
    analysed: Retina | None = None  # the retina of these pixels, if an analysis has already found their field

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
            analysed=result.retina,
        )

    @cached_property
    def retina(self) -> Retina:
        """Stored masks come without their field and their transform, so those are found here, once."""
        height, width = self.pixels.shape[:2]
        masks = {name: getattr(self, name) for name in MASKS}
        retina = Retina((height, width), self.pixels, fovea=self.fovea, eye=self.eye, **masks)
        if self.analysed and self.analysed.field and self.analysed.pixels is self.pixels:
            return replace(retina, field=self.analysed.field, transform=self.analysed.transform)
        field = find_field(self.pixels)
        transform = NO_STRETCH if _is_wide(field, retina.ruler) else find_stretch(field)  # a wide field is an ellipse
        if transform.stretch:
            field = find_field(transform.rounded(self.pixels))
        return replace(retina, field=field, transform=transform)


def _is_wide(field: Field, disc: Circle | None) -> bool:
    return disc is not None and disc.diameter < WIDE_FIELD * field.square.side


class View:
    """A visit with its field drawn `SIZE` pixels wide. Each picture is drawn when it is first used.

    Of a wide field, only the part around the disc is drawn. A stretched picture is replaced by its round copy, as in
    an analysis, so "the photograph" below is that copy. `transform` leads from it to the picture that was given.

    Points are arrays whose last axis is (x, y), with 0 at the frame's edge. So the first pixel's centre is at 0.5.
    """

    def __init__(self, given: Visit) -> None:
        self.transform: Transform = given.retina.transform
        retina = given.retina.rounded()
        assert retina.field is not None
        self.visit = replace(given, **{name: getattr(retina, name) for name in ("pixels", *MASKS, "fovea")})
        self.field = retina.field
        self.disc = retina.ruler
        self.fovea = None if retina.fovea is None else np.array(retina.fovea)
        if self.disc and _is_wide(self.field, self.disc):
            self.square = Square.around(self.disc.x, self.disc.y, AROUND_DISC * self.disc.diameter)
        else:
            self.square = self.field.whole_square(self.disc)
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
        step = self.pixel_size / factor
        left, top = self.to_photograph(np.full(2, 0.5)) / factor - 0.5  # where the view's first pixel is sampled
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
