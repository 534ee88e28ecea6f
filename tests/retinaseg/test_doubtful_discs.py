"""A disc that can't be read has its numbers withheld, and a diseased or tightly cropped one does not."""

import cv2
import numpy as np
import pytest

import retinaseg
from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import Photograph
from model_store.manifest import HealthyEyes
from tests.support.pictures import DISC, fundus
from training.evaluation.degradations import degraded_copy
from training.finishing.healthy_eyes import as_if_unseen

RGB, (X, Y, WIDTH) = fundus(), DISC


def disc_of(picture, **options):
    return retinaseg.analyse(picture, task="disc-cup", **options)


@pytest.fixture(scope="module")
def clear():
    return disc_of(RGB)


def bleached(picture, x, y):
    return picture * (1 + 1.6 / (1 + (x**2 + y**2) ** 4))


def shadowed(picture, x, y):
    """So deep that the sensor keeps only the disc's glow."""
    depth = 1 / (1 + ((x**2 + y**2) / 9) ** 2)
    return picture * (1 - depth) + 0.25 * depth * cv2.GaussianBlur(picture, (0, 0), 8)


@pytest.mark.parametrize(("degrade", "reason"), [(bleached, "overexposed"), (shadowed, "shadow")])
def test_an_unreadable_disc_has_masks_and_numbers_only_on_request(degrade, reason):
    picture = degraded_copy(Photograph(RGB), degrade, Circle(*DISC)).pixels
    found, kept = disc_of(picture), disc_of(picture, keep_doubtful=True)
    assert found.disc_quality.grade == "reject"
    assert found.disc_quality.reasons[0] == reason
    assert found.disc_mask.any()
    assert (found.cdr.vertical, found.cdr_interval, found.cdr_percentile, found.rim) == (None,) * 4
    assert found.row()["cdr_withheld"] == kept.row()["cdr_withheld"] == "disc_unreadable"
    assert "disc_uncertain" not in found.row()["warnings"]
    assert kept.cdr.vertical is not None or "no_cup" in kept.row()["warnings"]


def test_a_clear_disc_is_read_however_poor_the_rest_is(clear):
    def dark_beyond_the_disc(picture, x, y):
        return picture * (0.08 + 0.92 / (1 + ((x**2 + y**2) / 12) ** 3))

    found = retinaseg.analyse(degraded_copy(Photograph(RGB), dark_beyond_the_disc, Circle(*DISC)).pixels)
    assert found.vessel_density is None
    assert "poor_quality" in found.row()["vessels_withheld"]
    assert found.cdr.vertical == pytest.approx(clear.cdr.vertical, abs=0.06)


@pytest.mark.parametrize("half", [60, 75, 95])
def test_a_tight_crop_of_a_clear_disc_is_good(half):
    assert disc_of(RGB[Y - half : Y + half, X - half : X + half]).disc_quality.grade == "good"


def test_the_default_interval_holds_each_styles_and_the_percentile_has_no_style(clear):
    for style in ("narrow", "wide"):
        styled = disc_of(RGB, cup_style=style)
        assert styled.cdr_percentile == clear.cdr_percentile
        assert 0 <= clear.cdr_percentile <= 100
        assert clear.cdr_interval.low < styled.cdr.vertical < clear.cdr_interval.high
        assert styled.cdr_interval.high - styled.cdr_interval.low < clear.cdr_interval.high - clear.cdr_interval.low


def test_the_percentile_is_the_share_of_smaller_cdrs():
    eyes = HealthyEyes(population="four eyes", cdrs=(0.2, 0.3, 0.4, 0.5))
    assert [eyes.percentile(cdr) for cdr in (0.1, 0.3, 0.45, 0.9)] == [0, 25, 75, 100]


def test_training_eyes_are_given_the_spread_of_unseen_ones():
    rng, trained = np.random.default_rng(0), np.arange(4000) < 3000
    graders = rng.normal(0.5, 0.1, 4000)
    ours = graders + np.where(trained, rng.normal(0, 0.02, 4000), rng.normal(-0.03, 0.06, 4000))
    errors = (as_if_unseen(ours, graders, trained) - graders)[trained]
    assert (errors.mean(), errors.std()) == pytest.approx((-0.03, 0.06), abs=0.006)
