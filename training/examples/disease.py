"""Drawn disease of the disc and the retina. Pictures are RGB, uint8, and `disc` is in their pixels."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from model_store.imaging.geometry import Circle
from training.examples.augment import log_uniform, smooth_noise


def _depth(rng: Generator, shape: tuple[int, ...], x: float, y: float, radius: float, ragged: float) -> np.ndarray:
    """How many pixels each place lies within a ragged oval: negative outside it."""
    dy, dx = np.ogrid[: shape[0], : shape[1]]
    stretch = log_uniform(rng, 0.85, 1.2)
    distance = cv2.sqrt((((dx - x) * stretch) ** 2).astype(np.float32) + (((dy - y) / stretch) ** 2).astype(np.float32))
    cells = int(np.clip(1.5 * shape[0] / radius, 4, 64))
    return radius * (1 + ragged * smooth_noise(rng, cells, shape)[..., 0]) - distance


def _soft(depth: np.ndarray, width: float) -> np.ndarray:
    return np.clip(0.5 + depth / np.float32(max(width, 1)), 0, 1)[..., None]


def without_vessels(picture: np.ndarray, disc: Circle) -> tuple[np.ndarray, np.ndarray]:
    """The tissue's own colour, and the share of it that the vessels let through. Their product is the picture."""
    side = int(disc.diameter / 11) | 1
    closed = cv2.morphologyEx(picture, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    tissue = cv2.blur(closed, (side, side)).astype(np.float32) + 1
    return tissue, picture / tissue


def with_atrophy(rng: Generator, picture: np.ndarray, mask: np.ndarray, disc: Circle) -> np.ndarray:
    """A pale or grey crescent or ring against the disc, whose `mask` is 0 to 255. Vessels run on over it."""
    radius = disc.diameter / 2
    grown = log_uniform(rng, 0.12, 1.3)
    angle = rng.normal(math.pi * rng.integers(2), 0.7)
    offset = radius * grown * rng.uniform(0.3, 1.3)
    x, y = disc.x + offset * math.cos(angle), disc.y + offset * math.sin(angle)
    depth = _depth(rng, picture.shape, x, y, radius * (1 + grown * rng.uniform(0.3, 1)), rng.uniform(0, 0.08))
    tissue, vessels = without_vessels(picture, disc)
    level = cv2.mean(tissue, mask=mask)[0] * rng.uniform(0.65, 1.25)
    colour = level * np.cumprod([1, rng.uniform(0.62, 0.92), rng.uniform(0.5, 0.85)]).astype(np.float32)
    mottling = 1 + rng.uniform(0, 0.12) * smooth_noise(rng, int(np.clip(9 * len(mask) / radius, 4, 128)), mask.shape)
    if rng.random() < 0.4:  # pigment along the edge
        mottling = mottling * (1 - rng.uniform(0.2, 0.6) * np.exp(-((depth / (0.07 * radius)) ** 2)))[..., None]
    outside = 1 - cv2.GaussianBlur(mask, (0, 0), radius * rng.uniform(0.02, 0.06))[..., None] / np.float32(255)
    cover = _soft(depth, radius * rng.uniform(0.05, 0.3)) * outside * np.float32(rng.uniform(0.5, 1))
    return cv2.convertScaleAbs((tissue + cover * (colour * mottling - tissue)) * vessels)


def with_swelling(rng: Generator, picture: np.ndarray, rim: np.ndarray, disc: Circle, swollen: bool) -> np.ndarray:
    """The rim's colour all over the disc, so that it has no cup. A swollen disc's edge is lost too."""
    tissue, vessels = without_vessels(picture, disc)
    colour = np.percentile(tissue[rim], rng.uniform(20, 55), axis=0).astype(np.float32)
    reach, softness = (rng.uniform(1.05, 1.35), rng.uniform(0.3, 0.8)) if swollen else (rng.uniform(0.85, 0.95), 0.25)
    depth = _depth(rng, picture.shape, disc.x, disc.y, reach * disc.diameter / 2, 0.02)
    cover = _soft(depth, softness * disc.diameter / 2)
    uneven = 1 + rng.uniform(0, 0.04) * smooth_noise(rng, int(np.clip(4 * len(rim) / disc.diameter, 4, 64)), rim.shape)
    faded = vessels + cover * np.float32(rng.uniform(0, 0.4)) * (1 - vessels)
    return cv2.convertScaleAbs((tissue + cover * (colour * uneven - tissue)) * faded)


def with_lost_margin(rng: Generator, picture: np.ndarray, rim: np.ndarray, disc: Circle) -> np.ndarray:
    """A swollen disc whose colour fades into the retina's with no edge. It may keep a small cup."""
    tissue, vessels = without_vessels(with_swelling(rng, picture, rim, disc, swollen=True), disc)
    lit = np.atleast_3d(picture.max(2) > 6).astype(np.float32)
    softness = disc.diameter * rng.uniform(0.06, 0.2)
    lit_nearby = np.atleast_3d(cv2.GaussianBlur(lit, (0, 0), softness))
    engorged = np.minimum(vessels, 1) ** np.float32(rng.uniform(1, 2))
    faded = cv2.GaussianBlur(tissue * lit, (0, 0), softness) / (lit_nearby + 1e-3) * engorged * lit
    around = _soft(_depth(rng, picture.shape, disc.x, disc.y, 1.1 * disc.diameter, 0), 0.4 * disc.diameter)
    cup = _soft(_depth(rng, picture.shape, disc.x, disc.y, disc.diameter * rng.uniform(0.02, 0.2), 0.1), softness)
    return cv2.convertScaleAbs(picture + around * (1 - cup) * (faded - picture))


def with_even_pallor(rng: Generator, picture: np.ndarray, mask: np.ndarray, disc: Circle) -> np.ndarray:
    """A shallow cup: the tissue within the disc's `mask` is drawn towards its mean colour, and the vessels stay."""
    tissue, vessels = without_vessels(picture, disc)
    colour = np.array(cv2.mean(tissue, mask=mask)[:3], np.float32)
    side = int(disc.diameter / 16) | 1
    cover = cv2.blur(mask, (side, side))[..., None] * np.float32(rng.uniform(0.3, 0.8) / 255)
    return cv2.convertScaleAbs((tissue + cover * (colour - tissue)) * vessels)


def with_pale_patch(rng: Generator, picture: np.ndarray, mask: np.ndarray, diameter: float) -> np.ndarray:
    """A scar, an exudate or a reflection that is about as large and bright as a disc, anywhere but on the disc."""
    x, y = len(picture) * rng.uniform(0.2, 0.8, 2)
    radius = diameter / 2 * log_uniform(rng, 0.5, 1.6)
    depth = _depth(rng, picture.shape, x, y, radius, rng.choice([0, 0.05, 0.2]))
    cover = _soft(depth, radius * rng.uniform(0.1, 0.7)) * np.float32(rng.uniform(0.5, 1)) * (picture[..., :1] > 6)
    if cover[mask > 127].any():
        return picture
    colour = rng.uniform(200, 270) * np.cumprod([1, rng.uniform(0.7, 0.98), rng.uniform(0.5, 0.95)])
    return cv2.convertScaleAbs(picture + cover * (colour.astype(np.float32) - picture))


def with_scars(rng: Generator, picture: np.ndarray, spared: np.ndarray, diameter: float) -> np.ndarray:
    """Dark spots of about a fovea's size, some in a pale halo, anywhere but on `spared` (0 to 255).

    `diameter` is a disc's usual diameter in the picture.
    """
    scarred = picture.astype(np.float32)
    for _ in range(rng.integers(1, 5)):
        x, y = len(picture) * rng.uniform(0.1, 0.9, 2)
        radius = diameter / 2 * log_uniform(rng, 0.2, 0.9)
        depth = _depth(rng, picture.shape, x, y, radius, rng.uniform(0.05, 0.35))
        halo = _soft(depth + radius * rng.uniform(0, 1.2), radius * 0.2)
        if halo[spared > 60].any():
            continue
        if rng.random() < 0.5:
            scarred *= 1 + halo * np.float32(rng.uniform(0.3, 1)) * np.array([0.1, 0.5, 0.7], np.float32)
        is_blood = rng.random() < 0.3  # blood lets red light through, and pigment does not
        absorbed = rng.uniform(0.35, 0.8) * np.array([0.35, 1, 0.8] if is_blood else [1, 0.8, 0.6])
        scarred *= 1 - _soft(depth, radius * rng.uniform(0.1, 0.8)) * absorbed.astype(np.float32)
    return cv2.convertScaleAbs(scarred)


def _streaks(rng: Generator, shape: tuple[int, ...], x: float, y: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's distance and angle from (x, y), and unit noise that is drawn out along the rays, as fibres are."""
    rows, columns = np.indices(shape[:2], np.float32)
    distance, angle = cv2.cartToPolar(columns - np.float32(x), rows - np.float32(y))
    noise = rng.standard_normal((int(rng.integers(50, 160)), 24), np.float32)
    along = distance / shape[0] * np.float32(rng.uniform(8, 20))
    across = angle / np.float32(2 * math.pi) * len(noise)
    return distance, angle, cv2.remap(noise, along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _turn_from(angle: np.ndarray, direction: float) -> np.ndarray:
    """How far each angle is from a direction, either way, in radians."""
    return np.abs((angle - direction + math.pi) % (2 * math.pi) - math.pi)


def with_myelin(rng: Generator, picture: np.ndarray, disc: Circle) -> np.ndarray:
    """White, feathered patches that start at the disc's edge, most often above and below it."""
    distance, angle, streaks = _streaks(rng, picture.shape, disc.x, disc.y)
    radius = distance / (disc.diameter / 2)
    cover = np.zeros_like(radius)
    for _ in range(rng.integers(1, 3)):
        aside = _turn_from(angle, rng.normal(rng.choice([0.5, 1.5]) * math.pi, 0.5)) / rng.uniform(0.3, 1.1)
        reach = 0.9 + rng.uniform(0.4, 1.5) * (1 - aside**2) * (1 + 0.2 * streaks)
        cover = np.maximum(cover, np.clip(4 * (reach - radius), 0, 1) * np.clip(5 * (radius - 0.65), 0, 1))
    tissue, vessels = without_vessels(picture, disc)
    colour = min(255, tissue[..., 0].max() * 1.1) * np.cumprod([1, rng.uniform(0.8, 1), rng.uniform(0.6, 0.9)])
    cover = cv2.GaussianBlur(cover, (0, 0), disc.diameter * rng.uniform(0.02, 0.07))
    cover = cover[..., None] * rng.uniform(0.7, 1) * (picture[..., :1] > 6)
    return cv2.convertScaleAbs((tissue + cover * (colour - tissue)) * vessels)


def with_vein_occlusion(rng: Generator, picture: np.ndarray) -> tuple[np.ndarray, float]:
    """A sector of flame haemorrhages and blots, in a whole field. Also returns the share that it covers."""
    side = len(picture)
    x = side * (0.5 + rng.choice([-1, 1]) * rng.uniform(0.1, 0.35))
    y = side * rng.uniform(0.4, 0.6)
    distance, angle, streaks = _streaks(rng, picture.shape, x, y)
    towards_middle = math.atan2(side / 2 - y, side / 2 - x)
    aside = _turn_from(angle, towards_middle + rng.uniform(-1, 1)) / log_uniform(rng, 0.3, 2.2)
    extent = np.minimum(1 - aside, 1 - distance / (side * rng.uniform(0.3, 0.95)))
    blots = smooth_noise(rng, int(rng.integers(8, 40)), picture.shape)[..., 0]
    streaked = rng.uniform(0.2, 0.9)
    texture = streaked * streaks + (1 - streaked) * blots
    cover = np.clip(3 * extent + 0.6 * texture, 0, 1) * np.clip(rng.uniform(0.5, 1) + 0.5 * texture, 0, 1)
    cover *= np.clip(distance / (0.05 * side) - 1, 0, 1)
    absorbed = rng.uniform(0.5, 0.8) * np.array([rng.uniform(0.25, 0.7), 1, rng.uniform(0.4, 0.9)])
    lit = picture.max(2) > 6
    return cv2.convertScaleAbs(picture * (1 - cover[..., None] * absorbed)), float(np.mean(cover[lit] > 0.4))
