import json
import shutil

import pytest

from retinaseg.cohort.outputs.changes import cautions
from tests.support.cohort import cells, column, rows_of, thresholds, write, write_study

RELEASED = ["subject", "eye", "visit", "earlier_visit", "path", "earlier_path", "changed", "not_judged"]
ROW = {
    "vessel_model": "v:1",
    "disc_cup_model": "d:1",
    "locator": "l:1",
    "retinaseg_version": "0.10.1",
    "ruler_model": "d:1",
}


def changes(root, *names):
    return cells(root / "out", "changes.csv", *names)


def test_a_line_has_both_values_the_rate_and_the_change_from_the_first_visit(stand_in, tmp_path):
    stand_in.run(*write_study(tmp_path, "=A,2020-01-01,R,0.4", "=A,2024-01-01,R,0.48", "=A,2028-01-01,R,0.56 rejected"))
    second, third = rows_of(tmp_path / "out", "changes.csv")
    assert list(third)[:8] == RELEASED
    assert second["cdr_vertical_change_from_first"] == "0.08"
    assert list(third.values())[:9] == ["'=A", "right", "2028-01-01", "2024-01-01", "2.jpg", "1.jpg", "", "", "true"]
    expected = {
        **{"cdr_vertical_earlier": "0.48", "cdr_vertical_later": "0.56", "cdr_vertical_change": "0.08"},
        **{"earlier_quality_grade": "good", "quality_grade": "reject", "disc_quality_grade": "good"},
        **{"interval_days": "1461.0", "cdr_vertical_change_per_year": "0.02", "days_from_first": "2922.0"},
        **{"first_path": "0.jpg", "cdr_vertical_change_from_first": "0.16", "changed_from_first": "cdr_vertical"},
        **{"disc_area_change": "0", "vessel_density_change": ""},
    }
    assert {name: third[name] for name in expected} == expected
    page = (tmp_path / "out/report.html").read_text()
    assert "<h4>=A, right eye</h4>" in page
    assert "Visits 2020-01-01 and 2028-01-01: Vertical CDR +0.16." in page
    assert f'src="{third["picture_from_first"]}"' in page
    assert second["picture"] not in page


def test_different_eyes_get_no_change_and_are_named(stand_in, tmp_path):
    said = stand_in.run(*write_study(tmp_path, "<b>,1,R,0.3", "<b>,2,R,0.7 stranger", "<b>,3,R,0.3"))
    assert changes(tmp_path, "same_eye", "not_judged", "same_eye_from_first") == [
        ("false", "different_eye", "false"),
        ("false", "different_eye", "true"),
    ]
    line = rows_of(tmp_path / "out", "changes.csv")[0]
    assert not any(value for name, value in line.items() if "change" in name)
    assert "suspected mix-ups" in said
    mix_ups = (tmp_path / "out/report.html").read_text().partition("Suspected mix-ups: 1")[2]
    assert "&lt;b&gt;, right eye" in mix_ups
    assert "<b>1.jpg</b>: visit 2, may show another eye" in mix_ups
    assert column(tmp_path / "out", "warnings") == {"0.jpg": "", "1.jpg": "different_eye", "2.jpg": ""}
    assert line["picture"] in mix_ups


def test_the_partner_is_chosen_by_its_disc_and_never_by_the_whole_photographs_grade(stand_in, tmp_path):
    lines = [
        "A,1,R,0.41 disc=0.7",
        "A,1,R,0.42 disc=0.9",
        "A,01,R,0.43 disc=1 field=disc-centred",
        "A,2,R,0.44 rejected",
        "A,2,R,0.45 unreadable",
        "A,3,R,0.46 unreadable",
        "A,10,R,0.47",
        *("A,4,L,0.5", "A,5,,0.5", "A,NA,R,0.5", "B,spring,R,0.5", "B,autumn,R,0.5"),
    ]
    said = stand_in.run(*write_study(tmp_path, *lines), "--keep-doubtful")
    assert changes(tmp_path, "path", "earlier_path", "first_path", "not_judged") == [
        ("3.jpg", "1.jpg", "1.jpg", ""),
        ("4.jpg", "1.jpg", "1.jpg", "withheld"),
        ("5.jpg", "3.jpg", "1.jpg", "withheld"),
        ("6.jpg", "3.jpg", "1.jpg", ""),
    ]
    assert "'autumn' and 'spring' of 'B'" in said
    assert "unknown eye are not compared: 'A'" in said


def test_comparing_resumes_and_repeats_only_what_has_changed(stand_in, tmp_path):
    run = write_study(tmp_path, "A,1,R,0.1", "A,2,R,0.2", "B,1,R,0.3", "B,2,R,0.4")
    stand_in.parallel, stand_in.stop_comparing_at = 1, "0.4"
    stand_in.run(*run, status=1)
    assert stand_in.compared == [("0.1", "0.2"), ("0.3", "0.4")]
    stand_in.stop_comparing_at = None
    stand_in.run(*run)
    assert stand_in.compared == [("0.3", "0.4")]
    write(tmp_path, {"0.jpg": "0.15"})
    stand_in.run(tmp_path / "0.jpg", *run[1:3], "--replace")
    assert stand_in.compared == [("0.15", "0.2")]
    assert changes(tmp_path, "cdr_vertical_change") == [("0.05",), ("0.1",)]
    shutil.rmtree(tmp_path / "out/disc-comparisons")
    stand_in.run(*run)
    assert len(stand_in.compared) == 2
    assert stand_in.sent == []


def test_the_folder_remembers_a_users_thresholds_and_nothing_is_compared_again(stand_in, tmp_path):
    stand_in.run(*(run := write_study(tmp_path, "A,1,R,0.4", "A,2,R,0.47")))
    own = write(tmp_path, {"own.json": thresholds(0.01).model_dump_json()}) / "own.json"
    stand_in.run(*run, "--thresholds", own)
    own.unlink()
    stand_in.run(*run)
    assert changes(tmp_path, "changed", "cdr_vertical_smallest_change") == [("cdr_vertical", "0.02")]
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["settings"]["thresholds"] == "own.json"
    assert "the study's own repeated" in record["methods"]
    stand_in.run(*run, "--forget", "thresholds")
    assert stand_in.compared == []
    assert changes(tmp_path, "changed") == [("",)]
    assert "holds no thresholds" in stand_in.run(*run, "--thresholds", tmp_path / "m.csv", status=1)


@pytest.mark.parametrize(
    ("file", "code"), [("0.jpg", "photograph_unavailable"), ("out/masks/0.jpg.cup.png", "mask_edited")]
)
def test_files_that_no_longer_fit_their_row_are_not_compared(stand_in, tmp_path, file, code):
    run = write_study(tmp_path, "A,1,R,0.1", "A,2,R,0.2")
    stand_in.run(tmp_path / "0.jpg", *run[1:])
    before = (tmp_path / file).read_bytes()
    write(tmp_path, {file: "0.9"})
    assert "could not be compared" in stand_in.run(tmp_path / "1.jpg", *run[1:])
    assert changes(tmp_path, "not_judged", "changed", "cdr_vertical_change") == [(code, "", "0.1")]
    write(tmp_path, {file: before})
    assert "Warning" not in stand_in.run(tmp_path / "1.jpg", *run[1:])
    assert stand_in.compared == [("0.1", "0.2")]


def test_a_comparison_outlives_its_photographs_and_its_picture(stand_in, tmp_path):
    stand_in.run(*write_study(tmp_path / "old", "A,1,R,0.1", "A,2,R,0.5"))
    out = (tmp_path / "old/out").rename(tmp_path / "out")
    shutil.rmtree(tmp_path / "old")
    shutil.rmtree(out / "disc-comparisons")
    said = stand_in.run(write(tmp_path / "new", {"b.jpg": "0.3"}), "--out", out)
    assert changes(tmp_path, "changed", "cdr_vertical_change", "picture") == [("cdr_vertical", "0.4", "")]
    assert "could not be compared" not in said


def test_a_column_of_dates_orders_the_visits(stand_in, tmp_path):
    manifest = "path,subject,visit,eye,date\na.jpg,A,spring,R,2024-04-01\nb.jpg,A,autumn,R,2023-10-01\n"
    write(tmp_path, {"a.jpg": "0.5", "b.jpg": "0.3", "m.csv": manifest})
    stand_in.run(tmp_path, "--out", tmp_path / "out", "--manifest", tmp_path / "m.csv")
    assert changes(tmp_path, "earlier_visit", "cdr_vertical_change") == [("autumn", "0.2")]


def test_other_weights_under_one_name_are_not_judged(stand_in, tmp_path):
    run = write_study(tmp_path, "A,1,R,0.1", "A,2,R,0.5")
    stand_in.run(tmp_path / "0.jpg", *run[1:])
    stand_in.weights["disc-cup-ag-net"] = "bb"
    stand_in.run(tmp_path / "1.jpg", *run[1:])
    assert changes(tmp_path, "not_judged", "changed", "cdr_vertical_change") == [("different_models", "", "0.4")]


def test_without_vessels_the_differences_stay_and_the_remedy_is_named(stand_in, tmp_path):
    said = stand_in.run(*write_study(tmp_path, "A,1,R,0.1", "A,2,R,0.5"), "--task", "disc-cup")
    assert "--task both" in said
    assert changes(tmp_path, "not_judged", "cdr_vertical_change") == [("not_segmented", "0.4")]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, set()),
        ({"pixel_size_um": 6.5}, {"different_scale"}),
        ({"width": 900}, {"different_scale"}),
        ({"disc_cup_model": "d:2"}, {"different_disc_cup_model"}),
        ({"locator": "l:2"}, {"different_disc_cup_model", "different_vessel_model"}),
        ({"cup_style": "wide"}, {"different_cup_style"}),
        ({"field_type": "disc-centred"}, {"different_field"}),
        ({"ruler_model": None}, {"older_measures"}),
    ],
)
def test_a_plain_difference_that_may_not_be_the_eyes_has_a_caution(other, expected):
    assert set(cautions(ROW, ROW | other)) == expected


def test_a_file_of_the_users_is_spared(stand_in, tmp_path):
    run = write_study(tmp_path, "A,V10,R,0.7", "A,V9,R,0.4")
    out = write(tmp_path / "out", {"changes.csv": "mine"})
    stand_in.run(*run[:3])
    assert (out / "changes.csv").read_text() == "mine"
    assert "kept as changes.earlier-1.csv" in stand_in.run(*run)
    stand_in.run(*run[:3], "--forget", "manifest")
    assert [(file.name, file.read_text()) for file in out.glob("changes*")] == [("changes.earlier-1.csv", "mine")]
