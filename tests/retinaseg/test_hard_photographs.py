"""What disease, bad light and other people's software make of a photograph gets the right answer, or a warning."""

import cv2
import numpy as np
import pytest

import retinaseg
from model_store.imaging.field import Field
from model_store.imaging.geometry import Square
from retinaseg.result.measuring import touches_edge
from tests.support.pictures import DISC, dice, ellipse, fundus

RGB, (X, Y, WIDTH) = fundus(), DISC
LIT = (cv2.medianBlur(RGB.max(2), 5) > 15)[..., None]


def laid(colour, cover, picture=RGB):
    return cv2.convertScaleAbs(picture + np.atleast_3d(cover) * LIT * (np.asarray(colour, float) - picture))


def spot(x, y, radius, softness):
    return cv2.GaussianBlur(ellipse(RGB.shape[:2], (x, y), (radius, radius)).astype(np.float32), (0, 0), softness)


def equalised(channel):
    return cv2.createCLAHE(3.5, (8, 8)).apply(channel)


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.fixture(scope="module")
def clear():
    return retinaseg.analyse(RGB)


@pytest.mark.parametrize(
    "picture",
    [
        equalised(RGB[..., 1].copy()),
        cv2.merge(list(map(equalised, cv2.split(RGB)))),
        RGB * np.array([0, 1, 0], np.uint8),
        laid((235, 200, 160), 0.85 * spot(X + 25, Y, 78, 2) * (1 - spot(X, Y, WIDTH / 2 + 2, 2))),
    ],
    ids=["equalised green", "equalised", "green alone", "atrophy"],
)
def test_the_disc_is_the_clear_photographs(clear, picture):
    assert dice(retinaseg.analyse(picture, task="disc-cup").disc_mask, clear.disc_mask) > 0.9


def test_green_alone_has_no_vessel_along_the_rim(clear):
    rim = LIT[..., 0] & ~cv2.erode(LIT.view(np.uint8), np.ones((13, 13), np.uint8)).view(bool)
    found = retinaseg.analyse(RGB * np.array([0, 1, 0], np.uint8), task="vessel").vessel_mask
    assert dice(found, clear.vessel_mask) > 0.8
    assert found[rim].mean() < 0.1


def test_on_film_the_density_holds_and_a_cut_disc_is_seen(clear):
    def filmed(inside):
        return np.pad(np.where(inside, RGB, (33, 31, 34)).astype(np.uint8), ((60, 60), (80, 80), (0, 0)))

    assert retinaseg.analyse(filmed(LIT)).vessel_density == pytest.approx(clear.vessel_density, rel=0.05)
    cut = ellipse(RGB.shape[:2], (X + 195, Y), (220, 220))[..., None]
    assert "disc_at_edge" in codes(retinaseg.analyse(filmed(cut & LIT), task="disc-cup"))


def hazy(cover):
    return laid((180, 140, 100), cover, cv2.GaussianBlur(RGB, (0, 0), 1.8))


def test_dense_haze_is_a_poor_photograph_and_no_refusal():
    found = retinaseg.analyse(hazy(0.9), task="vessel")
    assert "poor_quality" in codes(found)
    assert "haze" in found.quality.reasons


@pytest.mark.parametrize("cover", [0.7, 0.8])
def test_haze_is_warned_of_and_a_density_that_is_given_holds(clear, cover):
    found = retinaseg.analyse(hazy(cover), task="vessel")
    assert "haze" in found.quality.reasons
    assert codes(found) & {"blurred", "poor_quality"}
    assert found.vessel_density in (None, pytest.approx(clear.vessel_density, rel=0.1))


def test_a_flare_over_the_disc_is_warned_of_and_swaps_no_eye():
    found = retinaseg.analyse(laid((245, 240, 235), 0.8 * spot(X + 40, Y, 130, 45)), task="disc-cup")
    assert found.eye != "right"
    assert found.cdr.vertical is None
    assert "disc_unreadable" in codes(found)


def test_a_thumbnail_has_no_vessel_measures():
    found = retinaseg.analyse(cv2.resize(RGB, None, fx=0.26, fy=0.26, interpolation=cv2.INTER_AREA), task="vessel")
    assert "low_resolution" in found.quality.reasons
    assert found.vessel_density is None
    assert found.vessel_mask.any()


def test_a_pale_patch_is_no_disc():
    with pytest.raises(retinaseg.Refusal, match="No optic disc"):
        retinaseg.analyse(laid((250, 220, 150), 0.8 * spot(440, 220, 45, 5))[:, 220:], task="disc-cup")


def test_a_disc_without_a_cup_has_a_cdr_near_0_or_none(clear):
    vessels = RGB / cv2.morphologyEx(RGB, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8)).clip(1)
    rim = np.percentile(RGB[clear.disc_mask & ~clear.cup_mask], 45, axis=0)
    found = retinaseg.analyse(laid(rim * vessels, spot(X, Y, 0.62 * WIDTH, 9)), task="disc-cup")
    assert (found.cdr.vertical or 0) < 0.2


def test_without_its_local_mean_the_original_is_asked_for():
    flattened = cv2.addWeighted(RGB, 4, cv2.GaussianBlur(RGB, (0, 0), 12), -4, 128)
    with pytest.raises(retinaseg.Refusal, match="send the original"):
        retinaseg.analyse(np.where(LIT, flattened, 128))


def test_a_tight_crop_keeps_its_cdr_and_is_not_rejected(clear):
    found = retinaseg.analyse(RGB[Y - 75 : Y + 75, X - 75 : X + 75], task="disc-cup")
    assert found.cdr.vertical == pytest.approx(clear.cdr.vertical, abs=0.06)
    assert found.quality.grade == "usable"
    assert "too_little_retina" in found.quality.reasons


@pytest.mark.parametrize(("leeway", "warned"), [(-6, True), (6, False)])
def test_a_disc_that_ends_where_the_field_is_blacked_out_is_at_the_edge(leeway, warned):
    corners = np.array([(0, 0), (600, 0), (600, 600), (0, 600)], np.float32)
    field = Field(corners, Square(0, 0, 600), (600, 600), 200, leeway)
    assert touches_edge(ellipse((600, 600), (48, 300), (41, 41)), field) == warned
