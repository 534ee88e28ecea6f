"""The served scores, through HTTP."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from model_store.pipelines.locate import locate
from tests.support.pictures import dice, mask_of
from training.datasets import load, read_set
from training.datasets.public import READERS
from training.scores import vertical_cdr


def served(client, data, name, task, score, **query):
    def one(sample):
        reply = client.post(f"/segment/{task}", content=sample.image.read_bytes(), params=query).json()
        return score(reply, sample, sample.labels())

    with ThreadPoolExecutor(3) as threads:
        return np.mean(list(threads.map(one, [s for s in read_set(data, name, task) if s.split == "test"])), 0)


def vessel_scores(reply, _, labels):
    found, artery = mask_of(reply["mask"]), mask_of(reply["artery_mask"])
    return dice(found, labels.vessel), np.mean((artery == labels.artery)[found & (labels.artery | labels.vein)])


def test_drive(client, data, store):
    score, kinds = served(client, data, "DRIVE", "vessel", vessel_scores, artery_vein=True)
    assert score >= 0.82 and kinds >= 0.93
    assert abs(score - store.find("vessel-ag-net").manifest.scores["test"]["DRIVE"]["dice"]) < 0.002


def test_arteries_and_veins_on_hrf(client, data):
    assert served(client, data, "HRF", "vessel", vessel_scores, artery_vein=True)[1] >= 0.93


def test_origa(client, data):
    def scores(reply, sample, labels):
        interval, true_cdr = reply["cdr_interval"], vertical_cdr(labels.disc, labels.cup)
        covered = interval is not None and interval["low"] <= true_cdr <= interval["high"]
        dices = dice(mask_of(reply["disc_mask"]), labels.disc), dice(mask_of(reply["cup_mask"]), labels.cup)
        return *dices, reply["eye"] == sample.eye, covered

    disc, cup, eye, coverage = served(client, data, "ORIGA", "disc-cup", scores)
    assert disc >= 0.96 and cup >= 0.87 and eye >= 0.97 and 0.85 <= coverage <= 0.95


def test_real_photographs_pass_and_everyday_ones_do_not(data, store, run):
    passed = {True: [], False: []}
    for sample in (sample for name in READERS for sample in read_set(data, name, "locator")):
        if sample.fundus or sample.split == "test":
            passed[sample.fundus].append(locate(load(sample, None)[0], store.find("disc-locator"), run).is_fundus)
    print({fundus: f"{sum(verdicts)} of {len(verdicts)} pass" for fundus, verdicts in passed.items()})
    assert np.mean(passed[True]) >= 0.995 and np.mean(passed[False]) <= 0.01
