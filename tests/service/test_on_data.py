"""The served scores, through HTTP."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from model_store.pipelines.locate import locate
from tests.support.pictures import dice, mask_of
from training.datasets import load, read_set
from training.datasets.public import CUP_STYLES, READERS
from training.evaluation.scores import vertical_cdr
from training.examples.locator import FOVEA_DISTANCE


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
    assert score >= 0.82 and kinds >= 0.93
    assert abs(score - store.find("retinaseg-vessel").manifest.scores["test"]["DRIVE"]["dice"]) < 0.002


def test_arteries_and_veins_on_hrf(client, data):
    assert served(client, data, "HRF", "vessel", vessel_scores, artery_vein=True)[:, 1].mean() >= 0.93


@pytest.fixture(scope="module")
def discs(client, data):
    """For each set in its style, a row a photograph: disc Dice, cup Dice, the eye is right, the interval covers."""

    def scores(reply, sample, labels):
        interval, true_cdr = reply["cdr_interval"], vertical_cdr(labels.disc, labels.cup)
        covered = interval is not None and interval["low"] <= true_cdr <= interval["high"]
        dices = dice(mask_of(reply["disc_mask"]), labels.disc), dice(mask_of(reply["cup_mask"]), labels.cup)
        return *dices, reply["eye"] == sample.eye, covered

    return {name: served(client, data, name, "disc-cup", scores, cup_style=style) for name, style in CUP_STYLES.items()}


def test_origa(discs):
    disc, cup, eye, _ = discs["ORIGA"].mean(0)
    assert disc >= 0.96 and cup >= 0.87 and eye >= 0.97


def test_the_interval_covers_the_test_splits(discs):
    assert 0.85 <= np.concatenate(list(discs.values()))[:, 3].mean() <= 0.95


def test_the_interval_is_too_narrow_for_no_test_split(discs):
    assert all(rows[:, 3].mean() >= 0.86 for rows in discs.values())


@pytest.mark.xfail(strict=True, reason="It is too wide for Drishti-GS: docs/results.md gives each set's coverage")
def test_the_interval_covers_each_test_split(discs):
    assert all(0.85 <= rows[:, 3].mean() <= 0.95 for rows in discs.values())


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

    return {
        name: [row(s) for s in read_set(data, name, "locator") if s.fundus or s.split == "test"] for name in READERS
    }


def test_real_photographs_pass_and_everyday_ones_do_not(scenes):
    passed = {True: [], False: []}
    for sample, is_fundus, *_ in (row for rows in scenes.values() for row in rows):
        passed[sample.fundus].append(is_fundus)
    print({fundus: f"{sum(verdicts)} of {len(verdicts)} pass" for fundus, verdicts in passed.items()})
    assert np.mean(passed[True]) >= 0.995 and np.mean(passed[False]) <= 0.01


def test_the_fovea_on_idrid(scenes):
    marks = [(sample.labels(), fovea) for sample, _, fovea, _ in scenes["IDRiD"] if sample.split == "test"]
    radii = [math.dist(labels.fovea, labels.disc_centre) / FOVEA_DISTANCE / 2 for labels, _ in marks]
    assert np.mean([bool(f) and math.dist(f, x.fovea) <= r for (x, f), r in zip(marks, radii, strict=True)]) >= 0.96


HAZY = pytest.mark.xfail(strict=True, reason="Some of its photographs are hazy: docs/results.md gives the share")


@pytest.mark.parametrize("name", ["DRIVE", "HRF", pytest.param("ORIGA", marks=HAZY), "REFUGE"])
def test_sound_photographs_are_rarely_rejected(scenes, name):
    assert np.mean([grade == "reject" for sample, *_, grade in scenes[name] if sample.split == "test"]) < 0.03
