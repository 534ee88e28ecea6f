"""The two discs and cups in the earlier photograph's frame: their ratios, rims and outlines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np

from model_store.imaging.cdr import extent, ratios
from model_store.imaging.geometry import Circle, Square, resize
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.records import Rim
from retinaseg.measures.rim import edge_distances, measure_rim
from retinaseg.visits import movement
from retinaseg.visits.pictures import warped
from retinaseg.visits.quadratic import Mapping, Quadratic
from retinaseg.visits.records import Difference, Outline, Outlines, RimChange
from retinaseg.visits.visit import View, Visit

LEAST_SHARED = 0.7  # the two discs' intersection over their union
FLOW_GAIN = 0.7  # optical flow is smoothed, so it reads about this share of a cup's growth
# The weights, in a change's uncertainty, of the two signs that the outlines are poorly drawn.
UNSEEN_WEIGHT = 0.5  # the outlines changed, but the picture did not
EDGE_WEIGHT = 0.6  # the two outlines of the disc's edge differ
MOST_DOUBT = 0.08  # so that a very large change in the outlines is flagged, whatever the pictures show
SECTORS = ("superior", "inferior", "nasal", "temporal")


@dataclass(frozen=True, eq=False)
class NerveHead:
    """One photograph's optic nerve head, in a square of the earlier photograph."""

    disc: np.ndarray
    cup: np.ndarray

    @classmethod
    def drawn(cls, disc: np.ndarray, cup: np.ndarray, draw: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The two masks after `draw`, which takes and gives levels from 0 to 255."""
        disc, cup = (draw(mask * np.uint8(255)) > 127 for mask in (disc, cup))
        return cls(disc, cup & disc)

    def rim(self, eye: Eye | None) -> Rim:
        box = extent(self.disc)
        assert box is not None
        return measure_rim(self.disc[box.window], self.cup[box.window], eye, None)

    def measures(self) -> np.ndarray:
        """The vertical CDR and the narrowest rim."""
        disc, cup = extent(self.disc), extent(self.cup)
        return np.array([ratios(disc, cup).vertical if disc and cup else 0, self.rim(None).narrowest_ratio])


class AlignedDiscs:
    """`transform` maps the earlier photograph's pixels to the later one's. Both must have a disc and a cup mask."""

    def __init__(self, earlier: View, later: View, transform: Quadratic) -> None:
        assert earlier.disc is not None
        square = Square.around(earlier.disc.x, earlier.disc.y, movement.REACH * earlier.disc.diameter)
        self._corner = np.array([square.left, square.top])
        self._side = square.side
        self._eye = earlier.visit.eye or later.visit.eye
        self._scales = earlier.transform.scales
        self.earlier, self._earlier_picture = self._drawn(earlier.visit, lambda points: points + self._corner)
        self.later, self._later_picture = self._drawn(later.visit, lambda points: transform(points + self._corner))

    def _drawn(self, visit: Visit, to_photograph: Mapping) -> tuple[NerveHead, np.ndarray]:
        """The masks at the earlier photograph's scale, and the picture at the scale at which movement is followed."""
        assert visit.disc is not None
        assert visit.cup is not None
        side = self._side
        size = movement.SIZE
        head = NerveHead.drawn(
            visit.disc, visit.cup, partial(Quadratic.of(to_photograph, side).pull, shape=(side, side))
        )
        scaled = Quadratic.of(lambda points: to_photograph(points * side / size), size)
        return head, warped(visit.pixels, scaled, (size, size))

    @property
    def have_cups(self) -> bool:
        return bool(self.earlier.cup.any() and self.later.cup.any())

    @property
    def are_shared(self) -> bool:
        """False where one photograph's edge cuts the disc, or where one outline is wrong."""
        intersection = (self.earlier.disc & self.later.disc).sum()
        union = (self.earlier.disc | self.later.disc).sum()
        return bool(intersection >= LEAST_SHARED * union)

    def changes(self) -> list[tuple[float, float, float]]:
        """For the vertical CDR and for the narrowest rim: the earlier value, the later value and the uncertainty."""
        earlier, later = self.earlier.measures(), self.later.measures()
        doubt = (UNSEEN_WEIGHT * self._unseen(later - earlier)).clip(max=MOST_DOUBT)
        uncertainties = np.hypot(doubt, self._edge_miss())
        return list(zip(earlier.tolist(), later.tolist(), uncertainties.tolist(), strict=True))

    def _unseen(self, changes: np.ndarray) -> np.ndarray:
        """The part of each change that is not seen when the earlier outlines are moved as the picture has moved."""
        start = NerveHead.drawn(self.earlier.disc, self.earlier.cup, partial(resize, shape=(movement.SIZE,) * 2))
        before = start.measures()
        seen = [np.zeros(2)]  # the changes that the picture bears out run from none to those of each movement
        for places in movement.movements(self._earlier_picture, self._later_picture):
            draw = partial(cv2.remap, map1=places, map2=None, interpolation=cv2.INTER_LINEAR)
            seen.append((NerveHead.drawn(start.disc, start.cup, draw).measures() - before) / FLOW_GAIN)
        borne_out = changes.clip(np.min(seen, 0), np.max(seen, 0))
        return np.asarray(np.abs(changes - borne_out))

    def _edge_miss(self) -> float:
        """A disc's edge doesn't move, so the distance between its two outlines shows how well they are drawn."""
        centre = Circle.of(self.earlier.disc)
        gaps = edge_distances(self.earlier.disc, centre) - edge_distances(self.later.disc, centre)
        root_mean_square = np.sqrt(np.mean(gaps**2))
        return float(EDGE_WEIGHT * root_mean_square / centre.diameter)

    def rim_change(self) -> RimChange:
        earlier, later = self.earlier.rim(self._eye), self.later.rim(self._eye)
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
        return Outlines(**{name: self._outline(mask) for name, mask in masks.items()})

    def _outline(self, mask: np.ndarray) -> Outline:
        """The edge of the mask's largest part, in the earlier photograph."""
        contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not contours:
            return []
        points = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.7, closed=True)[:, 0] + 0.5
        return [(x, y) for x, y in ((points + self._corner) * self._scales).tolist()]
