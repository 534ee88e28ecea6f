"""The traced vessels of a photograph, and the measures that apply to any part of them: one kind, or one region."""

from dataclasses import dataclass

import numpy as np

from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.regions import RegionGrid
from retinaseg.measures.tortuosity import Bends, arc_over_chord, find_bends
from retinaseg.measures.tracing.courses import Courses, follow
from retinaseg.measures.tracing.junctions import Junctions, find_junctions
from retinaseg.measures.tracing.polylines import pixels_of
from retinaseg.measures.tracing.skeleton import Skeleton, trace
from retinaseg.result.records import REGIONS, PerLength, Regions, Tree


@dataclass(frozen=True, eq=False)
class Tracing:
    """The vessels are traced twice.

    The mask loses the faintest vessels, so lengths and counts come from `extended`, which continues through the faint
    pixels. There a centre line wanders and neighbouring trunks merge, so everything else comes from `skeleton`.
    """

    maps: VesselMaps
    skeleton: Skeleton
    extended: Skeleton
    junctions: Junctions
    courses: Courses
    bends: Bends

    @classmethod
    def of(cls, maps: VesselMaps) -> "Tracing":
        skeleton = trace(maps.vessel, maps.artery)
        extended = skeleton if maps.faint is None else trace(maps.vessel, maps.artery, maps.faint)
        junctions = find_junctions(skeleton)
        courses = follow(skeleton, junctions)
        return cls(maps, skeleton, extended, junctions, courses, find_bends(courses))


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the vessels. The arrays mark its points in the `Tracing`'s lines of the same names."""

    density: float
    area: float  # of the retina that it lies in
    skeleton: np.ndarray
    extended: np.ndarray
    courses: np.ndarray


def part_of_kind(tracing: Tracing, is_artery: bool | None) -> Part:
    """The arteries, the veins or, for None, all vessels."""
    maps = tracing.maps
    mask = maps.vessel if is_artery is None else maps.vessel & (maps.artery == is_artery)
    traced: tuple[Skeleton | Courses, ...] = tracing.skeleton, tracing.extended, tracing.courses
    chosen = (((lines.is_artery == is_artery) | (is_artery is None))[lines.layout.owner] for lines in traced)
    return Part(np.count_nonzero(mask) / maps.field_area, maps.field_area, *chosen)


def measure_tree(tracing: Tracing, part: Part) -> Tree:
    units, extended, bends = tracing.maps.units, tracing.extended, tracing.bends
    clear = extended.is_clear & part.extended
    clear_length = extended.lengths @ clear
    weights = tracing.courses.widths * part.courses  # thin twigs come and go with the photograph's quality
    course_length = bends.lengths @ weights

    def per_length(values: np.ndarray) -> PerLength | None:
        return units.per_length(float(values @ weights / course_length)) if course_length else None

    return Tree(
        density=min(1.0, part.density),
        length_density=units.per_length(float(extended.lengths @ part.extended) / part.area),
        mean_calibre=units.length(float(extended.areas @ clear / clear_length)) if clear_length else None,
        tortuosity=arc_over_chord(tracing.skeleton, part.skeleton),
        curvature=per_length(bends.turns),
        inflections=per_length(bends.inflections),
    )


def measure_regions(tracing: Tracing) -> Regions | None:
    maps = tracing.maps
    if not (grid := RegionGrid.of(maps)):
        return None
    pixels = grid.members(pixels_of(maps.vessel & maps.field))
    members = [grid.members(lines.points) for lines in (tracing.skeleton, tracing.extended, tracing.courses)]
    trees = {
        name: measure_tree(tracing, Part(np.count_nonzero(pixels[name]) / area, area, *(of[name] for of in members)))
        for name, area in grid.visible_areas(maps.field).items()
    }
    return Regions(**dict.fromkeys(REGIONS) | trees, scale_assumed=maps.pixel_size_um is None if grid.axis else None)
