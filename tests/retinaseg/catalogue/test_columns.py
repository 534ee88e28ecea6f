import json
import runpy
from pathlib import Path

import pytest

import retinaseg
from retinaseg.catalogue.columns import describe, dictionary, experimental_measures
from retinaseg.catalogue.figures import Drift, Figures, Study, shipped_drift, shipped_study
from retinaseg.repeatability.tables import markdown
from tests.support.pictures import fundus


def test_the_dictionary_has_a_rows_columns_and_their_types():
    result = retinaseg.analyse(fundus(), pixel_size_um=9)
    row = result.row()
    assert result.measurements.experimental == list(experimental_measures())
    assert row.keys() == dictionary().keys()
    wrong = {name for name, value in row.items() if value is not None and type(value) is not dictionary()[name].type}
    assert not wrong


def test_a_definition_follows_the_fields_on_the_way():
    column = dictionary()["artery_calibre_um"]
    assert column.definition.startswith("The arteries. Their area over their length. In micrometres.")
    assert (column.unit, column.type, column.is_measure) == ("um", float, True)
    types = [dictionary()[name].type for name in ("rim_is", "rim_profile_px", "cup_style", "eye", "branch_points")]
    assert types == [bool, list, str, str, int]


def test_a_definition_says_what_the_code_does():
    said = {name: column.definition for name, column in dictionary().items()}
    assert "under 70% of its ring in view" in said["crae_px"]
    assert "under 70% of its ring in view" in said["crve_um"]
    assert said["ring_in_view"].startswith("The share of the ring's middle circle")
    assert "of that region" in said["etdrs_centre_density"]
    assert "vessel_density" not in said["etdrs_centre_density"]


def test_a_drift_report_is_shipped_without_the_signed_angle(tmp_path):
    spread = {"bias": -0.01, "median": 0.02, "p90": 0.06, "largest": 0.1, "count": 9, "lost": 0}
    (tmp_path / "drift.json").write_text(json.dumps({"columns": {"crae_px": spread, "disc_fovea_angle": spread}}))
    script = runpy.run_path(str(Path(__file__).parents[3] / "docs/update_figures.py"))
    assert json.loads(script["drift_to_ship"](tmp_path / "drift.json")) == {"crae_px": {"median": 0.02, "p90": 0.06}}


def test_figures_stand_beside_their_columns():
    def figures(icc):
        return Figures(pairs=20, share=1, icc=icc, smallest_change=2, smallest_relative_change=0.1)

    found = {"crae_px": figures(0.8), "avr": figures(0.79), "disc_x": figures(0.1)}
    study = Study(subjects=9, pairs=20, pairs_left_out=0, made_by=[], columns=found)
    columns = describe(study, {"crae_px": Drift(median=0.02, p90=0.06)})
    for column in (columns["crae_px"], columns["crae_um"]):
        assert (column.icc, column.experimental, column.drift, column.drift_p90) == (0.8, False, 0.02, 0.06)
        assert (column.smallest_change, column.smallest_change_at(150)) == (None, pytest.approx(15))
    assert (columns["avr"].experimental, columns["avr"].smallest_change_at(150)) == (True, 2)
    assert columns["crve_px"].experimental
    assert columns["crve_px"].smallest_change_at(150) is None
    assert not columns["disc_x"].experimental
    assert columns["disc_x"].icc is None


def test_the_manuals_table_is_current():
    page = (Path(__file__).parents[3] / "docs/columns.md").read_text("utf-8")
    assert page.endswith(markdown(shipped_study(), shipped_drift()) + "\n"), "Run python docs/update_figures.py"


def test_the_shipped_figures_are_the_default_checkpoints(store):
    models = (store.model(task) for task in ("vessel", "disc-cup"))
    names = {str(part.manifest.reference) for model in models for part in (model.segmenter, model.locator)}
    assert set(shipped_study().made_by) == names, "Run python docs/update_figures.py with the folder of pairs"


def test_the_headline_measures_ship_with_their_drift():
    names = "cdr_vertical", "crae_px", "crve_px", "avr", "vessel_tortuosity", "vessel_density", "fractal_dimension"
    assert all(0 < dictionary()[name].drift < dictionary()[name].drift_p90 < 1 for name in names)
