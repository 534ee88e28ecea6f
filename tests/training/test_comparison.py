import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support.drawn import write_recipe, write_set
from training.cli import app
from training.comparison.page import write_page
from training.comparison.runs import ROWS, Row, Study, chosen_rows, vessel_test_sets
from training.comparison.tables import VESSEL_COLUMNS, SetResults, set_tables
from training.errors import TrainingError
from training.evaluation.markdown import replace_block
from training.evaluation.report import Report, SetReport


def vessel_cases(scores):
    return {
        str(k): dict.fromkeys([*VESSEL_COLUMNS.values(), "dice", "network_seconds"], s) for k, s in enumerate(scores)
    }


def keep_report(study, recipe, manifest, cases):
    [name] = recipe.data.sets
    provenance = manifest.provenance.model_copy(update={"recipe": recipe.model_dump(mode="json")})
    run = manifest.model_copy(update={"provenance": provenance, "scores": {"validation": {name: {"score": 0.7}}}})
    report = Report(
        checkpoint=run, split="test", device="a CPU", sets={name: SetReport(size="", summary={}, cases=cases)}
    )
    file = study.report_file(recipe.name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(report.model_dump_json())


@pytest.mark.parametrize(
    ("gains", "seed_step", "said"),
    [
        ([0.02, 0.02], 0.005, "+0.0200 (+0.0200 to +0.0200)<br>seeds ±0.0113: better"),
        ([-0.02, -0.02], 0.005, "-0.0200 (-0.0200 to -0.0200)<br>seeds ±0.0113: worse"),
        ([0.02, -0.019], 0, "within the noise"),
        ([0.02, 0.02], 0.015, "+0.0200 (+0.0200 to +0.0200)<br>seeds ±0.0340: within the noise"),
    ],
)
def test_differences_are_paired_and_judged(tmp_path, store, gains, seed_step, said):
    study = Study(tmp_path, paper_size=True)
    manifest = store.find("vessel-ag-net").manifest
    for row, gain in zip(ROWS["CHASE_DB1"], ([0, 0], gains), strict=True):
        for seed, recipe in enumerate(study.recipes(row)):
            scores = np.linspace(0.3, 0.8, 8) + np.tile(gain, 4) + (seed - 1) * seed_step
            keep_report(study, recipe, manifest, vessel_cases(scores))
    text = set_tables(study, "CHASE_DB1")
    assert said in text
    assert "| M-Net | 0.5500 (" in text
    assert "*0.6483*" in text


def test_the_total_error_is_the_sum_of_disc_and_cup(tmp_path, store):
    study = Study(tmp_path, paper_size=False)
    for rank, row in enumerate(ROWS["ORIGA"]):
        case = {"disc_overlap_error": 0.2 - rank / 50, "cup_overlap_error": 0.1 + rank / 100, "network_seconds": 1}
        for recipe in study.recipes(row):
            keep_report(study, recipe, store.find("disc-cup-ag-net").manifest, {"a": case, "b": case})
    text = set_tables(study, "ORIGA")
    assert "0.3000 (0.3000 to 0.3000)<br>*0.301* |" in text
    assert "- Here: STD-Net + PT*; BLST;" in text
    assert "seeds ±0.0000: worse | -0.0100 (-0.0100 to -0.0100)<br>seeds ±0.0000: better |" in text


def test_one_seed_is_judged_by_m_nets_prediction_interval(store):
    def seeds(*scores):
        sets = [{"DRIVE": SetReport(size="", summary={}, cases={"a": {"iou": score}})} for score in scores]
        return [Report(checkpoint=store.checkpoints[0].manifest, split="test", device="", sets=s) for s in sets]

    u_net, m_net = ROWS["DRIVE"][:2]
    results = SetResults("DRIVE", {u_net: seeds(0.1), m_net: seeds(0.69, 0.7, 0.71)})
    assert results.seed_noise(u_net, "iou") == pytest.approx(4.303 * 0.01 * (4 / 3) ** 0.5, rel=1e-3)


def test_a_page_shows_the_rows_that_have_run_and_names_the_rest(tmp_path, store):
    page = tmp_path / "page.md"
    page.write_text("<!-- paper -->\n<!-- /paper -->\n<!-- narrow -->\nkept\n<!-- /narrow -->\n")
    study = Study(tmp_path / "runs", paper_size=True, seeds=1, report_folder=tmp_path / "reports")
    rows = {row.label: row for row in ROWS["DRIVE"]}
    manifest = store.find("vessel-ag-net").manifest
    for label, gain in (("M-Net", 0), ("AG-Net", 0.02)):
        keep_report(study, study.recipe(rows[label]), manifest, vessel_cases(np.linspace(0.3, 0.8, 8) + gain))
    outdated = study.recipe(rows["STD-Net"]).model_copy(update={"description": "another recipe"})
    keep_report(study, outdated, manifest, vessel_cases([0.1, 0.2]))
    write_page(study, page)
    text = page.read_text()
    assert "| AG-Net | +0.0200 (+0.0200 to +0.0200)<br>one seed: better, unless the seed explains it |" in text
    assert "| STD-Net |" not in text
    assert "Not run at this size: `drive-u-net`, `drive-gf-net`, `drive-bl`," in text
    assert "`drive-std-net`." in text
    assert "<!-- narrow -->\nkept\n" in text


def test_other_cameras_are_the_sets_at_hand_with_a_test_split(tmp_path):
    write_set(tmp_path / "ARIA/train", ["a", "b"])
    assert vessel_test_sets(tmp_path) == []
    write_set(tmp_path / "ARIA/test", ["c"])
    assert vessel_test_sets(tmp_path) == ["ARIA"]


@pytest.mark.slow
def test_a_finished_run_is_kept_until_its_recipe_or_its_data_changes(tmp_path, monkeypatch):
    data = write_set(tmp_path / "data/train").parent
    write_set(data / "test", ["a"])
    (tmp_path / "paper").mkdir()
    monkeypatch.chdir(tmp_path)
    study, row, found = Study(tmp_path / "runs", paper_size=True), Row("tiny", "Tiny", ()), []
    for steps in (1, 1, 2):
        write_recipe(tmp_path / "paper", steps)
        study.run(row, data)
        found.append({(r.checkpoint.version, r.checkpoint.provenance.chosen_step) for r in study.reports(row)})
    assert found == [{(1, 1)}, {(1, 1)}, {(2, 2)}]
    write_set(data / "test", ["b"])
    study.run(row, data)
    assert {(r.checkpoint.version, len(r.sets["."].cases)) for r in study.reports(row)} == {(2, 2)}
    write_set(data / "train", ["another"])
    study.run(row, data)
    assert {report.checkpoint.version for report in study.reports(row)} == {3}
    assert len({report.checkpoint.sha256 for report in study.reports(row)}) == 3

    elsewhere = Study(tmp_path / "another-machine", paper_size=True, report_folder=study.folder)
    elsewhere.run(row, data)
    assert elsewhere.reports(row) == study.reports(row)
    assert not elsewhere.store.exists()


@pytest.mark.parametrize(
    ("flags", "width", "steps", "seeds", "folder"),
    [
        ([], 16, 2000, 3, "narrow"),
        (["--size", "paper", "--seeds", "1"], 32, 2000, 1, "paper"),
        (["--steps", "7"], 16, 7, 3, "narrow-7-steps"),
        (["--size", "paper", "--width", "16"], 16, 2000, 3, "paper-width-16"),
    ],
)
def test_the_options_set_the_size_the_steps_and_the_seeds(tmp_path, monkeypatch, flags, width, steps, seeds, folder):
    runs = []
    monkeypatch.setattr(Study, "run", lambda study, row, data: runs.append((study.recipes(row), study.store)))
    CliRunner().invoke(app, ["compare", "--data", str(tmp_path), "--only", "drive-m-net", *flags])
    ((recipes, store),) = runs
    assert (recipes[0].network.width, recipes[0].train.steps, store.name) == (width, steps, folder)
    assert [recipe.train.seed for recipe in recipes] == list(range(seeds))


def test_the_sets_at_hand_are_compared(tmp_path):
    with pytest.raises(TrainingError, match="none of the papers' sets"):
        chosen_rows(tmp_path, ())
    (tmp_path / "REFUGE").mkdir()
    assert chosen_rows(tmp_path, ()) == list(ROWS["REFUGE"])


def test_only_the_named_block_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- a -->\nold\n<!-- /a -->\nAfter")
    replace_block(page, "a", r"new \1")
    assert page.read_text() == "Before\n<!-- a -->\nnew \\1\n<!-- /a -->\nAfter"
    with pytest.raises(TrainingError, match="needs one block"):
        replace_block(page, "b", "")
