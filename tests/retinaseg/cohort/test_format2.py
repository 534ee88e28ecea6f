"""A real result folder of release 0.3.0, with a cup style, a manifest and two visits."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from model_store.store import Store
from retinaseg.cohort.changes.stored import compare_stored
from service.catalogue import catalogue
from tests.support.cohort import column, rows_of, write

WRITTEN = Path(__file__).parent / "format2"


@pytest.fixture
def study(stand_in, tmp_path):
    stand_in.models, stand_in.compare = lambda: catalogue(Store()), compare_stored
    study = shutil.copytree(WRITTEN, tmp_path / "study", copy_function=shutil.copy)
    with closing(sqlite3.connect(study / "out/.journal.sqlite")) as journal:
        journal.executescript((WRITTEN / "journal.sql").read_text(encoding="utf-8").replace("/study/", f"{study}/"))
    write(study / "out", {row["overlay"]: "a picture" for row in rows_of(WRITTEN / "out") if row["overlay"]})
    return study


@pytest.mark.parametrize("moved", [False, True])
def test_it_opens_whole_with_no_flag_given_again(stand_in, study, moved):
    study = study.rename(study.with_name("moved")) if moved else study
    said = stand_in.run(study / "photos", "--out", out := study / "out")
    assert stand_in.sent == []
    assert "--cup-style 0.74" in said
    (kept,) = out.glob("**/*earlier*")
    assert kept.read_bytes() == (WRITTEN / "out/changes.csv").read_bytes()
    for then, now in zip(rows_of(WRITTEN / "out"), rows_of(out), strict=True):
        assert then.items() <= now.items()
    (then,), (now,) = rows_of(WRITTEN / "out", "changes.csv"), rows_of(out, "changes.csv")
    aligned = {name: now[name] for name in ("changed", "not_judged", "cdr_vertical_change")}
    assert {name: now[name] for name in then} == then | aligned
    assert (now["same_eye"], now["changed"]) == ("true", "")
    record = json.loads((WRITTEN / "out/run.json").read_text())
    assert json.loads((out / "run.json").read_text())["settings"].items() >= record["settings"].items()


def test_a_new_photograph_gets_the_folders_models_style_and_waiting_line(stand_in, study):
    stand_in.run(write(study / "photos", {"lost.jpg": "0.2"}), "--out", study / "out")
    (row,) = (row for row in rows_of(study / "out") if row["path"] == "lost.jpg")
    assert stand_in.sent == ["0.2"]
    assert (row["subject"], row["cup_style"]) == ("008", "0.74")
    assert row["disc_cup_model"] == column(WRITTEN / "out", "disc_cup_model")["Zoë/os1.jpg"]


@pytest.mark.parametrize("name", ["results.csv", "report.html", "run.json"])
def test_an_output_that_was_edited_later_is_kept(stand_in, study, name):
    file = study / "out" / name
    file.write_bytes(edited := file.read_bytes() + b"\n")
    os.utime(file, (later := file.stat().st_mtime + 60, later))
    assert "--manifest m.csv" in stand_in.run(study / "photos", "--out", study / "out")
    kept = {each.name: each.read_bytes() for each in (study / "out").glob("*.earlier-*") if "changes" not in each.name}
    assert kept == {f"{file.stem}.earlier-1{file.suffix}": edited}


def test_an_edited_methods_paragraph_is_kept(stand_in, study):
    edited = (study / "out/methods.txt").read_text() + "The camera was ours."
    stand_in.run(study / "photos", "--out", write(study / "out", {"methods.txt": edited}))
    assert (study / "out/methods.earlier-1.txt").read_text() == edited
