import numpy as np
import pytest

from retinaseg.errors import UsageError
from retinaseg.visits import MEASURES, ComparisonNumbers, fit_thresholds, judge, read_thresholds
from retinaseg.visits.records import Change


def unchanged_eyes(count, seed):
    """Each change has a noise of 0.02 that all pairs share, and an uncertainty of its own."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        changes = {}
        for measure, own in zip(MEASURES, rng.uniform(0, 0.04, 4), strict=True):
            change = rng.normal(0, np.hypot(0.02, own))
            changes[measure] = Change(earlier=1, later=1 + change, change=change, uncertainty=own, smallest_change=0)
        yield ComparisonNumbers(same_eye=True, changes=changes)


def test_fitted_thresholds_hold_the_false_alarms_of_the_whole_eye_to_five_percent():
    thresholds = fit_thresholds(unchanged_eyes(400, 0))
    judged = [judge(numbers, thresholds) for numbers in unchanged_eyes(2000, 1)]
    assert 0.025 < np.mean([bool(numbers.changed) for numbers in judged]) < 0.065
    by_uncertainty = sorted((numbers.changes["vein_calibre"] for numbers in judged), key=lambda one: one.uncertainty)
    assert by_uncertainty[-1].smallest_change > 2 * by_uncertainty[0].smallest_change


def test_too_few_pairs_keep_the_shipped_thresholds_and_other_eyes_do_not_count():
    fitted = fit_thresholds([*unchanged_eyes(9, 0), ComparisonNumbers(same_eye=False)])
    assert fitted.pairs == dict.fromkeys(MEASURES, 0)
    assert fitted.measures["cdr_vertical"].noise == read_thresholds().measures["cdr_vertical"].noise


def test_a_file_of_thresholds_is_read_or_refused_with_the_remedy(tmp_path):
    thresholds, file = fit_thresholds(unchanged_eyes(20, 0)), tmp_path / "thresholds.json"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_text(thresholds.model_dump_json(), encoding)
        assert read_thresholds(file) == thresholds
    file.write_text('{"measures": {}}')
    with pytest.raises(UsageError, match=r"no threshold for cdr_vertical.*retinaseg repeatability"):
        read_thresholds(file)
    with pytest.raises(UsageError, match="can't be read"):
        read_thresholds(tmp_path / "absent.json")
