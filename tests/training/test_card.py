import numpy as np
import pytest

from training.evaluation.report import Report, SetReport, bootstrap
from training.publishing.card import SHOWN_SCORES, model_card


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("training.evaluation.report.RESAMPLES", 5)


def card_of(manifest, count):
    """A card with the manifest's own test scores."""
    sets = {}
    for name, scores in manifest.scores["test"].items():
        summary = {key: bootstrap(np.full(count, value)) for key, value in scores.items()}
        sets[name] = SetReport(size="9 x 9", summary=summary, cases={str(k): {} for k in range(count)})
    return model_card(manifest, Report(checkpoint=manifest, split="test", device="a CPU", sets=sets))


@pytest.mark.parametrize("task", SHOWN_SCORES)
def test_a_card_has_a_row_for_each_set_and_only_the_main_scores(store, task):
    manifest = store.default(task).manifest
    rows = [line for line in card_of(manifest, 2).partition("## Scores")[2].splitlines() if line.startswith("|")]
    measured = {measure for scores in manifest.scores["test"].values() for measure in scores}
    headings = [heading for measure, heading in SHOWN_SCORES[task].items() if measure in measured]
    assert rows[0] == f"| Test set | Photographs | {' | '.join(headings)} |"
    assert 5 <= len(headings) < len(measured)
    assert [row.split(" | ")[0] for row in rows[2:]] == [f"| {name}" for name in manifest.scores["test"]]


def test_one_photograph_gets_no_interval_on_a_card(store):
    manifest = store.default("vessel").manifest
    dice = manifest.scores["test"]["DRIVE"]["dice"]
    assert f"| DRIVE | 2 at 9 x 9 | {dice:.3f} ({dice:.3f} to {dice:.3f}) |" in card_of(manifest, 2)
    assert f"| DRIVE | 1 at 9 x 9 | {dice:.3f} |" in card_of(manifest, 1)
