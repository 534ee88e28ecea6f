"""A real result folder of release 0.4.0, with two visits, a cut-off, a deleted photograph and an empty subject."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from model_store.store import Store
from service.catalogue import catalogue
from tests.support.cohort import cells, column, rows_of, write

WRITTEN = Path(__file__).parent / "format3"
MARKS = ("warnings", "eye_referral", "person_referral")


@pytest.fixture
def study(stand_in, tmp_path):
    stand_in.models = lambda: catalogue(Store())
    study = shutil.copytree(WRITTEN, tmp_path / "study", copy_function=shutil.copy)
    with closing(sqlite3.connect(study / "out/.journal.sqlite")) as journal:
        journal.executescript((WRITTEN / "journal.sql").read_text(encoding="utf-8").replace("/study/", f"{study}/"))
    pictures = [row[name] for row in rows_of(WRITTEN / "out") for name in ("overlay", "disc_crop") if row[name]]
    pictures += [row["picture"] for row in rows_of(WRITTEN / "out", "changes.csv")]
    write(study / "out", dict.fromkeys(pictures, "a picture"))
    return study


@pytest.mark.parametrize("moved", [False, True])
def test_it_opens_whole_with_no_flag_given_again(stand_in, study, moved):
    study = study.rename(study.with_name("moved")) if moved else study
    out = study / "out"
    stand_in.run(study / "photos", "--out", out)
    assert stand_in.sent == []
    assert stand_in.compared == []
    assert list(out.glob("**/*earlier*")) == []
    for then, now in zip(rows_of(WRITTEN / "out"), rows_of(out), strict=True):
        assert {name: now[name] for name in then if name not in MARKS} == {
            name: value for name, value in then.items() if name not in MARKS
        }
    (then,), (now,) = rows_of(WRITTEN / "out", "changes.csv"), rows_of(out, "changes.csv")
    assert {name: now[name] for name in then} == then | {"cautions": now["cautions"]}
    assert cells(out, "results.csv", *MARKS) == [
        ("subject_unknown", "review", ""),
        ("other_eye_elsewhere", "review", "review"),
        ("", "pass", "pass"),
        *[("", "retake", "retake")] * 2,
    ]


def test_its_waiting_line_takes_its_photograph_and_its_deleted_patient_can_be_erased(stand_in, study):
    lines = (study / "photos/m.csv").read_text(encoding="utf-8").replace(",,", ",Zoë,").splitlines(keepends=True)
    out = study / "out"
    stand_in.run(write(study / "photos", {"lost.jpg": "0.2"}), "--out", out)
    assert column(out, "subject")["lost.jpg"] == "008"

    write(study / "photos", {"m.csv": "".join(line for line in lines if "Gunnar" not in line)})
    stand_in.run(study / "photos", "--out", out, "--manifest", study / "photos/m.csv")
    assert set(column(out, "person_referral").values()) == {"pass"}
    assert b"Gunnar" not in (out / ".journal.sqlite").read_bytes()
    assert list(out.glob("*/gone*")) == []
