"""How the vessels and the pallor have moved between two aligned pictures of a disc.

A network can outline one cup in two ways, as it does on an overexposed disc. When a cup really grows, the pictures
differ too: the vessels that bend over its edge move outwards, and its pallor spreads. Optical flow (Farnebäck 2003)
follows each of the two, so that a change in the outlines can be checked against the pictures.
"""

from collections.abc import Iterator

import cv2
import numpy as np

REACH = 1.6  # the pictures' side in disc diameters
SIZE = 256  # their side in pixels. Every length below is in these pixels.
VESSEL_FILLER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (19, 19))  # wider than any vessel
FLOW_WINDOW = 25
FLOW_SMOOTHING = 4


def movements(earlier: np.ndarray, later: np.ndarray) -> Iterator[np.ndarray]:
    """Yields two maps for `cv2.remap`, which give the place in `earlier` of each pixel of `later`.

    The first follows the vessels, and the second the pallor.
    """
    places = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))
    for layer in (_vessels, _pallor):
        flow = cv2.calcOpticalFlowFarneback(
            layer(later),
            layer(earlier),
            np.zeros_like(places),
            pyr_scale=0.5,
            levels=3,
            winsize=FLOW_WINDOW,
            iterations=4,
            poly_n=5,
            poly_sigma=1.2,
            flags=cv2.OPTFLOW_FARNEBACK_GAUSSIAN,
        )
        yield places + _smoothed(flow, FLOW_SMOOTHING)


def _vessels(picture: np.ndarray) -> np.ndarray:
    return _detail(picture, finest=1.5, coarsest=8, surround=12)


def _pallor(picture: np.ndarray) -> np.ndarray:
    return _detail(cv2.morphologyEx(picture, cv2.MORPH_CLOSE, VESSEL_FILLER), finest=2, coarsest=20, surround=30)


def _detail(picture: np.ndarray, finest: float, coarsest: float, surround: float) -> np.ndarray:
    """The detail between two scales, divided by its strength in the surround, so that the exposure doesn't count.

    Red is left out, because it is burnt out on most discs.
    """
    grey = picture[..., 1:].mean(2, dtype=np.float32)
    detail = _smoothed(grey, finest) - _smoothed(grey, coarsest)
    energy = _smoothed(detail**2, surround)
    strength = np.sqrt(energy + 0.1 * energy.mean() + 0.1)  # the added terms keep noise in flat parts small
    around_mid_grey = 128 + 40 * detail / strength
    return around_mid_grey.clip(0, 255).astype(np.uint8)


def _smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)
