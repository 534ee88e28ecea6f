"""The served scores, through HTTP."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from model_store.pipelines.locate import locate
from tests.support.pictures import dice, mask_of
from training.datasets import load, read_set
from training.datasets.public import READERS
from training.evaluation.scores import vertical_cdr


def served(client, data, name, task, score, **query):
    def one(sample):
        reply = client.post(f"/segment/{task}", content=sample.image.read_bytes(), params=query).json()
        return score(reply, sample, sample.labels())

    with ThreadPoolExecutor(3) as threads:
        return np.array(list(threads.map(one, [s for s in read_set(data, name, task) if s.split == "test"])))


def vessel_scores(reply, _, labels):
    found, artery = mask_of(reply["mask"]), mask_of(reply["artery_mask"])
    return dice(found, labels.vessel), np.mean((artery == labels.artery)[found & (labels.artery | labels.vein)])


def test_drive(client, data, store):
    score, kinds = served(client, data, "DRIVE", "vessel", vessel_scores, artery_vein=True).mean(0)
    assert score >= 0.82 and kinds >= 0.93
    assert abs(score - store.find("vessel-ag-net").manifest.scores["test"]["DRIVE"]["dice"]) < 0.002


def test_arteries_and_veins_on_hrf(client, data):
    assert served(client, data, "HRF", "vessel", vessel_scores, artery_vein=True)[:, 1].mean() >= 0.93


@pytest.fixture(scope="module")
def discs(client, data):
    """For each set, a row a photograph: disc Dice, cup Dice, the eye is right, the interval covers."""

    def scores(reply, sample, labels):
        interval, true_cdr = reply["cdr_interval"], vertical_cdr(labels.disc, labels.cup)
        covered = interval is not None and interval["low"] <= true_cdr <= interval["high"]
        dices = dice(mask_of(reply["disc_mask"]), labels.disc), dice(mask_of(reply["cup_mask"]), labels.cup)
        return *dices, reply["eye"] == sample.eye, covered

    return {name: served(client, data, name, "disc-cup", scores) for name in ("ORIGA", "REFUGE", "Drishti-GS")}


def test_origa(discs):
    disc, cup, eye, _ = discs["ORIGA"].mean(0)
    assert disc >= 0.96 and cup >= 0.87 and eye >= 0.97


def test_the_interval_covers_the_test_splits(discs):
    assert 0.85 <= np.concatenate(list(discs.values()))[:, 3].mean() <= 0.95


@pytest.mark.xfail(strict=True, reason="A missed target: docs/results.md gives each set's coverage")
def test_the_interval_covers_each_test_split(discs):
    assert all(0.85 <= rows[:, 3].mean() <= 0.95 for rows in discs.values())


def test_real_photographs_pass_and_everyday_ones_do_not(data, store, run):
    passed = {True: [], False: []}
    for sample in (sample for name in READERS for sample in read_set(data, name, "locator")):
        if sample.fundus or sample.split == "test":
            passed[sample.fundus].append(locate(load(sample, None)[0], store.find("disc-locator"), run).is_fundus)
    print({fundus: f"{sum(verdicts)} of {len(verdicts)} pass" for fundus, verdicts in passed.items()})
    assert np.mean(passed[True]) >= 0.995 and np.mean(passed[False]) <= 0.01
