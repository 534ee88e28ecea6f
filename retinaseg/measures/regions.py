"""The parts of the retina that are measured separately: rings around the disc, two halves, and the ETDRS grid."""

import math
from dataclasses import dataclass

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.landmarks import Axis
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.tracing.polylines import pixels_of

RINGS = {"ring_near": (1.0, 1.5), "ring_wide": (1.0, 2.5)}  # disc diameters from the disc's centre
# The outer radii of the ETDRS grid's three bands, in millimetres.
CENTRE = 0.5
INNER = 1.5
OUTER = 3.0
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
        if maps.pixel_size_um:
            millimetre = 1000 / maps.pixel_size_um / maps.scale
        else:
            millimetre = maps.axis.length / USUAL_AXIS if maps.axis else math.nan
        return cls(maps.disc, maps.axis, millimetre)

    def members(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """For each region by name, which of the pixels (x, y) lie in it. Distances stay squared, which is quicker."""
        centres = points.astype(np.float32, order="F") + 0.5
        from_disc = ((centres[:, 0] - self.disc.x) ** 2 + (centres[:, 1] - self.disc.y) ** 2) / self.disc.diameter**2
        found = {name: (from_disc >= inner**2) & (from_disc < outer**2) for name, (inner, outer) in RINGS.items()}
        if not self.axis:
            return found
        along, up = self.axis.from_disc(centres)
        past_fovea = along - self.axis.length
        from_fovea = (past_fovea**2 + up**2) / self.millimetre**2
        is_up = up > 0
        is_temporal = past_fovea > 0
        is_vertical = np.abs(up) > np.abs(past_fovea)  # in the superior or the inferior quadrant
        quadrants = {
            "superior": is_vertical & is_up,
            "inferior": is_vertical & ~is_up,
            "nasal": ~is_vertical & ~is_temporal,
            "temporal": ~is_vertical & is_temporal,
        }
        found |= {"superior": is_up, "inferior": ~is_up, "etdrs_centre": from_fovea < CENTRE**2}
        for band, inner, outer in (("inner", CENTRE, INNER), ("outer", INNER, OUTER)):
            in_band = (from_fovea >= inner**2) & (from_fovea < outer**2)
            found |= {f"etdrs_{band}_{name}": in_band & quadrant for name, quadrant in quadrants.items()}
        return found

    def visible_areas(self, field: np.ndarray) -> dict[str, float]:
        """The visible area of each region that is sufficiently in view.

        A half of the retina has no outer edge, so it is judged by its half of the ETDRS grid.
        """

        def area_of(samples: np.ndarray) -> float:
            return float(np.count_nonzero(samples)) * STRIDE**2

        members = self.members(pixels_of(field[1::STRIDE, 1::STRIDE]) * STRIDE + 1)
        visible = {name: area_of(member) for name, member in members.items()}
        shares = {name: visible[name] / _annulus(*radii) / self.disc.diameter**2 for name, radii in RINGS.items()}
        if self.axis:
            square_millimetre = self.millimetre**2
            subfield_areas = {
                "centre": _annulus(0, CENTRE),
                "inner": _annulus(CENTRE, INNER) / 4,
                "outer": _annulus(INNER, OUTER) / 4,
            }
            subfields = [name for name in members if name.startswith("etdrs")]
            for name in subfields:
                band = name.split("_")[1]
                shares[name] = visible[name] / subfield_areas[band] / square_millimetre
            in_grid = np.logical_or.reduce([members[name] for name in subfields])
            half_of_grid = _annulus(0, OUTER) / 2 * square_millimetre
            for half in ("superior", "inferior"):
                shares[half] = area_of(members[half] & in_grid) / half_of_grid
        return {name: visible[name] for name, share in shares.items() if share >= LEAST_IN_VIEW}


def _annulus(inner: float, outer: float) -> float:
    return math.pi * (outer**2 - inner**2)
