"""Where graders end the cup. Along each ray from the cup's centre, its radius over the disc's is raised to a power."""

from contextlib import suppress
from typing import Literal

import numpy as np

from model_store.imaging.cdr import extent
from model_store.imaging.geometry import Circle, sample_rays

CupStyle = Literal["narrow", "wide"] | float
POWERS = {"narrow": 1.0, "wide": 1 / 1.3}  # REFUGE's graders and ORIGA's, from the two sets' median CDRs
LEAST_POWER, MOST_POWER = 0.25, 4.0
RAYS = 360
ANGLES = np.linspace(-np.pi, np.pi, RAYS, endpoint=False)


def power_of(style: CupStyle) -> float:
    return POWERS[style] if isinstance(style, str) else style


def nearest_style(power: float) -> str:
    return min(POWERS, key=lambda name: abs(POWERS[name] - power))


def radii(mask: np.ndarray, x: float, y: float) -> np.ndarray:
    """How far a mask of 0 to 255 reaches from (x, y) at each of `ANGLES`, finer than a pixel."""
    steps = np.linspace(0, np.hypot(*mask.shape), 1024, dtype=np.float32)
    along = sample_rays(mask, x, y, ANGLES, steps) / 255
    return np.maximum((along.sum(1) - along[:, 0] / 2) * steps[1], 1e-3)


def at_angles(values: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """One value for each of `ANGLES`, read in the directions (dx, dy)."""
    return np.interp(np.arctan2(dy, dx), np.append(ANGLES, np.pi), np.append(values, values[0])).astype(np.float32)


def _rays(disc: np.ndarray, cup: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """At each of `ANGLES`, the disc's radius and the cup's share of it. Then each pixel's dx and dy from the centre."""
    centre = Circle.of(np.ascontiguousarray(cup))
    outer, inner = (radii(mask * np.uint8(255), centre.x, centre.y) for mask in (disc, cup))
    dy, dx = np.ogrid[: disc.shape[0], : disc.shape[1]]
    dx, dy = (dx + 0.5 - centre.x).astype(np.float32), (dy + 0.5 - centre.y).astype(np.float32)
    return outer, np.minimum(inner / outer, 1), dx, dy


def restyled(disc: np.ndarray, cup: np.ndarray, power: float) -> np.ndarray:
    """The cup's mask in another style: a power under 1 widens it. The masks are boolean."""
    if power == 1 or (box := extent(disc)) is None or not cup[box.window].any():
        return cup
    outer, share, dx, dy = _rays(disc[box.window], cup[box.window])
    styled = np.zeros_like(cup)
    styled[box.window] = (np.hypot(dx, dy) < at_angles(outer * share**power, dx, dy)) & disc[box.window]
    return styled


def vertical_cdrs(disc: np.ndarray, cup: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The vertical CDR that `restyled` gives at each power, for the price of one. There must be a cup in the disc."""
    box = extent(disc)
    assert box is not None
    outer, share, dx, dy = _rays(disc[box.window], cup[box.window])
    depth = np.maximum(np.hypot(dx, dy) / at_angles(outer, dx, dy), 1e-6)
    # A pixel is in the cup while depth < share ** power, so each row has a power at which it leaves.
    leaves = np.log(depth) / np.minimum(np.log(at_angles(share, dx, dy)), -1e-9)
    return ((leaves * disc[box.window]).max(1) > powers[:, None]).sum(1) / box.height


def parse_style(given: str | float) -> CupStyle:
    """`narrow` or `wide`, in any case, or a power."""
    if (name := str(given).strip().lower()) in POWERS:
        return "narrow" if name == "narrow" else "wide"
    with suppress(ValueError):
        if LEAST_POWER <= (power := float(name)) <= MOST_POWER:
            return power
    raise ValueError(f"a cup style is narrow, wide, or a number from {LEAST_POWER:g} to {MOST_POWER:g}")
