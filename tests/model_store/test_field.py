import cv2
import numpy as np
import pytest

from model_store.imaging.field import find_field
from model_store.pipelines.rim_arcs import erase_rim_arcs
from tests.support.pictures import ellipse, fundus

LIT = cv2.medianBlur(fundus().max(2), 5) > 15


@pytest.mark.parametrize(("colour", "grain"), [((34, 30, 32), 0), ((22, 22, 24), 2), ((55, 52, 50), 3)])
@pytest.mark.parametrize("frame", [0, 90])
def test_a_dark_grey_surround_is_no_retina(colour, grain, frame):
    film = np.random.default_rng(0).normal(colour, grain, (700, 724, 3)).astype(np.uint8)
    film[30:-30, 30:-30][LIT] = fundus()[LIT]
    field = find_field(np.pad(film, ((frame, frame), (frame, frame), (0, 0))))
    assert field.area == pytest.approx(LIT.sum(), rel=0.03)


@pytest.mark.parametrize("grey", [False, True])
def test_a_crop_with_dim_corners_is_all_retina(grey):
    crop = fundus()[200:440, 200:440] * (1 - 0.8 * np.hypot(*np.mgrid[-0.7:0.7:240j, -0.7:0.7:240j]))[..., None]
    assert find_field(crop[..., [1, 1, 1] if grey else [0, 1, 2]].astype(np.uint8).copy()).area > 0.98 * 240**2


@pytest.mark.parametrize(("kept", "channel"), [((0, 1, 0), 1), ((1, 0, 0), 0), ((0, 1, 1), 1), ((1, 1, 0), None)])
def test_a_photograph_in_one_colour_is_shown_grey(kept, channel):
    pixels = fundus() * np.array(kept, np.uint8)
    field = find_field(pixels)
    assert field.only_channel == channel
    assert (np.ptp(field.cut(pixels, field.square, 64), axis=2).max() == 0) == (channel is not None)


def test_a_second_eye_is_the_fields_neighbour():
    field = find_field(np.hstack([fundus(), np.zeros((640, 40, 3), np.uint8), fundus()]))
    assert abs(field.square.centre[0] - field.neighbour.square.centre[0]) == pytest.approx(704, abs=6)
    assert find_field(fundus()).neighbour is None


@pytest.mark.parametrize("reflection", [True, False])
def test_an_arc_along_the_rim_is_erased_only_beside_a_reflection(reflection):
    def within(radius):
        return ellipse((1024, 1024), (512, 512), (radius, radius))

    picture = np.where(within(500)[..., None], (150, 70, 25), 0).astype(np.uint8)
    picture[within(500) & ~within(486)] = (160, 160, 120) if reflection else (150, 70, 25)
    arc, spoke = within(482) & ~within(472) & (np.arange(1024) > 850), np.zeros((1024, 1024), bool)
    spoke[508:516, 15:400] = True
    field = find_field(picture)
    vessel, arc, spoke = (field.square.cut(m * np.uint8(255), 1024, 0) for m in (arc | spoke, arc, spoke))
    erase_rim_arcs(vessel, field.cut(picture, field.square, 1024), field, field.square)
    assert vessel[arc > 230].mean() / 255 == pytest.approx(0 if reflection else 1, abs=0.02)
    assert vessel[spoke > 230].min() > 230
