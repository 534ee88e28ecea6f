"""Whether the disc can be read, whatever the rest of the photograph is like.

Disease must not lower the grade. A large cup is pale and has few vessels in it, so the light and the vessels are judged
at the disc's edge and around it, not within the cup.
"""

import cv2
import numpy as np

from model_store.imaging.field import DIM
from model_store.imaging.geometry import Circle, Square, resize
from model_store.imaging.percentiles import percentiles
from model_store.manifest import Grading
from model_store.pipelines.quality import Quality, capped, score_of, with_reasons
from model_store.pipelines.scene import Scene

SIZE = 128  # the crop is judged at this size, at which the disc is about 80 pixels wide
SECTORS = 4
FEWEST_PIXELS = 25  # across the disc. With fewer, a pixel more at each edge of the cup moves the CDR by over 0.08.
MOST_BURNT_RIM = 0.4  # the share of the rim that may be clipped. It is under 0.21 in 99% of clear photographs.
FAINTEST_LINES = 1.4  # the vessels have a quarter of their usual contrast. It is under 1 in 99% of clear photographs.
MOST_DOUBT = 0.6  # the network can't tell whether there is a cup. It is under 0.55 in 99% of clear photographs.
DARK = 60  # a level of green, 0 to 255
MOST_CUT = 0.12  # the share of the disc's edge that may lie outside the field


def disc_signs(scene: Scene, crop: np.ndarray, square: Square, disc: Circle) -> dict[str, float]:
    """What a `Grading` weighs. `crop` shows `square` as the network saw it."""
    green, circle = resize(crop, (SIZE, SIZE))[..., 1].astype(np.float32), disc.into(square, SIZE)
    rows, columns = np.indices(green.shape, np.float32) + 0.5 - np.array([circle.y, circle.x])[:, None, None]
    radius = np.hypot(rows, columns) / (circle.diameter / 2)
    sector = ((np.arctan2(rows, columns) / (2 * np.pi) + 1 / (2 * SECTORS)) % 1 * SECTORS).astype(int)
    visible = scene.view.mask(square, SIZE, min(scene.view.leeway, 0))
    inside = cv2.erode(visible, np.ones((11, 11), np.uint8)) > 0

    def ring(inner: float, outer: float) -> np.ndarray:
        part = (radius >= inner) & (radius < outer) & inside
        return part if part.sum() > 50 else radius < outer

    whole, rim, edge = ring(0, 1), ring(0.75, 1), ring(0.7, 1.35)
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.8, 1.6, 4))
    thin, thick = (np.maximum(band, 0) / (coarse + 12) for band in (middle - fine, coarse - middle))
    parts = [part for k in range(SECTORS) if (part := edge & (sector == k)).sum() > 50] or [edge]
    light = np.log([coarse[part].mean() + 5 for part in parts])
    gain = np.clip(DIM / max(scene.view.highlight, 1), 1, 8)

    def lines(contrast: np.ndarray, part: np.ndarray) -> float:
        return float(np.log(percentiles(contrast[part], 95)[0] + 1e-3))

    return {
        "burnt": float(np.mean(green[whole] > 240)),
        "burnt_rim": float(np.mean(green[rim] > 225)),
        "brightness": float(np.clip(np.median(green[rim]) / 100 - 1.5, 0, None)),
        "darkness": float(np.log(max(1, 40 * gain / (percentiles(coarse[whole], 25)[0] + 1)))),
        "uneven_light": float(np.ptp(light)),
        "faint_lines": max(0, -2.6 - lines(thick, edge)),
        "faintest_lines": max(0, -3 - min(lines(thick, part) for part in parts)),
        "soft_lines": lines(thick, edge) - lines(thin, edge),
        "level": float(np.median(green[whole])),
        "pixels": disc.diameter,
        "cut": float(np.mean(visible[np.abs(radius - 0.95) < 0.05] == 0)),
    }


def graded_disc(signs: dict[str, float], grading: Grading) -> Quality:
    veil = "shadow" if signs["level"] < DARK else "haze"  # what makes the vessels faint
    flaws = {  # each from about 0 to 1, only to name the cause
        "overexposed": max(signs["burnt_rim"], signs["burnt"] - 0.2, signs["brightness"] / 2),
        "shadow": max(signs["darkness"] / 1.5, signs["uneven_light"] - 0.7),
        "blur": signs["soft_lines"] - 1,
        "unclear_outline": max(signs["outline_blur"], signs["miss"], signs["doubt"] / 2) - 0.1,
    }
    flaws[veil] = max(flaws.get(veil, 0), signs["faint_lines"] / 3)
    quality = with_reasons(score_of(signs, grading), flaws)
    # The network was trained to give stable outlines despite flaws, so the fit misses some discs that can't be read.
    limits = {
        "overexposed": signs["burnt_rim"] > MOST_BURNT_RIM,
        veil: signs["faint_lines"] > FAINTEST_LINES,
        "low_resolution": signs["pixels"] < FEWEST_PIXELS,
        "unclear_outline": signs["doubt"] > MOST_DOUBT,
        "cut_off": signs["cut"] > MOST_CUT,
    }
    for reason in (reason for reason, is_past in limits.items() if is_past):
        quality = capped(quality, "reject", reason)
    return quality
