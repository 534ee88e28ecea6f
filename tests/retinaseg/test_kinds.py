"""Wide fields, other modalities, stretched pictures and unfamiliar ones, all drawn from the sample photograph."""

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

import retinaseg
from model_store.imaging.geometry import Circle
from tests.support.pictures import DISC, FOVEA, SIDE, dice, ellipse, fundus
from training.examples import kinds as drawn
from training.examples.augment import smooth_noise

RGB, (X, Y, WIDTH) = fundus(), DISC
WIDE, LEFT, TOP = (1300, 1500), 520, 300  # the wide picture's shape, and where the sample lies in it


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.fixture(scope="module")
def clear():
    return retinaseg.analyse(RGB)


def wide_field():
    """The sample amid a plain periphery, with a row of eyelashes below."""
    rng, cover = np.random.default_rng(0), np.zeros(WIDE, np.float32)
    colour = np.median(RGB[100:540, 100:540], (0, 1))
    periphery = colour * (1 + 0.03 * smooth_noise(rng, 30, WIDE)) * 0.9
    cover[TOP : TOP + SIDE, LEFT : LEFT + SIDE] = ellipse((SIDE, SIDE), (SIDE // 2, SIDE // 2), (295, 295))
    cover = cv2.GaussianBlur(cover, (0, 0), 6)[..., None]
    pole = np.zeros((*WIDE, 3))
    pole[TOP : TOP + SIDE, LEFT : LEFT + SIDE] = RGB[:, :SIDE]
    lashes = np.zeros(WIDE, np.float32)
    for x in range(250, 1300, 55):
        cv2.line(lashes, (x, 1300), (x + int(rng.integers(-50, 50)), 1090), 0.6, 13)
    picture = (cover * pole + (1 - cover) * periphery) * (1 - cv2.GaussianBlur(lashes, (0, 0), 3))[..., None]
    picture += rng.normal(0, 1.5, picture.shape)
    return cv2.convertScaleAbs(picture * ellipse(WIDE, (750, 650), (740, 640))[..., None])


@pytest.mark.slow
def test_a_wide_field_gives_its_poles_numbers_and_no_vessels_on_the_lashes(clear):
    found = retinaseg.analyse(wide_field())
    pole = np.s_[TOP : TOP + SIDE, LEFT : LEFT + SIDE + 24]
    assert found.picture.kind == "wide-field"
    assert "wide_field" in codes(found)
    assert dice(found.disc_mask[pole], clear.disc_mask) > 0.9
    assert found.cdr.vertical == pytest.approx(clear.cdr.vertical, abs=0.06)
    assert (found.fovea.x - LEFT, found.fovea.y - TOP) == pytest.approx(FOVEA, abs=WIDTH / 3)
    assert dice(found.vessel_mask[pole][120:520, 120:520], clear.vessel_mask[120:520, 120:520]) > 0.8
    assert found.artery_mask.any()
    assert found.vein_mask.any()
    assert not found.vessel_mask[1120:].any()


@pytest.mark.slow
def test_a_grey_wide_field_is_never_good():
    assert retinaseg.analyse(wide_field()[..., 1], task="disc-cup").quality.grade != "good"


def test_an_ordinary_photograph_is_named_and_not_doubted(clear):
    assert (clear.picture.kind, clear.quality.grade, clear.disc_quality.grade) == ("colour", "good", "good")
    assert not codes(clear) & {"unfamiliar_picture", "stretched_picture", "wide_field"}
    assert retinaseg.analyse(RGB[..., 1], task="disc-cup").picture.kind == "red-free"


def test_a_field_that_is_cut_on_all_four_sides_is_familiar():
    assert retinaseg.analyse(RGB[70:570, 40:590], task="disc-cup").picture.kind == "colour"


def test_a_grey_photograph_with_a_bright_disc_is_no_autofluorescence():
    found = retinaseg.analyse(cv2.createCLAHE(2, (8, 8)).apply(RGB[..., 1].copy()), task="disc-cup")
    assert found.picture.kind == "red-free"
    assert found.cdr.vertical


@pytest.mark.parametrize("kind", ["infrared", "autofluorescence", "angiogram"])
def test_another_modality_gets_vessels_but_no_cdr_and_no_arteries(kind, monkeypatch, clear):
    monkeypatch.setattr(drawn, "whole", lambda _, picture: picture)
    picture = getattr(drawn, kind)(
        np.random.default_rng(3), drawn.FieldPicture(RGB[:, :SIDE].copy(), Circle(*DISC), FOVEA)
    )
    found = retinaseg.analyse(picture)
    assert found.picture.kind == kind
    assert "not_a_photograph" in codes(found)
    assert found.quality.grade != "good"
    assert dice(found.vessel_mask, clear.vessel_mask[:, :SIDE]) > 0.6
    assert (found.cdr.vertical, found.artery_mask, found.row().get("crae_px")) == (None, None, None)


def test_most_of_an_angiograms_saturated_vessels_are_found(clear):
    widest = cv2.morphologyEx(clear.vessel_mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    dye = 0.5 * clear.probability("vessel") + 1.5 * cv2.GaussianBlur(widest.astype(np.float32), (0, 0), 0.7)
    grain = np.random.default_rng(0).normal(0, 3, dye.shape)
    found = retinaseg.analyse(cv2.convertScaleAbs((70 + 150 * dye + grain) * (RGB[..., 0] > 30)), task="vessel")
    assert found.picture.kind == "angiogram"
    assert found.vessel_mask[widest > 0].mean() > 0.6  # a plain negative gives 0.01


@pytest.mark.parametrize("shape", [(500, 664), (640, 500)])
def test_a_stretched_picture_is_measured_as_round(clear, shape):
    found = retinaseg.analyse(cv2.resize(RGB, shape[::-1], interpolation=cv2.INTER_AREA))
    assert "stretched_picture" in codes(found)
    assert found.vessel_mask.shape == found.disc_mask.shape == shape
    assert dice(found.disc_mask, cv2.resize(clear.disc_mask.view(np.uint8), shape[::-1]) > 0) > 0.93
    for name, within in (("arcade_angle", 6), ("disc_fovea_distance_disc_diameters", 0.12), ("disc_ovality", 0.06)):
        assert found.row()[name] == pytest.approx(clear.row()[name], abs=within), name


def test_an_unfamiliar_retina_has_masks_and_numbers_only_on_request():
    picture = RGB.copy()
    rng = np.random.default_rng(0)
    for x, y in rng.integers(180, 540, (14, 2)).tolist():  # a window's panes, mirrored in a phone's lens
        cv2.rectangle(picture, (x, y), (x + 26, y + 40), (150, 190, 250), -1)
    found, kept = (retinaseg.analyse(picture, keep_doubtful=keep) for keep in (False, True))
    assert found.picture.kind == "other"
    assert found.quality.grade == "reject"
    assert found.vessel_mask.any()
    assert (found.vessel_density, found.measurements, found.cdr.vertical, found.fovea) == (None,) * 4
    assert kept.vessel_density
    assert "unfamiliar_picture" in codes(found) & codes(kept)


def test_a_forced_picture_of_something_else_is_never_good():
    found = retinaseg.analyse(astronaut(), force=True, task="vessel")
    assert (found.picture.kind, found.quality.grade, found.vessel_density) == ("other", "reject", None)
