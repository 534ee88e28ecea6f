from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from retinaseg import Refusal
from retinaseg.calibration import advice
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import Target
from retinaseg.calibration.readings import Reading
from retinaseg.calibration.roc import Scores
from retinaseg.calibration.screening import screen


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr("retinaseg.calibration.roc.RESAMPLES", 400)


def drawn(seed, count=100):
    rng, is_case = np.random.default_rng(seed), np.arange(count) < 0.4 * count
    return rng.normal(0.4 + 0.15 * is_case, 0.1).round(2), is_case


def readings(values, is_case, people=None):
    return [
        Reading(
            Graded(f"{k}", None, has_glaucoma=bool(case), person=people and people[k]),
            cdr=cdr,
            problem="Dark." * (not cdr),
        )
        for k, (cdr, case) in enumerate(zip(values, is_case, strict=True))
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_auc_and_the_cut_offs_are_scikit_learns_with_ties(seed):
    values, is_case = drawn(seed)
    scores, least = Scores(values, is_case, np.arange(100)), [0.8, 0.9, 0.95, 1][seed % 4]
    assert scores.auc() == pytest.approx(roc_auc_score(is_case, values))
    false, true, _ = roc_curve(is_case, values, drop_intermediate=False)
    referred = values >= scores.short_threshold(Target("sensitivity", least), 2)
    assert referred[is_case].mean() >= least
    assert referred[~is_case].mean() == false[true >= least].min()
    assert referred[is_case].mean() == true[false == referred[~is_case].mean()].max()
    referred = values >= (scores.short_threshold(Target("specificity", least), 2) or np.inf)
    assert referred[is_case].mean() == true[false <= 1 - least + 1e-9].max()
    assert referred[~is_case].mean() <= 1 - least + 1e-9
    assert referred[~is_case].mean() == false[true == referred[is_case].mean()].min()


def test_a_cut_off_finds_every_case_that_costs_no_specificity():
    found = screen(readings([0.6, 0.7, 0.8, 0.85, 0.9] + [0.3] * 5, np.arange(10) < 5), Target("sensitivity", 0.6))
    assert found.cdr_vertical.sensitivity.value == 1
    assert found.cdr_vertical.specificity.value == 1


def test_five_cases_leave_a_perfect_auc_uncertain():
    auc = screen(readings([0.7] * 5 + [0.3] * 5, np.arange(10) < 5), None).auc
    assert (auc.value, auc.high) == (1, 1)
    assert 0.6 < auc.low < 0.7


def test_the_aucs_interval_covers_the_truth_in_small_samples(monkeypatch):
    monkeypatch.setattr("retinaseg.calibration.roc.RESAMPLES", 20)
    rng = np.random.default_rng(0)
    is_case = np.arange(15) < 5
    shift = 2**0.5 * norm.ppf(0.9)  # for a true AUC of 0.9
    estimates = [Scores(rng.normal(shift * is_case), is_case, np.arange(15)).auc_estimate() for _ in range(200)]
    assert np.mean([each.low <= 0.9 <= each.high for each in estimates]) >= 0.95


def test_a_persons_identical_eyes_do_not_narrow_the_intervals():
    values, is_case = drawn(0)
    both = np.repeat(values, 2), np.repeat(is_case, 2)
    sets = readings(values, is_case), readings(*both, [f"p{k // 2}" for k in range(200)]), readings(*both)
    found = [screen(each, Target("sensitivity", 0.8)) for each in sets]
    for estimates in zip(
        *((f.auc, f.cdr_vertical.sensitivity, f.cdr_vertical.specificity) for f in found), strict=True
    ):
        one_eye, people, eyes = (each.high - each.low for each in estimates)
        assert people == pytest.approx(one_eye, rel=0.15)
        assert eyes < 0.85 * people
    assert [each.people for each in found] == [None, 100, None]


def test_a_perfect_sensitivity_still_has_an_interval():
    found = screen(readings([0.7] * 10 + [0.3] * 10, [True] * 10 + [False] * 10), Target("sensitivity", 1))
    assert (found.cdr_vertical.threshold.value, found.cdr_percentile) == (0.5, None)
    assert found.cdr_vertical.sensitivity.low == pytest.approx(0.025**0.1)
    assert "figures are rough" in found.warnings[0]


def test_retakes_are_counted_by_diagnosis_and_a_person_takes_the_more_urgent_eye():
    values = [0.7, None] * 5 + [None, None] + [0.3, 0.3] * 4 + [0.3, None]
    found = screen(readings(values, np.arange(22) < 12, [f"p{k // 2}" for k in range(22)]), Target("specificity", 1))
    assert advice.decision_rows(found.cdr_vertical) == [
        ("photographs of cases", "5", "0", "7", "0"),
        ("photographs of controls", "0", "0", "1", "9"),
        ("people with glaucoma", "5", "0", "1", "0"),
        ("people without", "0", "0", "1", "4"),
    ]
    assert "58% of the cases' photographs gave no CDR" in found.warnings[-1]


def test_an_eye_with_other_disease_is_counted_as_a_review_unless_it_is_referred():
    diseased = [
        replace(each, needs_review=True) for each in readings([0.7] * 5 + [0.3] * 5 + [None], np.arange(11) < 5)
    ]
    counts = screen(diseased, Target("sensitivity", 1)).cdr_vertical.photographs
    assert counts.cases.refer == 5
    assert counts.controls.review == 6


def test_what_gives_no_cut_off_says_why():
    values, is_case = drawn(0)
    for diagnoses, warned in ((~is_case, "Check which value"), (np.arange(100) % 2 == 0, "better than chance")):
        found = screen(readings(values, diagnoses), Target("sensitivity", 0.8))
        assert found.cdr_vertical is None
        assert warned in found.warnings[0]
        assert "No cut-off is advised" in advice.screening_verdict(found)
    found = screen(readings([*values[:-1], 0.99], is_case), Target("specificity", 1))
    assert "No cut-off gives" in advice.screening_verdict(found)
    with pytest.raises(Refusal, match=r"(?s)Usable: 4 and 60.*0: Dark"):
        screen(readings([None] * 36 + list(values[36:]), is_case), None)
