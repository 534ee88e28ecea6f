"""Whether the disc can be read, whatever the rest of the photograph is like.

Disease must not lower the grade. A large cup is pale and has few vessels in it, so the light and the vessels are judged
at the disc's edge and around it, not within the cup.
"""

import math

import cv2
import numpy as np

from model_store.imaging.field import DIM
from model_store.imaging.geometry import Circle, Ellipse, Square, resize, sample_rays
from model_store.imaging.percentiles import percentiles
from model_store.manifest import Grading
from model_store.pipelines.quality import Quality, capped, score_of, with_reasons
from model_store.pipelines.scene import FOVEA_DISTANCE, Scene

SIZE = 128  # the crop is judged at this size, at which the disc is about 80 pixels wide
RAYS = 32
DARK = 60  # a level of green, 0 to 255. In a darker disc, faint vessels are blamed on a shadow and not on haze.
NAMED_FROM = 1  # a reason is named if its features lower the grade's logit by so much
# The features that the grade weighs, by the reason that is given when they lower it. More of each is worse.
FEATURES_BY_REASON = {
    "overexposed": ("burnt", "burnt_rim", "brightness"),
    "shadow": ("darkness", "uneven_light"),
    "haze": ("faint_lines", "faintest_lines"),
    "blur": ("soft_lines",),
    "low_resolution": ("pixel_size",),
    "unclear_outline": (
        *("doubt", "outline_blur", "miss", "disagreement"),
        *("ovality", "irregularity", "oversize", "undersize", "pale_rim"),
    ),
    "cut_off": ("cut",),
}


def disc_features(
    scene: Scene, crop: np.ndarray, square: Square, outline: np.ndarray, disc: Circle
) -> dict[str, float]:
    """What a `Grading` weighs. `crop` shows `square` as the network saw it, and `outline` is the disc's mask in it.

    `disc` is the outline's circle in the photograph.
    """
    picture = resize(crop, (SIZE, SIZE))
    visible = scene.view.mask(square, SIZE, min(scene.view.leeway, 0))
    gain = float(np.clip(DIM / max(scene.view.highlight, 1), 1, 8))
    return (
        _light_and_vessels(picture, visible, disc.into(square, SIZE), gain)
        | _margin(picture, visible, resize(outline.astype(np.float32), (SIZE, SIZE)), disc.into(square, SIZE))
        | _shape(outline)
        | _size(disc, scene.fovea)
        | {"myopia": float("myopia" in scene.findings)}
    )


def _light_and_vessels(picture: np.ndarray, visible: np.ndarray, disc: Circle, gain: float) -> dict[str, float]:
    """How the disc is lit, and how plain the vessels at its edge are. A dim picture was brightened by `gain`."""
    green = picture[..., 1].astype(np.float32)
    centres = np.arange(SIZE, dtype=np.float32) + 0.5
    rows = centres[:, None] - disc.y
    columns = centres - disc.x
    radius = np.sqrt(rows**2 + columns**2) / (disc.diameter / 2)
    is_sideways = np.abs(columns) > np.abs(rows)
    is_upright = ~is_sideways
    sectors = is_sideways & (columns > 0), is_upright & (rows > 0), is_sideways & (columns < 0), is_upright & (rows < 0)
    inside = cv2.erode(visible, np.ones((11, 11), np.uint8)) > 0

    def ring(inner: float, outer: float) -> np.ndarray:
        part = (radius >= inner) & (radius < outer) & inside
        return part if part.sum() > 50 else radius < max(outer, radius.min() + 1e-3)

    def log_contrast(lines: np.ndarray, part: np.ndarray) -> float:
        return float(np.log(percentiles(lines[part], 95)[0] + 1e-3))

    whole = ring(0, 1)
    rim = ring(0.75, 1)
    edge = ring(0.7, 1.35)
    quarters = [edge & sector for sector in sectors]
    quarters = [part for part in quarters if part.sum() > 50] or [edge]
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.8, 1.6, 4))
    thin, thick = (np.maximum(band, 0) / (coarse + 12) for band in (middle - fine, coarse - middle))
    vessel_contrast = log_contrast(thick, edge)
    return {
        "burnt": float(np.mean(green[whole] > 240)),
        "burnt_rim": float(np.mean(green[rim] > 225)),
        "brightness": max(0.0, float(percentiles(green[rim], 50)[0]) / 100 - 1.5),
        "darkness": float(np.log(max(1, 40 * gain / (percentiles(coarse[whole], 25)[0] + 1)))),
        "uneven_light": float(np.ptp(np.log([coarse[part].mean() + 5 for part in quarters]))),
        "faint_lines": max(0, -2.6 - vessel_contrast),
        "faintest_lines": max(0, -3 - min(log_contrast(thick, part) for part in quarters)),
        "soft_lines": vessel_contrast - log_contrast(thin, edge),
        "vessel_contrast": vessel_contrast,
        "level": float(percentiles(green[whole], 50)[0]),
        "cut": float(np.mean(_ring_of(visible, disc, 0.95) == 0)),
        "cut_beside": float(np.mean(_ring_of(visible, disc, 1.2) == 0)),
    }


def _ring_of(picture: np.ndarray, disc: Circle, radius: float) -> np.ndarray:
    """The picture's values on a circle around the disc's centre. `radius` is in disc radii."""
    angles = np.linspace(0, 2 * np.pi, 4 * RAYS, endpoint=False)
    return sample_rays(picture, disc.x, disc.y, angles, np.array([radius * disc.diameter / 2]))


def _margin(picture: np.ndarray, visible: np.ndarray, outline: np.ndarray, disc: Circle) -> dict[str, float]:
    """How the tissue's colour changes along rays from the disc's centre. A swollen disc has no step at its margin."""
    without_vessels = cv2.morphologyEx(picture, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    tissue = np.log(cv2.GaussianBlur(without_vessels, (0, 0), 1).astype(np.float32) + 8)
    angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    radii = np.arange(SIZE // 2)
    rays = sample_rays(tissue, disc.x, disc.y, angles, radii)
    edges = sample_rays(outline, disc.x, disc.y, angles, radii).sum(1)  # each ray's length within the outline
    is_whole = sample_rays(visible, disc.x, disc.y, angles, radii)[:, : round(0.62 * disc.diameter) + 1].all(1)

    def at(share: float) -> np.ndarray:
        """Each ray's logarithm of red, green and blue, at a share of its distance to the outline."""
        places = np.minimum(np.round(share * edges).astype(int), len(radii) - 1)
        colours = rays[np.arange(RAYS), places]
        return colours[is_whole] if is_whole.any() else colours

    steps = np.abs(np.diff([at(share) for share in (0.76, 0.88, 1, 1.12, 1.24)], axis=0))[..., :2].sum(2)
    sharpest = np.log(percentiles(steps.max(0), 25, 75) + 0.01)
    centre = np.maximum(at(0.15), at(0.35))[:, 1]
    rim = at(0.85)[:, 1]
    return {
        "weak_margin": float(sharpest[0]),
        "strong_margin": float(sharpest[1]),
        "pale_rim": float(max(0, percentiles(rim, 90)[0] - np.median(centre))),
    }


def _shape(outline: np.ndarray) -> dict[str, float]:
    """An outline that takes in atrophy or myelinated fibres is seldom round."""
    ellipse = Ellipse.of(outline)
    ellipse_area = math.pi / 4 * ellipse.long_axis * ellipse.short_axis  # no shape with its moments has a larger area
    return {
        "ovality": math.log(ellipse.long_axis / ellipse.short_axis) ** 2,
        "irregularity": math.sqrt(max(0, 1 - np.count_nonzero(outline) / ellipse_area)),
    }


def _size(disc: Circle, fovea: tuple[float, float] | None) -> dict[str, float]:
    """The outline's size in pixels, and beside the size that its distance from the fovea suggests."""
    expected = math.dist((disc.x, disc.y), fovea) / FOVEA_DISTANCE if fovea else disc.diameter
    excess = float(np.clip(math.log(disc.diameter / max(expected, 1)), -0.7, 0.7))
    return {"pixel_size": 1 / disc.diameter, "oversize": max(0, excess) ** 2, "undersize": min(0, excess) ** 2}


def graded_disc(features: dict[str, float], grading: Grading) -> Quality:
    """The regression's score, with the reasons whose features lowered it most. Each fault rejects the disc alone."""

    def harm(name: str) -> float:
        return grading.weights.get(name, 0) * (grading.usual.get(name, 0) - features[name])

    harms = {reason: sum(map(harm, names)) for reason, names in FEATURES_BY_REASON.items()}
    quality = with_reasons(score_of(features, grading), harms, NAMED_FROM)
    faults = [reason for reason, fault in grading.faults.items() if fault.of(features) > 0]
    for reason in faults:
        quality = capped(quality, "reject", reason)
    reasons = [*faults, *quality.reasons]
    if features["level"] < DARK:
        reasons = ["shadow" if reason == "haze" else reason for reason in reasons]
    return Quality(quality.score, quality.grade, tuple(dict.fromkeys(reasons)))
