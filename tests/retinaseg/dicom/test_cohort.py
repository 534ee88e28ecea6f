import sys
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread
from typer.testing import CliRunner

from service.cli import app
from tests.support.cohort import StandIn, column, rows_of, write
from tests.support.objects import masks_in, numbers_in, photograph
from tests.support.pictures import jpeg, opened

FILES = {"dicom/eye.dcm": photograph(), "plain.jpg": jpeg(), "stray.dcm": photograph(without=["StudyInstanceUID"])}
SEG, SR = "dicom-results/dicom/eye.dcm.seg.dcm", "dicom-results/dicom/eye.dcm.sr.dcm"


@pytest.fixture
def stand_in(monkeypatch, result_for):
    """It gives one result to all, and notes the files by name."""
    backend, names = StandIn(monkeypatch), {content: name for name, content in FILES.items()}

    def analyse(content, *_):
        backend.sent.append(names.get(content, "changed"))
        result = result_for(content)
        return replace(result, vessel=None, retina=replace(result.retina, vessel=None, artery=None))

    backend.analyse = analyse
    return backend


def test_a_run_resumes_and_adds_only_what_is_lacking(stand_in, tmp_path):
    out = write(tmp_path, FILES)  # the results lie among the photographs, and must not be taken for more of them

    def sent(*flags):
        stand_in.run(out, "--out", out, "--task", "disc-cup", *flags)
        return stand_in.sent

    assert sent() == list(FILES)
    assert not (out / "dicom-results").exists()
    plain = rows_of(out)[1]
    assert sent("--dicom") == ["dicom/eye.dcm", "stray.dcm"]
    eye, again, stray = rows_of(out)
    assert (eye["dicom_seg"], eye["dicom_sr"], eye["error"]) == (SEG, SR, "")
    assert again == plain
    assert (stray["error"], stray["dicom_seg"], stray["cdr_vertical"]) == ("missing_dicom_tag", "", eye["cdr_vertical"])
    assert "StudyInstanceUID" in stray["error_detail"]

    first = (out / SEG).read_bytes()
    assert sent("--dicom") == sent() == []
    assert (out / SEG).read_bytes() == first
    assert len(rows_of(out)) == 3
    (out / SR).unlink()
    assert sent("--dicom") == ["dicom/eye.dcm"]
    assert dcmread(out / SR).Modality == "SR"
    assert not [name for name in ("results.csv", "report.html", "run.json") if b"Secret" in (out / name).read_bytes()]

    write(out, {"dicom/eye.dcm": photograph(PatientID="2")})
    assert sent("--forget", "dicom", "--replace") == ["changed"]
    assert not list(out.glob("dicom-results/**/*.dcm"))
    assert set(column(out, "dicom_seg").values()) == {""}


def test_a_fault_in_the_objects_costs_no_measurement_and_is_tried_again(stand_in, tmp_path, monkeypatch):
    def failing(*_):
        raise RuntimeError("The DICOM object could not be made (ValueError).")

    run = write(tmp_path, {"eye.dcm": FILES["dicom/eye.dcm"]}), "--out", tmp_path, "--task", "disc-cup"
    with monkeypatch.context() as patch:
        patch.setattr("retinaseg.dicom.encoded", failing)
        stand_in.run(*run, "--dicom")
    (failed,) = rows_of(tmp_path)
    stand_in.run(*run)
    (mended,) = rows_of(tmp_path)
    assert failed["error"] == "dicom_failed"
    assert failed["cdr_vertical"]
    assert mended["dicom_sr"]
    assert {name for name in failed if failed[name] != mended[name]} == {
        "error",
        "error_detail",
        "dicom_seg",
        "dicom_sr",
    }


def test_a_missing_extra_stops_the_run_before_it_starts(stand_in, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "highdicom", None)
    printed = stand_in.run(write(tmp_path, FILES), "--out", tmp_path / "out", "--dicom", status=1)
    assert 'pip install ".[dicom]"' in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("remote", [False, True], ids=["local", "url"])
def test_the_objects_agree_with_the_row_and_its_masks(server, tmp_path, remote):
    photos, out = write(tmp_path / "photos", {"eye.dcm": photograph()}), tmp_path / "out"
    where = ["--url", server.url] if remote else ["--workers", "1"]
    run = CliRunner().invoke(app, ["segment", str(photos), "--out", str(out), "--dicom", *where])
    assert run.exit_code == 0, run.output
    (row,) = rows_of(out)
    masks, numbers = masks_in(dcmread(out / row["dicom_seg"])), numbers_in(dcmread(out / row["dicom_sr"]))
    assert np.array_equal(masks["Retinal veins"], opened((out / row["vein_mask"]).read_bytes()) > 0)
    assert len(numbers) > 50
    assert numbers == {name: float(row[name]) for name in numbers}
