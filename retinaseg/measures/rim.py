"""The neuroretinal rim, along rays from the disc's centre."""

import cv2
import numpy as np

from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import Eye
from retinaseg.measures.units import Units
from retinaseg.result.records import Rim

ANGLES = np.arange(360)  # degrees clockwise from the top of the picture
STEPS = 600


def _reach(mask: np.ndarray, centre: Circle, length: float) -> np.ndarray:
    """How far out each ray leaves the mask for the last time; 0 where it never meets it."""
    radii = (np.arange(STEPS) + 0.5) * length / STEPS
    x = centre.x - 0.5 + np.outer(np.sin(np.radians(ANGLES)), radii)
    y = centre.y - 0.5 - np.outer(np.cos(np.radians(ANGLES)), radii)
    inside = cv2.remap(mask * np.uint8(255), x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR) > 127
    return np.where(inside.any(1), STEPS - inside[:, ::-1].argmax(1), 0) * length / STEPS


def measure_rim(disc: np.ndarray, cup: np.ndarray, eye: Eye | None, pixel_size_um: float | None) -> Rim:
    """The masks may be cut to the disc's bounding box."""
    centre = Circle.of(disc)
    outer, inner = (_reach(mask, centre, 0.75 * max(disc.shape)) for mask in (disc, cup))
    widths, units = (outer - inner).clip(min=0), Units(1, centre.diameter, pixel_size_um)
    ratios = (widths / (outer + np.roll(outer, 180)).clip(min=1)).clip(max=0.5)

    def sector(middle: int) -> float:
        return round(float(widths.take(np.arange(middle - 45, middle + 46), mode="wrap").mean()), 2)

    superior, right, inferior, left = map(sector, (0, 90, 180, 270))
    nasal, temporal = (right, left) if eye == "right" else (left, right)
    return Rim.model_validate(
        {
            "inferior": units.length(inferior),
            "superior": units.length(superior),
            "nasal": eye and units.length(nasal),
            "temporal": eye and units.length(temporal),
            "narrowest_ratio": ratios.min(),
            "narrowest_angle": int(ratios.argmin()),
            "isnt": eye and inferior >= superior >= nasal >= temporal,
            "ist": eye and inferior >= superior >= temporal,
            "is": inferior >= superior,
            "profile_px": widths[::5].round(2).tolist(),
        }
    )
