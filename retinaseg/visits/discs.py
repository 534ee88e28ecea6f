"""The two discs and cups in the earlier photograph's frame: their ratios, rims and outlines."""

from dataclasses import dataclass

import cv2
import numpy as np

from model_store.imaging.cdr import extent, ratios
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.photograph import Eye
from retinaseg.measures.rim import edge_distances, measure_rim
from retinaseg.result.records import Rim
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.records import Difference, Outline, Outlines, RimChange
from retinaseg.visits.visit import View

WINDOW = 2.0  # the side of the square around the disc, in disc diameters
LEAST_SHARED = 0.7  # the two discs' intersection over their union
SECTORS = ("superior", "inferior", "nasal", "temporal")


@dataclass(frozen=True, eq=False)
class Head:
    """One photograph's optic nerve head, in a square of the earlier photograph."""

    disc: np.ndarray
    cup: np.ndarray
    green: np.ndarray

    @property
    def cdr(self) -> float:
        disc, cup = extent(self.disc), extent(self.cup)
        assert disc is not None and cup is not None
        return ratios(disc, cup).vertical

    def rim(self, eye: Eye | None) -> Rim:
        box = extent(self.disc)
        assert box is not None
        return measure_rim(self.disc[box.window], self.cup[box.window], eye, None)


class AlignedDiscs:
    """`transform` maps the earlier photograph's pixels to the later one's. Both must have a disc and a cup mask."""

    def __init__(self, earlier: View, later: View, transform: Quadratic) -> None:
        assert earlier.disc is not None
        square = Square.around(earlier.disc.x, earlier.disc.y, WINDOW * earlier.disc.diameter)
        self._corner, self._side = np.array([square.left, square.top]), square.side
        self.earlier = self._head(earlier, Quadratic.of(lambda points: points + self._corner, square.side))
        self.later = self._head(later, Quadratic.of(lambda points: transform(points + self._corner), square.side))
        self._eye = earlier.visit.eye or later.visit.eye

    def _head(self, view: View, transform: Quadratic) -> Head:
        visit, shape = view.visit, (self._side, self._side)
        assert visit.disc is not None and visit.cup is not None
        disc, cup = (transform.pull(mask * np.uint8(255), shape) > 127 for mask in (visit.disc, visit.cup))
        return Head(disc, cup & disc, transform.pull(visit.pixels, shape)[..., 1])

    @property
    def have_cups(self) -> bool:
        return bool(self.earlier.cup.any() and self.later.cup.any())

    @property
    def are_shared(self) -> bool:
        """False where one photograph's edge cuts the disc, or where one outline is wrong."""
        one, other = self.earlier.disc, self.later.disc
        return bool((one & other).sum() >= LEAST_SHARED * (one | other).sum())

    def uncertainty(self) -> float:
        """A disc's edge doesn't move, so the distance between its two outlines shows how well they are drawn."""
        centre = Circle.of(self.earlier.disc)
        one, other = (edge_distances(head.disc, centre) for head in (self.earlier, self.later))
        return float(np.sqrt(np.mean((one - other) ** 2)) / centre.diameter)

    def rims(self) -> tuple[Rim, Rim]:
        return self.earlier.rim(self._eye), self.later.rim(self._eye)

    def rim_change(self, earlier: Rim, later: Rim) -> RimChange:
        diameters = [Circle.of(head.disc).diameter for head in (self.earlier, self.later)]
        sectors = {}
        for name in SECTORS:
            if getattr(earlier, name):
                old, new = (getattr(rim, name).disc_diameters for rim in (earlier, later))
                sectors[name] = Difference(earlier=old, later=new, change=new - old)
        old, new = (
            np.divide(rim.profile_px, size).round(4).tolist()
            for rim, size in zip((earlier, later), diameters, strict=True)
        )
        return RimChange(sectors=sectors, earlier_profile=old, later_profile=new)

    def outlines(self) -> Outlines:
        masks = {"disc": self.earlier.disc, "earlier_cup": self.earlier.cup, "later_cup": self.later.cup}
        return Outlines(**{name: outline(mask, self._corner) for name, mask in masks.items()})


def outline(mask: np.ndarray, corner: np.ndarray | int = 0) -> Outline:
    """The edge of the mask's largest part, moved by `corner`."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours:
        return []
    points = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.7, closed=True)[:, 0] + 0.5 + corner
    return [(x, y) for x, y in points.tolist()]
