import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from model_store.store import DEFAULTS, Store
from retinaseg import __version__
from retinaseg.cohort.models import pinned
from retinaseg.result.result import Result
from service.catalogue import catalogue
from tests.support.cohort import column, pictures_match_the_table, rows_of, write
from tests.support.pictures import opened

ALL = ["0.3", "0.6", "0.7"]


@pytest.fixture
def again(stand_in, photos, out):
    return lambda *more, status=0: stand_in.run(
        photos, "--out", out, "--manifest", photos / "m.csv", *more, status=status
    )


def test_content_counts_and_time_does_not(stand_in, photos, out, again):
    before = (photos / "od.jpg").stat()
    os.utime(write(photos, {"od.jpg": "0.8"}) / "od.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime(photos / "os.jpg", (0, 0))
    again("--replace")
    assert stand_in.sent == ["0.8"]
    assert column(out, "cdr_vertical")["od.jpg"] == "0.8"


@pytest.mark.parametrize("name", ["vessel-ag-net", "disc-cup-ag-net", "disc-locator"])
def test_replaced_weights_are_run_again(stand_in, photos, out, again, name):
    stand_in.weights[name] = "bb"
    assert "different weights" in stand_in.run(photos / "later", "--out", out, "--manifest", photos / "m.csv")
    assert "different weights" not in again()
    assert stand_in.sent == ["0.3", "0.7"]


def test_an_emptied_picture_is_made_again(stand_in, out, again):
    write(out, {"masks/os.jpg.cup.png": b""})
    again()
    assert stand_in.sent == ["0.3"]


@pytest.mark.parametrize(("code", "left"), [("corrupt_image", 0), ("disc_not_found", 1)])
def test_a_row_that_becomes_an_error_loses_its_masks(stand_in, photos, out, again, code, left):
    write(photos, {"od.jpg": code})
    again("--replace")
    assert column(out, "error")["od.jpg"] == code
    assert pictures_match_the_table(out)
    assert len(list(out.glob("masks/od.jpg.*"))) == left
    again()
    assert stand_in.sent == []


def test_a_model_that_goes_away_stops_the_run_and_costs_no_row(stand_in, photos, out, again):
    before, stand_in.failure = rows_of(out), "unknown_model"
    write(photos, {"od.jpg": "0.8"})
    assert "no longer served" in again(status=1)
    assert rows_of(out) == before
    stand_in.failure = None
    again()
    assert stand_in.sent == ["0.8"]


@pytest.mark.parametrize("code", ["timeout", "worker_failed", "not_found"])
def test_what_is_not_the_photographs_fault_is_tried_again(stand_in, photos, out, again, code):
    stand_in.failure = code
    write(photos, {"od.jpg": "0.8"})
    assert f"1 failed for a temporary reason ({code}" in again()
    assert "3 failed for a temporary reason" in again("--force", status=1)
    stand_in.failure = None
    again("--force")
    assert stand_in.sent == ["0.3", "0.6", "0.8"]


def test_a_folder_keeps_its_model_when_the_default_changes(stand_in, photos, out, again):
    stand_in.defaults = {"vessel-ag-net", "new"}
    write(photos, {"new.jpg": "0.1"})
    assert "remembers --disc-cup-model disc-cup-ag-net:1" in again()
    assert stand_in.sent == ["0.1"]
    assert set(column(out, "disc_cup_model").values()) == {"disc-cup-ag-net:1", ""}
    again("--disc-cup-model", "new")
    assert stand_in.sent == ["0.1", *ALL]
    assert set(column(out, "disc_cup_model").values()) == {"new:1", ""}


def test_a_mix_of_models_is_named(stand_in, photos, out):
    said = stand_in.run(write(photos, {"new.jpg": "0.1"}) / "new.jpg", "--out", out, "--disc-cup-model", "new")
    for text in (said, (out / "report.html").read_text()):
        assert "mixes the disc-cup models disc-cup-ag-net:1 (3) and new:1 (1)" in text


def test_a_folder_whose_model_is_gone_keeps_its_rows_until_another_is_named(stand_in, photos, out, again):
    before, stand_in.defaults = rows_of(out), {"vessel-ag-net", "new"}
    del stand_in.weights["disc-cup-ag-net"]
    again()
    assert stand_in.sent == []
    assert rows_of(out) == before
    write(photos, {"new.jpg": "0.1"})
    assert "name another model with --disc-cup-model" in again(status=1)
    assert stand_in.sent == []
    again("--disc-cup-model", "new")
    assert stand_in.sent == ["0.1", *ALL]


def test_another_cup_style_is_run_again_and_a_mix_is_named(stand_in, photos, out, again):
    assert "mixes the cup styles narrow and wide" in stand_in.run(photos / "later", "--out", out, "--cup-style", "wide")
    again("--cup-style", "Wide")
    assert set(column(out, "cup_style").values()) == {"wide", ""}
    assert "narrow, wide, or a number" in again("--cup-style", "broad", status=1)


def test_the_vessel_task_neither_takes_nor_passes_on_a_style(stand_in, out, again):
    again("--task", "vessel", "--cup-style", "wide")
    assert stand_in.sent == []


def test_probability_maps_are_added_and_kept_and_may_be_deleted(stand_in, photos, out, again, monkeypatch):
    monkeypatch.setattr(Result, "probability", lambda _, name: np.full((8, 8), 0.2) if name == "disc" else None)
    again("--probabilities")
    assert stand_in.sent == ALL
    assert (opened((out / "probabilities/od.jpg.disc.png").read_bytes()) == 51).all()
    for flags in (["--probabilities"], []):
        again(*flags)
        assert stand_in.sent == []
        assert pictures_match_the_table(out)
    (out / "probabilities/os.jpg.disc.png").unlink()
    write(photos, {"od.jpg": "0.8"})
    again("--replace")
    assert stand_in.sent == ["0.8"]
    assert pictures_match_the_table(out)
    assert len(list(out.glob("prob*/**/*.png"))) == 2
    again("--probabilities")
    assert stand_in.sent == ["0.3"]


def test_rows_from_before_a_column_stay_whole_and_are_named(stand_in, out, again):
    before = rows_of(out)
    with closing(sqlite3.connect(out / ".journal.sqlite")) as journal, journal:
        older = "json_replace(json_remove(row, '$.ruler_model'), '$.retinaseg_version', '0.3.0')"
        journal.execute(f"UPDATE rows SET row = {older} WHERE name != 'od.jpg'")
    assert "an earlier release measured 2 of the rows" in again()
    assert stand_in.sent == []
    versions = {"od.jpg": __version__, "os.jpg": "0.3.0", "later/od.jpg": "0.3.0", "lost.jpg": ""}
    for row in before:
        row["retinaseg_version"] = versions[row["path"]]
        if row["path"] != "od.jpg":
            row["ruler_model"] = ""
    assert rows_of(out) == before
    assert "In 2 photographs, an earlier release took" in (out / "methods.txt").read_text("utf-8")


def test_a_study_of_the_vessels_alone_is_told_of_two_rulers(stand_in, tmp_path):
    photos = write(tmp_path / "photos", {"a.jpg": "0.3", "b.jpg": "0.4 ruler=other"})
    printed = stand_in.run(photos, "--out", tmp_path / "study", "--task", "vessel")
    assert "outlined by disc-cup-ag-net:1 (1) and other:1 (1)" in printed


def test_a_folder_begun_under_a_former_default_goes_on_with_it(stand_in, photos, tmp_path, monkeypatch):
    asked, analyse = [], stand_in.analyse
    stand_in.models = lambda: catalogue(Store())
    stand_in.analyse = lambda content, models, options: (
        asked.append(models["vessel"]) or analyse(content, models, options)
    )
    for default, path in (("vessel-ag-net", photos / "later"), ("vessel-m-net", photos)):
        monkeypatch.setitem(DEFAULTS, "vessel", default)
        said = stand_in.run(path, "--out", tmp_path / "begun")
    assert asked == ["vessel-ag-net:1"] * 3
    assert "remembers --vessel-model vessel-ag-net:1" in said


@pytest.mark.parametrize(
    "name", [None, "retinaseg-vessel-fast", "retinaseg-vessel:1", "vessel-m-net@retinaseg-locator"]
)
def test_a_name_means_the_same_checkpoints_as_in_the_store(store, name):
    assert store.model("vessel", pinned(catalogue(store), "vessel", name)) == store.model("vessel", name)
