"""The measures that can be taken of any part of the vessels: one kind, or one region."""

from dataclasses import dataclass

import numpy as np

from retinaseg.measures.bends import Bends
from retinaseg.measures.courses import Courses
from retinaseg.measures.lines import Lines
from retinaseg.measures.regions import Chart, pixels_of
from retinaseg.measures.units import Units
from retinaseg.result.records import REGIONS, Regions, Tree

SHORTEST_ARC = 20  # pixels: the bend of a shorter segment is mostly noise
HAIRPIN = 2  # arc over chord: such a segment is two vessels whose tips touch


def arc_over_chord(lines: Lines, chosen: np.ndarray | bool = True) -> float | None:
    """The arcs' sum over the chords', which one odd segment moves less than it does a mean of ratios.

    A segment counts by the share of it that is `chosen`.
    """
    is_used = (lines.arcs >= SHORTEST_ARC) & (lines.arcs < HAIRPIN * lines.chords)
    shares = is_used * lines.layout.sums(lines.steps * chosen) / lines.arcs.clip(min=1)
    return float(lines.arcs @ shares / chords) if (chords := lines.chords @ shares) else None


def area_over_length(lines: Lines, chosen: np.ndarray | bool = True) -> float | None:
    used = lines.clear & chosen
    return float(lines.areas @ used / length) if (length := lines.steps @ used) else None


@dataclass(frozen=True, eq=False)
class Tracing:
    """Lengths are taken of the `whole` lines, which run on through faint pixels. Bends aren't: there a line wanders."""

    whole: Lines
    sure: Lines
    courses: Courses
    bends: Bends
    units: Units

    def _tree(self, count: float, area: float, whole: np.ndarray, sure: np.ndarray, courses: np.ndarray) -> Tree:
        """`count` vessel pixels lie in `area`. The arrays choose among the points of each tracing."""
        calibre, bends = area_over_length(self.whole, whole), self.bends
        curvature, inflections = (bends.per_length(values, courses) for values in (bends.turns, bends.inflections))
        return Tree(
            density=min(1.0, count / area),
            length_density=self.units.per_length(float(self.whole.steps @ whole) / area),
            mean_calibre=None if calibre is None else self.units.length(calibre),
            tortuosity=arc_over_chord(self.sure, sure),
            curvature=None if curvature is None else self.units.per_length(curvature),
            inflections=None if inflections is None else self.units.per_length(inflections),
        )

    def of_kind(self, mask: np.ndarray, area: float, is_artery: bool | None = None) -> Tree:
        """With no kind, of all vessels."""
        parts: tuple[Lines | Courses, ...] = self.whole, self.sure, self.courses
        chosen = ((((part.redness > 0.5) == is_artery) | (is_artery is None))[part.layout.owner] for part in parts)
        return self._tree(int(np.count_nonzero(mask)), area, *chosen)

    def by_region(self, vessel: np.ndarray, field: np.ndarray, chart: Chart) -> Regions:
        places = pixels_of(vessel & field), self.whole.points, self.sure.points, self.courses.points
        pixels, *members = map(chart.members, places)
        trees = {
            name: self._tree(int(np.count_nonzero(pixels[name])), area, *(member[name] for member in members))
            for name, area in chart.visible_areas(field).items()
        }
        return Regions(**dict.fromkeys(REGIONS) | trees, scale_assumed=chart.millimetre is None if chart.axis else None)
