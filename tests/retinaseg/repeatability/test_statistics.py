import numpy as np
import pytest

from retinaseg.repeatability.pairing import Pair
from retinaseg.repeatability.statistics import compare, icc
from retinaseg.repeatability.study import study_rows


def test_a_bias_between_the_readings_counts_against_them():
    assert icc(np.array([[1, 2], [2, 3], [3, 4]]))[0] == pytest.approx(2 / 3)


def test_the_interval_holds_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    found = np.array([icc(rng.normal(0, 2, (25, 1)) + rng.normal(0, 1, (25, 2))) for _ in range(600)])
    assert np.mean((found[:, 1] < 0.8) & (found[:, 2] > 0.8)) == pytest.approx(0.95, abs=0.025)


def test_the_smallest_change_is_2_77_within_eye_deviations():
    found = compare(np.array([[9, 11], [21, 19], [39, 41], [5, np.nan]]), 1)
    assert (found.pairs, found.smallest_change) == (3, pytest.approx(2.77 * np.sqrt(2), abs=0.01))
    assert found.smallest_relative_change == pytest.approx(1.96 * np.sqrt((0.04 + 0.01 + 0.0025) / 3), abs=0.001)


def test_what_the_pairs_cannot_tell():
    assert compare(np.zeros((5, 2)), 1).icc is compare(np.array([[1, 2], [3, 4]]), 1).icc is None
    assert icc(np.array([[1, 1], [2, 2], [4, 4]])) == (1, 1, 1)
    assert compare(np.array([[-1, 1], [2, 2], [4, 4]]), 1).smallest_relative_change is None


def in_pairs(rows):
    return {Pair(f"s{k}", f"{k}", ()): (rows[k], rows[k + 1]) for k in range(0, len(rows), 2)}


def test_a_pair_of_different_eyes_has_no_part_in_any_figure():
    paired = in_pairs([{"avr": value} for value in (1, 1, 2, 2, 3, 3, 1, 9, None, 5)])
    found = study_rows(paired, list(paired)[3:])
    assert (found.pairs, found.pairs_of_different_eyes, found.pairs_left_out) == (5, 2, 0)
    assert found.columns == study_rows(dict(list(paired.items())[:3])).columns
    assert study_rows(paired, list(paired)).columns == {}


def test_rejected_photographs_are_left_out_and_failed_ones_count_as_gaps():
    rows = [{"avr": value, "quality_grade": "good"} for value in (1, 1, 2, 2, 3, 3, None, 4, 5)]
    rows += [{"avr": 0, "quality_grade": "reject"}, {}, {}]
    found = study_rows(in_pairs(rows))
    assert (found.pairs, found.pairs_left_out, list(found.columns)) == (6, 1, ["avr"])
    assert (found.columns["avr"].pairs, found.columns["avr"].icc, found.columns["avr"].share) == (3, 1, 0.727)
    assert study_rows(in_pairs(rows), with_rejects=True).columns["avr"].icc < 0.5
