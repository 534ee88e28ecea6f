"""The parts of the retina that are measured separately: rings around the disc, two halves, and the ETDRS grid."""

import math
from dataclasses import dataclass

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.landmarks import Axis
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.tracing.polylines import pixels_of

RINGS = {"ring_near": (1.0, 1.5), "ring_wide": (1.0, 2.5)}  # disc diameters from the disc's centre
CENTRE, INNER, OUTER = 0.5, 1.5, 3.0  # the ETDRS grid's radii, in millimetres
USUAL_AXIS = 4.7  # millimetres from the disc's centre to the fovea, assumed where the pixel size is unknown
LEAST_IN_VIEW = 0.8
STRIDE = 3  # a region's visible area is counted at every third pixel


@dataclass(frozen=True)
class RegionGrid:
    """The regions of one photograph. Without a fovea there is no `axis`, and there are only the rings."""

    disc: Circle
    axis: Axis | None
    millimetre: float  # in pixels

    @classmethod
    def of(cls, maps: VesselMaps) -> "RegionGrid | None":
        if maps.disc is None:
            return None
        assumed = maps.axis.length / USUAL_AXIS if maps.axis else math.nan
        return cls(maps.disc, maps.axis, 1000 / maps.pixel_size_um / maps.scale if maps.pixel_size_um else assumed)

    def members(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """For each region by name, which of the pixels (x, y) lie in it."""
        centres = points.astype(np.float32, order="F") + 0.5
        square = ((centres[:, 0] - self.disc.x) ** 2 + (centres[:, 1] - self.disc.y) ** 2) / self.disc.diameter**2
        found = {name: (square >= inner**2) & (square < outer**2) for name, (inner, outer) in RINGS.items()}
        if not self.axis:
            return found
        along, up = self.axis.from_disc(centres)
        temporal = along - self.axis.length
        square = (temporal**2 + up**2) / self.millimetre**2
        is_up, is_temporal, is_upright = up > 0, temporal > 0, np.abs(up) > np.abs(temporal)
        quadrants = {"superior": is_upright & is_up, "inferior": is_upright & ~is_up}
        quadrants |= {"nasal": ~is_upright & ~is_temporal, "temporal": ~is_upright & is_temporal}
        found |= {"superior": is_up, "inferior": ~is_up, "etdrs_centre": square < CENTRE**2}
        for band, inner, outer in (("inner", CENTRE, INNER), ("outer", INNER, OUTER)):
            within = (square >= inner**2) & (square < outer**2)
            found |= {f"etdrs_{band}_{name}": within & quadrant for name, quadrant in quadrants.items()}
        return found

    def visible_areas(self, field: np.ndarray) -> dict[str, float]:
        """The visible area of each region that is sufficiently in view.

        A half of the retina has no outer edge, so it is judged by its half of the ETDRS grid.
        """
        members = self.members(pixels_of(field[1::STRIDE, 1::STRIDE]) * STRIDE + 1)
        seen = {name: float(np.count_nonzero(member)) * STRIDE**2 for name, member in members.items()}
        shares = {name: seen[name] / _annulus(*radii) / self.disc.diameter**2 for name, radii in RINGS.items()}
        if self.axis:
            unit, grid = self.millimetre**2, [name for name in members if name.startswith("etdrs")]
            sizes = {"centre": _annulus(0, CENTRE), "inner": _annulus(CENTRE, INNER) / 4}
            sizes["outer"] = _annulus(INNER, OUTER) / 4
            shares |= {name: seen[name] / sizes[name.split("_")[1]] / unit for name in grid}
            in_grid = np.logical_or.reduce([members[name] for name in grid])
            for half in ("superior", "inferior"):
                shares[half] = np.count_nonzero(members[half] & in_grid) * STRIDE**2 / (_annulus(0, OUTER) / 2 * unit)
        return {name: seen[name] for name, share in shares.items() if share >= LEAST_IN_VIEW}


def _annulus(inner: float, outer: float) -> float:
    return math.pi * (outer**2 - inner**2)
