"""The neuroretinal rim: the distance from the cup's edge to the disc's, along rays from the disc's centre."""

import numpy as np

from model_store.imaging.geometry import Circle, sample_rays
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.disc import Rim
from retinaseg.measures.units import Units

RAYS = np.radians(np.arange(360) - 90)  # ray k points k degrees clockwise from the top of the picture
STEPS = 600  # samples along each ray
LEAST_WIDTH = 0.5  # pixels: a narrower sector has no rim, and so breaks every rule that it is part of


def edge_distances(mask: np.ndarray, centre: Circle) -> np.ndarray:
    """How far from the centre each ray leaves the mask for the last time, or 0 where the ray never meets it."""
    step = 0.75 * max(mask.shape) / STEPS
    radii = (np.arange(STEPS) + 0.5) * step
    inside = sample_rays(mask * np.uint8(255), centre.x, centre.y, RAYS, radii) > 127  # a row for each ray
    steps_to_last_exit = STEPS - inside[:, ::-1].argmax(1)
    return np.where(inside.any(1), steps_to_last_exit, 0) * step


def measure_rim(disc: np.ndarray, cup: np.ndarray, eye: Eye | None, pixel_size_um: float | None) -> Rim:
    """The masks should be cut to the disc's bounding box, because the steps along a ray grow with their size."""
    centre = Circle.of(disc)
    units = Units(1, centre.diameter, pixel_size_um)
    disc_radii = edge_distances(disc, centre)
    widths = (disc_radii - edge_distances(cup, centre)).clip(min=0)
    diameters = disc_radii + np.roll(disc_radii, 180)  # each ray with its opposite
    ratios = (widths / diameters.clip(min=1)).clip(max=0.5)

    def sector(middle: int) -> float:
        """The mean width over the 90 degrees around this ray."""
        return round(float(widths.take(np.arange(middle - 45, middle + 46), mode="wrap").mean()), 2)

    superior, right, inferior, left = map(sector, (0, 90, 180, 270))
    nasal, temporal = (right, left) if eye == "right" else (left, right)
    return Rim.model_validate(
        {
            "inferior": units.length(inferior),
            "superior": units.length(superior),
            "nasal": units.length(nasal) if eye else None,
            "temporal": units.length(temporal) if eye else None,
            "narrowest_ratio": ratios.min(),
            "narrowest_angle": int(ratios.argmin()),
            "isnt": inferior >= superior >= nasal >= temporal >= LEAST_WIDTH if eye else None,
            "ist": inferior >= superior >= temporal >= LEAST_WIDTH if eye else None,
            "is": inferior >= superior >= LEAST_WIDTH,
            "profile_px": widths[::5].round(2).tolist(),
            **units.area_fields(int(np.count_nonzero(disc & ~cup))),
        }
    )
