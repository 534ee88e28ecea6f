import numpy as np
import pytest

from training.comparison.runs import ROWS, Study
from training.comparison.tables import VESSEL_COLUMNS, set_tables
from training.errors import TrainingError
from training.evaluation.report import Report, SetReport
from training.markdown import replace_block


@pytest.mark.parametrize(
    ("gains", "said"),
    [
        ([0.02, 0.02], "+0.0200 (+0.0200 to +0.0200): better"),
        ([-0.02, -0.02], "-0.0200 (-0.0200 to -0.0200): worse"),
        ([0.02, -0.019], "within the noise"),
    ],
)
def test_differences_are_paired_and_judged(tmp_path, store, gains, said):
    study = Study(tmp_path, paper_size=True)
    study.store.mkdir()
    validated = {"scores": {"validation": {"CHASE_DB1": {"score": 0.7}}}}
    manifest = store.find("vessel-ag-net").manifest.model_copy(update=validated)
    for row, gain in zip(ROWS["CHASE_DB1"], ([0, 0], gains), strict=True):
        for seed, name in enumerate(study.names(row)):
            scores = np.linspace(0.3, 0.8, 8) + np.tile(gain, 4) + (seed - 1) / 10
            cases = {
                str(k): dict.fromkeys([*VESSEL_COLUMNS.values(), "network_seconds"], s) for k, s in enumerate(scores)
            }
            sets = {"CHASE_DB1": SetReport(size="", summary={}, cases=cases)}
            report = Report(checkpoint=manifest, split="test", device="", sets=sets)
            (study.store / f"{name}.json").write_text(report.model_dump_json())
    text = set_tables(study, "CHASE_DB1")
    assert said in text and "| M-Net | 0.5500 (" in text and "*0.6483*" in text


def test_only_the_named_block_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- a -->\nold\n<!-- /a -->\nAfter")
    replace_block(page, "a", r"new \1")
    assert page.read_text() == "Before\n<!-- a -->\nnew \\1\n<!-- /a -->\nAfter"
    with pytest.raises(TrainingError, match="needs one block"):
        replace_block(page, "b", "")
