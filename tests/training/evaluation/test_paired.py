import numpy as np
import pytest

from training.errors import TrainingError
from training.evaluation.paired import compare_reports, score_difference
from training.evaluation.report import Report, SetReport, summarise

HARDNESS, NOISE = np.random.default_rng(0).normal(0, [[0.05], [0.002]], (2, 40))


def report(manifest, name="clinic", summary=False, **columns):
    cases = {
        f"{k}.jpg": dict(zip(columns, row, strict=True)) for k, row in enumerate(zip(*columns.values(), strict=True))
    }
    scored = SetReport(size="", summary=summarise(list(cases.values())) if summary else {}, cases=cases)
    return Report(checkpoint=manifest, split="test", device="cpu", sets={name: scored})


@pytest.fixture
def start(store):
    return store.find("retinaseg-disc-cup:2").manifest


def test_pairing_tells_a_gain_that_is_small_beside_the_spread():
    found = score_difference(0.8 + HARDNESS, 0.805 + HARDNESS + NOISE - NOISE.mean())
    assert found.change.value == pytest.approx(0.005)
    assert found.verdict == "better"
    assert found.change.high - found.change.low == pytest.approx(2 * 1.96 * NOISE.std() / 40**0.5, rel=0.15)


@pytest.mark.parametrize(
    ("count", "after", "line"),
    [
        (10, 0.7, "0.7000, -0.1000 (95% interval -0.1000 to -0.1000, 10 photographs): worse."),
        (10, 0.8, "0.8000, +0.0000 (95% interval +0.0000 to +0.0000, 10 photographs): no clear difference."),
        (9, 0.9, "0.9000, +0.1000 (9 photographs): too few photographs to tell."),
        (1, 0.9, "0.9000, +0.1000 (1 photograph): too few photographs to tell."),
    ],
)
def test_the_line(count, after, line):
    assert str(score_difference([0.8] * count, [after] * count)) == f"Validation went from 0.8000 to {line}"


def test_each_measure_minds_its_direction(start):
    def scored(manifest, shift):
        moved = 0.5 + HARDNESS + shift
        columns = dict.fromkeys(("cup_dice", "cdr_error", "cdr", "network_seconds"), moved)
        return report(manifest, **columns, cdr_bias=moved - 0.7, large_cup_cdr_bias=moved, disc_dice=0.9 + HARDNESS)

    tuned = start.model_copy(update={"name": "own", "cdr_interval": None})
    found = compare_reports(scored(tuned, 0.1), scored(start, 0))
    assert {difference.measure: difference.verdict for difference in found.sets["clinic"]} == {
        "cup_dice": "better",
        "cdr_error": "worse",
        "cdr": "higher",
        "cdr_bias_size": "better",
        "large_cup_cdr_bias_size": "worse",
        "disc_dice": "no clear difference",
    }
    line, warning = found.verdicts()
    assert line.endswith("on clinic: better in cup_dice, cdr_bias_size; worse in cdr_error, large_cup_cdr_bias_size.")
    assert warning.startswith("Warning: own:2 has lost the CDR's interval")


def test_to_be_taken_for_a_fundus_is_good_only_for_one(store):
    locator = store.find("retinaseg-locator").manifest
    for more, verdict in (({}, "worse"), ({"disc_found": [1] * 12}, "better")):
        old, new = (report(locator, taken_for_fundus=[value] * 12, **more) for value in (0, 1))
        assert compare_reports(new, old).sets["clinic"][0].verdict == verdict


def test_photographs_are_paired_by_name_and_a_rare_measure_has_its_own_count(start):
    old, new = (report(start, ".", cup_dice=0.8 + HARDNESS) for _ in range(2))
    new.sets["."].cases = dict(reversed(new.sets["."].cases.items()))
    for each, value in ((old, 0.1), (new, 0.9)):
        each.sets["."].cases["3.jpg"]["pathological_disc_dice"] = value
    found = compare_reports(new, old)
    assert [(d.change.count, d.change.high) for d in found.sets["."]] == [(40, 0), (1, None)]
    assert found.sets["."][1].change.value == pytest.approx(0.8)
    assert found.verdicts() == ["retinaseg-disc-cup:2 against retinaseg-disc-cup:2: no clear difference."]


def test_too_few_photographs_are_said_to_be(start):
    old, new = (report(start, cup_dice=[value] * 3) for value in (0.5, 0.9))
    assert compare_reports(new, old).verdicts()[0].endswith("too few photographs to tell (3, and it takes 10).")


def test_telling_glaucoma_is_compared_too(start, monkeypatch):
    monkeypatch.setattr("training.evaluation.report.RESAMPLES", 40)
    ill = np.repeat([0.0, 1.0], 20)
    old, new = (report(start, summary=True, cdr=0.5 + HARDNESS + gap * ill, glaucoma=ill) for gap in (0, 0.3))
    auc = next(d for d in compare_reports(new, old).sets["clinic"] if d.measure == "glaucoma_auc")
    assert (auc.before, auc.after, auc.verdict) == (old.sets["clinic"].summary["glaucoma_auc"].value, 1, "better")


def test_reports_of_other_photographs_labels_or_tasks_are_refused(start, store):
    ours, relabelled = (report(start, dice=[0.5] * 3) for _ in range(2))
    relabelled.sets["clinic"].data_sha256 = "0"
    for other in (report(start, dice=[0.5] * 2), report(start, "other", dice=[0.5] * 3), relabelled):
        with pytest.raises(TrainingError, match="not scored on the same"):
            compare_reports(ours, other)
    with pytest.raises(TrainingError, match="a vessel one"):
        compare_reports(ours, report(store.find("vessel-ag-net").manifest, dice=[0.5] * 3))
