"""The served scores, through HTTP."""

import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from model_store.pipelines.locate import locate
from model_store.pipelines.scene import FOVEA_DISTANCE
from tests.support.pictures import dice, mask_of, opened, saved
from training.datasets import load, read_set
from training.datasets.public import CUP_STYLES, READERS
from training.evaluation.scores import vertical_cdr


def served(client, data, name, task, score, **query):
    def one(sample):
        reply = client.post(f"/segment/{task}", content=sample.image.read_bytes(), params=query).json()
        return score(reply, sample, sample.labels())

    with ThreadPoolExecutor(3) as threads:
        return np.array(
            list(
                threads.map(one, [s for s in read_set(data, name, task) if s.split == "test" and "disc" not in s.lacks])
            )
        )


def vessel_scores(reply, _, labels):
    found, artery = mask_of(reply["mask"]), mask_of(reply["artery_mask"])
    return dice(found, labels.vessel), np.mean((artery == labels.artery)[found & (labels.artery | labels.vein)])


def test_drive(client, data, store):
    score, kinds = served(client, data, "DRIVE", "vessel", vessel_scores, artery_vein=True).mean(0)
    assert score >= 0.82
    assert kinds >= 0.93
    assert abs(score - store.find("retinaseg-vessel").manifest.scores["test"]["DRIVE"]["dice"]) < 0.002


def test_arteries_and_veins_on_hrf(client, data):
    assert served(client, data, "HRF", "vessel", vessel_scores, artery_vein=True)[:, 1].mean() >= 0.93


@pytest.fixture(scope="module")
def discs(client, data):
    """For each set in its own style, a row for each photograph. The withheld numbers are asked for too."""

    def scores(reply, sample, labels):
        interval, true_cdr = reply["cdr_interval"], vertical_cdr(labels.disc, labels.cup)
        covered = interval is not None and interval["low"] <= true_cdr <= interval["high"]
        dices = dice(mask_of(reply["disc_mask"]), labels.disc), dice(mask_of(reply["cup_mask"]), labels.cup)
        about = true_cdr, reply["cdr"]["vertical"] or 0, bool(reply["withheld"]), bool(sample.glaucoma)
        return *dices, reply["eye"] == sample.eye, covered, *about

    columns = "disc, cup, correct_eye, covered, true_cdr, cdr, withheld, glaucoma"
    return {
        name: np.rec.fromarrays(
            served(client, data, name, "disc-cup", scores, cup_style=style, keep_doubtful=True).T, names=columns
        )
        for name, style in CUP_STYLES.items()
    }


def test_origa(discs):
    rows = discs["ORIGA"]
    assert rows.disc.mean() >= 0.96
    assert rows.cup.mean() >= 0.87
    assert rows.correct_eye.mean() >= 0.97


@pytest.mark.parametrize(("name", "least"), [("ORIGA", -0.07), ("REFUGE", -0.03), ("Drishti-GS", -0.05)])
def test_large_cups_are_not_read_much_too_small(discs, name, least):
    large = discs[name][discs[name].true_cdr >= 0.7]
    assert least <= np.mean(large.cdr - large.true_cdr) <= 0.02


def test_a_styles_interval_covers_each_test_split_and_is_not_needlessly_wide(discs):
    assert all(rows.covered.mean() >= 0.86 for rows in discs.values())
    assert np.concatenate([rows.covered for rows in discs.values()]).mean() <= 0.95


def test_the_default_interval_covers_graders_of_another_style(client, data):
    def score(reply, _, labels):
        low, high = reply["cdr_interval"]["low"], reply["cdr_interval"]["high"]
        return low <= vertical_cdr(labels.disc, labels.cup) <= high, high - low

    coverage, width = served(client, data, "Drishti-GS", "disc-cup", score, keep_doubtful=True).mean(0)
    assert coverage >= 0.88
    assert width <= 0.32


def test_few_cdrs_are_withheld_and_glaucoma_is_no_reason(discs):
    assert discs["ORIGA"].withheld.mean() < 0.04
    assert discs["REFUGE"].withheld.mean() < 0.04
    cases, controls = (discs["ORIGA"].withheld[discs["ORIGA"].glaucoma == k].mean() for k in (1, 0))
    assert cases <= 2 * controls + 0.02


@pytest.mark.parametrize("name", ["repeats/1222_OD_1", "repeats/1222_OD_2", "EyeQ/images/70_left"])
def test_a_bleached_or_shadowed_disc_has_no_cdr(client, data, name):
    reply = client.post("/segment/disc-cup", content=next(data.glob(f"{name}.*")).read_bytes()).json()
    assert reply["cdr"]["vertical"] is None
    assert reply["withheld"]
    assert reply["disc_mask"]


def test_wide_fields(client, data):
    def score(reply, _, labels):
        return dice(mask_of(reply["mask"]), labels.vessel), reply["picture"]["kind"] == "wide-field"

    found, named = served(client, data, "AV-WIDE", "vessel", score).mean(0)
    assert found >= 0.74
    assert named == 1


@pytest.mark.parametrize(("name", "clear"), [("09_dr", 0.5), ("06_h", 0.35)])
def test_a_hazy_60_degree_photograph_is_no_wide_field(client, data, name, clear):
    pixels = opened(next(data.glob(f"HRF/images/{name}.*")).read_bytes())
    hazy = clear * cv2.GaussianBlur(pixels, (0, 0), 3.5) + (1 - clear) * np.array([175, 135, 95])
    hazy = np.where(cv2.medianBlur(pixels.max(2), 9)[..., None] > 14, hazy, pixels).astype(np.uint8)
    assert client.post("/segment/vessel", content=saved(hazy)).json()["picture"]["kind"] != "wide-field"


def test_other_kinds_are_named_or_doubted_and_never_refused(client, data):
    for file in sorted(data.glob("other-kinds/*/*")):
        reply = client.post("/segment/vessel", content=file.read_bytes()).json()
        assert reply["picture"]["kind"] in (file.parent.name, "other"), file
        assert reply["quality"]["grade"] != "good", file


def test_pathologically_myopic_discs(client, data):
    def score(reply, sample, labels):
        return dice(mask_of(reply["disc_mask"]), labels.disc) if "disc_mask" in reply else 0, sample.pathological

    found, pathological = served(client, data, "PALM", "disc-cup", score).T
    assert found[pathological > 0].mean() >= 0.88


@pytest.fixture(scope="module")
def scenes(data, store, run):
    """For each set, a row a photograph: its sample, is it a fundus, its fovea, its grade."""

    def row(sample):
        scene = locate(load(sample, None)[0], store.default("locator"), run)
        return sample, scene.is_fundus, scene.fovea, scene.quality.grade

    names = [name for name in READERS if name not in ("ODIR", "IDRiD-lesions")]  # those have tests of their own
    return {name: [row(s) for s in read_set(data, name, "locator") if s.fundus or s.split == "test"] for name in names}


def test_real_photographs_pass_and_everyday_ones_do_not(scenes):
    passed = {True: [], False: []}
    for sample, is_fundus, *_ in (row for rows in scenes.values() for row in rows):
        passed[sample.fundus].append(is_fundus)
    print({fundus: f"{sum(verdicts)} of {len(verdicts)} pass" for fundus, verdicts in passed.items()})
    assert np.mean(passed[True]) >= 0.995
    assert np.mean(passed[False]) <= 0.01


def test_the_fovea_on_idrid(scenes):
    marks = [(sample.labels(), fovea) for sample, _, fovea, _ in scenes["IDRiD"] if sample.split == "test"]
    radii = [math.dist(labels.fovea, labels.disc_centre) / FOVEA_DISTANCE / 2 for labels, _ in marks]
    assert np.mean([bool(f) and math.dist(f, x.fovea) <= r for (x, f), r in zip(marks, radii, strict=True)]) >= 0.96


@pytest.mark.parametrize(("name", "most"), [("DRIVE", 0.03), ("HRF", 0.03), ("REFUGE", 0.03), ("ORIGA", 0.06)])
def test_sound_photographs_are_rarely_rejected(scenes, name, most):
    """About one in twenty-five of ORIGA's photographs is too hazy for its vessel measures."""
    assert np.mean([grade == "reject" for sample, *_, grade in scenes[name] if sample.split == "test"]) < most
