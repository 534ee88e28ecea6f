import math

import numpy as np
import pytest
import torch
from sklearn import metrics

from model_store.networks.mnet import Segmentation
from training.evaluation import scores
from training.evaluation.report import bootstrap
from training.fitting import losses
from training.fitting.validation import fit_interval
from training.recipe import Loss


def test_pixel_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.1
    probability = (0.3 * truth + 0.7 * rng.random(20_000) ** 3).astype(np.float32)
    found = probability > 0.4
    expected = {
        "accuracy": metrics.accuracy_score(truth, found),
        "auc": metrics.roc_auc_score(truth, probability),
        "sensitivity": metrics.recall_score(truth, found),
        "specificity": metrics.recall_score(~truth, ~found),
        "iou": metrics.jaccard_score(truth, found),
        "dice": metrics.f1_score(truth, found),
    }
    assert scores.pixel_scores(found, probability, truth) == pytest.approx(expected, abs=2e-5)


def test_centre_line_dice_ignores_width():
    truth, found = np.zeros((2, 20, 220), bool)
    truth[10, 10:210], found[9:12, 10:110] = True, True
    expected = {"centre_line_dice": 2 * 0.5 / 1.5, "centre_line_sensitivity": 0.5}
    assert scores.centre_line_scores(found, truth, True) == [pytest.approx(expected, abs=0.01)]


def test_disc_and_cup_scores_by_hand():
    disc, cup, true_cup = np.zeros((3, 10, 10), bool)
    disc[:], cup[2:8, :5], true_cup[2:6, :5] = True, True, True
    expected = {"disc_dice": 1, "cup_dice": 0.8, "cup_overlap_error": 1 / 3, "cdr": 0.6, "cdr_bias": 0.2}
    found = scores.disc_cup_scores(disc, cup, disc, true_cup)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_glaucoma_scores_by_hand():
    cdr, glaucoma = np.array([*range(10), 7.5, 8.5, 9.5, 11]), np.repeat([0, 1], [10, 4])
    assert scores.glaucoma_auc(cdr, glaucoma) == pytest.approx(37 / 40)
    assert scores.sensitivity_at_90(cdr, glaucoma) == 0.75


def test_the_bootstrap_interval_of_a_mean():
    values = np.random.default_rng(0).normal(size=400)
    estimate = bootstrap(values)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_a_fitted_interval_covers_nine_in_ten_new_cases():
    rng = np.random.default_rng(0)
    doubts = rng.uniform(0.02, 0.2, (2, 2000))
    errors = np.abs(rng.normal(0, doubts))
    cases = np.column_stack([errors[0], doubts[0]])
    interval = fit_interval([cases])
    assert np.mean(errors[1] <= interval.floor + interval.scale * doubts[1]) == pytest.approx(0.9, abs=0.02)
    assert fit_interval([cases[:8]]) is None
    assert fit_interval([cases[:5], cases[5:9]]) is not None


def test_an_easy_set_does_not_narrow_the_interval_of_a_hard_one():
    rng = np.random.default_rng(0)
    easy, hard = (np.column_stack([np.abs(rng.normal(0, noise, 500)), np.full(500, 0.1)]) for noise in (0.02, 0.08))
    interval = fit_interval([easy, hard])
    assert np.mean(hard[:, 0] <= interval.floor + interval.scale * 0.1) == pytest.approx(0.9, abs=0.01)


def test_vessel_losses_by_hand():
    target = torch.zeros(1, 4, 4, 4)
    target[0, [0, 1, 3], 0] = 1  # one artery along the top row
    ramp = torch.arange(4.0).expand(1, 3, 4, 4)
    output = Segmentation(torch.zeros(1, 2, 4, 4), (torch.zeros(1, 2, 2, 2),), 2 * ramp, -ramp)
    weights = Loss(side_outputs=0.5, artery=1, centre_line=1, structure=0.1, texture=0.2)
    expected = {
        "cross_entropy": 1.5 * math.log(2),
        "dice": 1 - 5 / 13,
        "centre_line": 2 / 5,
        "artery": math.log(2) * (4 / 104 + 0.5 / 101),
        "structure": 0.2,
        "texture": 0.3,
    }
    assert {n: v.item() for n, v in losses.vessel_losses(output, target, weights).items()} == pytest.approx(
        expected, rel=1e-4
    )
