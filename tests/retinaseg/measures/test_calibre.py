"""Widths from the picture, under a mask that has them wrong."""

import cv2
import numpy as np
import pytest

from tests.support.vessels import DISC, X, across_and_along, measured, spokes

WIDTHS = [13.4, 11.7, 10.2, 8.6, 7.3, 6.1, 3.5]
MASK = spokes(7, [1.15 * width for width in WIDTHS])


@pytest.fixture(scope="module")
def light():
    """Round vessels on an even retina. A vessel's width is taken at half its depth."""
    depth = np.zeros(X.shape, np.float32)
    for k, width in enumerate(WIDTHS):
        across, along = across_and_along(7 + 50 * k)
        depth += (along > 90) * 0.03 * width * np.sqrt((1 - 3 * (across / width) ** 2).clip(0))
    return 150 * np.exp(-depth)


def crae(light, blur=0.8):
    grain = np.random.default_rng(0).standard_normal(X.shape, np.float32)
    return measured(MASK, MASK, DISC, green=(cv2.GaussianBlur(light, (0, 0), blur) + grain).astype(np.uint8)).crae


def test_widths_finer_than_a_pixel(light):
    ratios = np.divide(crae(light).widths_px, WIDTHS[:6])
    assert ratios == pytest.approx(0.95, abs=0.025)  # the bar that fits a round vessel is a little the narrower


@pytest.mark.parametrize(
    ("degrade", "blur", "most"),
    [
        (lambda light: 0.4 * light + 100, 0.8, 0.03),
        (lambda light: light * (0.6 + X / 900).clip(0.2, 1), 0.8, 0.03),
        (lambda light: light, 2.3, 0.05),
        (lambda light: light, 3.7, 0.1),
    ],
    ids=["haze", "shadow", "blur", "strong blur"],
)
def test_degrading_a_picture_leaves_the_widths(light, degrade, blur, most):
    assert crae(degrade(light), blur).value.px == pytest.approx(crae(light).value.px, rel=most)


def test_a_picture_that_shows_nothing_leaves_the_masks_widths():
    blank = measured(MASK, MASK, DISC, green=np.full(X.shape, 255, np.uint8))
    assert blank.crae == measured(MASK, MASK, DISC).crae


def test_the_wide_ring_takes_its_widths_from_the_picture_too(light):
    found = measured(MASK, MASK, DISC, green=cv2.GaussianBlur(light, (0, 0), 2).astype(np.uint8))
    assert found.crae_wide.widths_px == pytest.approx(found.crae.widths_px, rel=0.02)
