"""The traced vessels of a photograph, and the measures that apply to any part of them: one kind, or one region."""

from dataclasses import dataclass

import numpy as np

from retinaseg.catalogue.fields import PerLength
from retinaseg.catalogue.vessels import REGIONS, KindTree, Regions, Tree
from retinaseg.measures.angles import Bifurcations
from retinaseg.measures.coverage import fractal_dimension
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.regions import RegionGrid
from retinaseg.measures.tortuosity import Bends, arc_over_chord, find_bends
from retinaseg.measures.tracing.courses import Courses, follow
from retinaseg.measures.tracing.junctions import Junctions, find_junctions
from retinaseg.measures.tracing.polylines import pixels_of
from retinaseg.measures.tracing.skeleton import Skeleton, trace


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

    def centre_pixels(self, is_artery: bool | None) -> np.ndarray:
        """The pixels (x, y) of the extended centre lines: of the arteries, the veins or, for None, all vessels."""
        pixels = self.extended.pixels
        if is_artery is None or self.maps.artery is None:
            return pixels
        return pixels.compress(self.maps.artery[pixels[:, 1], pixels[:, 0]] == is_artery, 0)

    def branch_points(self, is_artery: bool | None) -> np.ndarray:
        """The places (x, y). A branch point is of one kind where three or more of its segments are."""
        places = self.extended.branch_points
        if is_artery is None:
            return places
        nodes = self.extended.nodes[self.extended.is_artery == is_artery]
        segments_of_kind = np.bincount(nodes.ravel(), minlength=len(places) + 1)[1:]
        return places[segments_of_kind >= 3]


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
    units = tracing.maps.units
    extended = tracing.extended
    bends = tracing.bends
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
        tortuosity_density=per_length(bends.densities * bends.lengths),
    )


def measure_kind(tracing: Tracing, is_artery: bool, bifurcations: Bifurcations) -> KindTree:
    of_kind = bifurcations.is_artery == is_artery
    return KindTree(
        **dict(measure_tree(tracing, part_of_kind(tracing, is_artery))),
        fractal_dimension=fractal_dimension(tracing.centre_pixels(is_artery)),
        branch_points=len(tracing.branch_points(is_artery)),
        bifurcation_angle=bifurcations.mean_angle(of_kind),
        bifurcations=int(of_kind.sum()),
    )


def parts_by_region(tracing: Tracing) -> dict[str, Part]:
    """The vessels of each region that is sufficiently in view."""
    maps = tracing.maps
    grid = RegionGrid.of(maps)
    if not grid:
        return {}
    pixels = grid.members(pixels_of(maps.vessel & maps.field))
    members = [grid.members(lines.points) for lines in (tracing.skeleton, tracing.extended, tracing.courses)]
    return {
        name: Part(np.count_nonzero(pixels[name]) / area, area, *(of_lines[name] for of_lines in members))
        for name, area in grid.visible_areas(maps.field).items()
    }


def measure_regions(tracing: Tracing) -> Regions | None:
    maps = tracing.maps
    if not maps.disc:
        return None
    trees = {name: measure_tree(tracing, part) for name, part in parts_by_region(tracing).items()}
    scale_assumed = maps.pixel_size_um is None if maps.axis else None
    return Regions(**dict.fromkeys(REGIONS) | trees, scale_assumed=scale_assumed)
