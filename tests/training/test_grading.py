import numpy as np
import pytest
from scipy.special import expit

from model_store.pipelines.quality import REJECT_BELOW, score_of
from training.finishing.grading import Rated, cross_validated, fit_grading


def test_the_fit_finds_the_sign_that_counts():
    signs = np.random.default_rng(0).random((2000, 2))
    grading = fit_grading([Rated({"a": a, "b": b}, expit(2 - 5 * a)) for a, b in signs])
    assert (grading.weights["a"], grading.weights["b"], grading.bias) == pytest.approx((-5, 0, 2), abs=0.1)


@pytest.mark.parametrize(("telling", "low", "high"), [(9, 0.9, 1), (0, 0.2, 0.7)])
def test_cross_validation_gives_no_credit_for_knowing_a_patient(telling, low, high):
    rng, rows = np.random.default_rng(0), []
    for patient in range(40):
        signs = dict(zip(map(str, range(60)), rng.normal(size=60), strict=True)) | {"lines": telling * (patient % 2)}
        rows += [Rated(signs, float(1 - patient % 2), str(patient))] * 2
    assert low <= cross_validated(rows)["reject_auc"] <= high


def test_a_fatal_flaw_rejects_whatever_the_other_signs_say():
    rows = [Rated({"haze": haze, "lines": float(haze < 0.52)}, float(haze < 0.52)) for haze in np.linspace(0.01, 1, 99)]
    grading = fit_grading(rows)
    assert grading.fatal == {"haze": 0.55}
    assert score_of({"haze": 0.7, "lines": 9}, grading) < REJECT_BELOW
