import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from model_store.imaging.photograph import Photograph
from tests.support.pictures import fundus
from training.cli import app
from training.evaluation.degradations import DEGRADATIONS, degraded_copy
from training.evaluation.drift import Copy, DriftReport, spreads
from training.evaluation.printing import print_drift


@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_a_copy_differs_within_the_field_alone_and_always_alike(kind):
    copy, again = (degraded_copy(Photograph(fundus()), DEGRADATIONS[kind]).pixels for _ in range(2))
    assert np.array_equal(copy, again)
    assert np.array_equal(copy[:40, :40], fundus()[:40, :40])
    assert np.abs(copy[200:400, 200:400].astype(int) - fundus()[200:400, 200:400]).mean() > 0.5


def test_lost_values_are_counted():
    about = {"set": ".", "photograph": "a.png", "degradation": "haze", "dice": {}, "withheld": []}
    found = spreads([Copy(**about, changes={"crae_px": x}) for x in (-0.3, -0.1, 0.2, None)])["crae_px"]
    assert (found.bias, found.median, found.largest, found.count, found.lost) == (-0.1, 0.2, 0.3, 3, 1)


def test_lost_values_are_printed_even_where_none_is_left(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    about = {"set": ".", "photograph": "a.png", "degradation": "haze", "dice": {}, "withheld": []}
    copies = [Copy(**about, changes={"crae_px": change, "crve_px": None}) for change in (-0.1, None)]
    found = {"columns": spreads(copies), "degradations": {"haze": spreads(copies)}, "copies": copies}
    print_drift(DriftReport(checkpoint="a:1", split="all", emptiness={}, **found))
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("-10.0%, 10.0%, 1 lost", "2 lost", "measures: 3, most often crve_px"))


def drift_of(name, folder):
    (folder / "data").mkdir()
    Image.fromarray(fundus()).save(folder / "data/eye.png")
    (folder / "data/cut.jpg").write_bytes(b"cut")
    flags = "--degraded", "--split", "all", "--data", str(folder / "data"), "--out", str(folder / "out")
    result = CliRunner().invoke(app, ["evaluate", name, *flags])
    assert result.exit_code == 0, (result.output, result.exception)
    assert "degraded copies" in result.output, (result.output, result.exception)
    assert "Unreadable files skipped: 1" in result.output
    return json.loads((folder / "out/drift.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["retinaseg-vessel", "retinaseg-vessel-fast"])
def test_vessels_hold_in_degraded_copies_and_none_is_invented(tmp_path, name):
    report = drift_of(name, tmp_path)
    copies, (empty,) = {copy["degradation"]: copy for copy in report["copies"]}, report["emptiness"].values()
    assert 0 < report["columns"]["vessel_density"]["largest"] < 0.1
    assert copies["red_free"]["dice"]["vessel"] > 0.87
    assert empty["painted_patch"] == 0
    assert empty["rim"] < 0.02


@pytest.mark.slow
def test_the_cdrs_drift_needs_no_labels(tmp_path):
    report = drift_of("retinaseg-disc-cup", tmp_path)
    assert report["columns"]["cdr_vertical"]["median"] < 0.1
    assert not report["emptiness"]
    withheld = [copy for copy in report["copies"] if copy["withheld"]]
    assert withheld
    assert not any("cdr_vertical" in copy["changes"] or copy["dice"] for copy in withheld)
    assert max(copy["cdr_move"] or 0 for copy in report["copies"]) < 0.1
    assert report["unreadable"] == ["./cut.jpg"]
    assert "disc_fovea_distance_px" in report["columns"]
    assert "disc_fovea_angle" not in report["columns"]
