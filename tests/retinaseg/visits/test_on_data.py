import numpy as np

import retinaseg
from retinaseg.catalogue.figures import Half
from retinaseg.files.photographs import find_photographs
from retinaseg.repeatability.pairing import find_pairs
from retinaseg.repeatability.statistics import smallest_change
from training.visits.study import DIFFERENT, UNCHANGED, Study
from training.visits.tables import as_markdown


def test_real_pairs_are_aligned_and_steady_and_other_eyes_are_told_apart(data, tmp_path):
    study = Study(retinaseg.analyse)
    for pair in find_pairs(find_photographs([data / "repeats"], tmp_path), print, Half.second)[1:11]:
        study.add_pair(pair, altered=False)
    for one, other in study.different_eyes(20):
        study.add_different_eyes(one, other)
    unchanged = study.cases.pop(UNCHANGED)
    assert len(unchanged) >= 7
    assert study.unmatched == []
    assert sum(bool(numbers.changed) for numbers in unchanged) <= 1
    for name in ("artery_calibre", "vein_calibre"):
        assert smallest_change(np.array([numbers.changes[name].relative_change for numbers in unchanged])) < 0.05
    verdicts = [numbers.same_eye for case in study.cases.values() for numbers in case]
    assert True not in verdicts
    assert verdicts.count(False) >= 0.8 * len(verdicts)
    assert f"| {DIFFERENT} | 20 | 0 |" in as_markdown(study)
