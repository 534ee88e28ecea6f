"""Disease is noticed, and does not make a photograph unfamiliar. It is drawn on the sample, or comes from ODIR."""

from collections import defaultdict

import cv2
import numpy as np
import pytest

import retinaseg
from model_store.imaging.geometry import Circle
from model_store.pipelines.locate import locate_unstretched
from tests.support.pictures import DISC, FOVEA, SIDE, fundus
from training.datasets import load, read_set
from training.evaluation.diseased import finding_scores
from training.examples.disease import with_lost_margin, with_vein_occlusion

RGB = fundus()[:, :SIDE].copy()
DISEASE = {"retinal_lesions", "myopic_changes", "hidden_by_lesions", "swollen_disc"}


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.fixture(scope="module")
def clear():
    return retinaseg.analyse(RGB)


def test_a_healthy_eye_and_a_crop_of_its_disc_are_not_warned_of(clear):
    x, y, width = DISC
    assert not codes(clear) & DISEASE
    assert not codes(retinaseg.analyse(RGB[y - width : y + width, x - width : x + width])) & DISEASE


def test_bleeding_over_much_of_the_retina_withholds_the_vessel_measures():
    drawn = (with_vein_occlusion(np.random.default_rng(seed), RGB) for seed in range(50))
    picture = next(picture for picture, share in drawn if share > 0.35)
    found = retinaseg.analyse(picture)
    assert {"retinal_lesions", "hidden_by_lesions"} <= codes(found)
    assert found.picture.kind == "colour"
    assert (found.vessel_density, found.measurements) == (None, None)
    assert found.vessel_mask.any()


def test_a_swollen_disc_has_its_own_reason_and_is_for_review(clear):
    picture = with_lost_margin(np.random.default_rng(0), RGB, clear.disc_mask & ~clear.cup_mask, Circle(*DISC))
    found = retinaseg.analyse(picture, task="disc-cup")
    assert found.disc_quality.reasons[0] == "swollen"
    assert found.cdr.vertical is None
    assert codes(found) & {"swollen_disc", "disc_unreadable", "disc_uncertain"} == {"swollen_disc"}
    assert retinaseg.screen([picture], refer_cdr=0.7).referral == "review"


def test_a_dense_cataract_is_a_hazy_colour_photograph():
    lit = (cv2.medianBlur(RGB.max(2), 5) > 15)[..., None]
    veiled = 0.12 * cv2.GaussianBlur(RGB, (0, 0), 5) + 0.88 * np.array([150, 95, 50])
    found = retinaseg.analyse((veiled * lit).astype(np.uint8))
    assert found.picture.kind == "colour"
    assert (found.quality.grade, found.quality.reasons[0]) == ("reject", "haze")


def test_a_yellow_cast_changes_neither_the_kind_nor_the_density(clear):
    found = retinaseg.analyse(cv2.transform(RGB, np.diag([0.75, 1.7, 0.1])), task="vessel")
    assert found.picture.kind == "colour"
    assert found.vessel_density == pytest.approx(clear.vessel_density, rel=0.1)


def test_a_scar_does_not_attract_the_fovea():
    scar = cv2.circle(np.zeros(RGB.shape[:2], np.float32), (round(FOVEA[0]) + 150, round(FOVEA[1]) + 20), 22, 0.7, -1)
    picture = (RGB * (1 - cv2.GaussianBlur(scar, (0, 0), 5))[..., None]).astype(np.uint8)
    fovea = retinaseg.analyse(picture, task="disc-cup").fovea
    assert (fovea.x, fovea.y) == pytest.approx(FOVEA, abs=DISC[2] / 3)


@pytest.fixture(scope="module")
def odir(data, store, run):
    """The mean of each score over ODIR's test patients."""
    if not (data / "ODIR").is_dir():
        pytest.skip("RETINASEG_DATA has no ODIR")
    scores = defaultdict(list)
    for sample in read_set(data, "ODIR", "locator"):
        if sample.split == "test":
            scene = locate_unstretched(load(sample, None)[0], store.default("locator"), run)
            for name, score in finding_scores(sample, scene).items():
                scores[name].append(score)
    return {name: np.mean(values) for name, values in scores.items()}


def test_odirs_diseased_eyes_are_noticed(odir):
    assert odir["lesions_warned"] >= 0.7
    assert odir["myopia_warned"] >= 0.85
    assert odir["normal_eye_warned"] < 0.05


@pytest.mark.xfail(strict=True, reason="5 of its 77 cataracts are refused or called unfamiliar")
def test_odirs_cataracts_are_familiar(odir):
    assert odir["cataract_refused_or_unfamiliar"] <= 0.05
