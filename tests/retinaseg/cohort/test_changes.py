import csv
from itertools import pairwise

import pytest

from retinaseg.cohort.folder.files import FolderWriter
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.outputs.changes import WEIGHTS, compared, write_changes
from retinaseg.cohort.outputs.visit_order import visit_order
from retinaseg.result.columns import Column, dictionary
from retinaseg.result.row import COLUMNS
from tests.support.cohort import write

MEASURES = [
    Column("cdr_vertical", "", type=float, smallest_change=0.1),
    Column("crae_px", "", type=float, smallest_relative_change=0.1),
    Column("avr", "", type=float),
]
ROW = dict.fromkeys([*COLUMNS["vessel"], *COLUMNS["disc-cup"]]) | {
    **{"vessel_model": "v:1", "disc_cup_model": "d:1", "locator": "l:1", WEIGHTS: {"vessel": "aa"}},
    **{"cdr_vertical": 0.4, "crae_px": 20.0, "avr": 0.6, "quality_grade": "good", "subject": "A", "eye": "left"},
    "retinaseg_version": "0.3.0",
}
GROWN = ROW | {"cdr_vertical": 0.6, "crae_px": 17.0, "avr": 0.9}


def lines_of(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "10"],
        ["-1", "0", "0.25", "0,5", "2"],
        ["v2", "V 3", "V10"],
        ["Screening", "Baseline", "Week 6", "M3", "12 months", "Year 2"],
        ["pre-op", "post-op"],
        ["A", "B"],
        ["visit 2", "visit 2b", "visit 10"],
        ["2023-12-31", "2024-01-02"],
        ["2023-12-31 09:00", "2024-01-02 08:00"],
        ["31/12/2023", "02/01/2024"],
        ["12/31/2023", "01/02/2024"],
        ["02.01.2024", "01.02.2024"],
        ["11/2023", "02/2024"],
        ["30-Dec-23", "2-Jan-24"],
        ["Screening", "Day -14", "Day -7", "Day 1", "Day 14"],
        ["Week \N{MINUS SIGN}2", "Week 0"],
        ["Week-2", "Week-10"],
        ["V-1", "V2"],
        ["11/23", "12/23"],
        ["Q4 2023", "Q1 2024"],
        ["2023 Q4", "2024 Q1"],
        ["31012024", "01022024"],
        ["V12312023", "V1022024"],
        ["20231231", "20240102"],
        ["122023", "012024"],
        ["45291", "45301"],
        ["1", "1.1", "1.9", "1.10", "2"],
        ["Year 1.33", "Year 1.5"],
    ],
    ids=" ".join,
)
def test_visits_come_in_their_natural_order(labels):
    order = visit_order(labels[::-1])
    assert all(order[earlier] < order[later] for earlier, later in pairwise(labels))


@pytest.mark.parametrize(
    "labels",
    [
        ["02/01/2024", "01/02/2024"],
        ["spring", "autumn"],
        ["V1", "month 6"],
        ["3/1/24 9:00", "2/2/24 9:00"],
        ["12/23", "01/24"],  # or two days of one year
        ["12.23", "01.24"],
        ["1223", "0124"],
        ["Q4 23", "Q1 24"],
        ["02012024", "01022024"],
        ["310124", "010224"],
        ["31012024 0900", "01022024 0900"],
        ["1.9", "1.11"],
        ["D-7", "D1"],
        ["Baseline", "Day -1"],
    ],
    ids=" ".join,
)
def test_an_order_is_not_guessed(labels):
    assert visit_order(labels) is None


def test_only_what_passes_the_smallest_change_is_flagged():
    line = compared(ROW, GROWN, MEASURES)
    assert (line["changed"], line["not_judged"]) == ("cdr_vertical crae_px", "")
    assert (line["cdr_vertical_change"], line["crae_px_change"], line["avr_change"]) == (0.2, -3, 0.3)
    assert compared(ROW, ROW | {"cdr_vertical": 0.5, "crae_px": 22.0}, MEASURES)["changed"] == ""


@pytest.mark.parametrize(
    ("other", "changed", "why"),
    [
        ({"quality_grade": "reject"}, "", "rejected"),
        ({"warnings": "blurred eye_conflict"}, "", "doubtful_eye"),
        ({"pixel_size_um": 6.5}, "", "different_scale"),
        ({"width": 900}, "", "different_scale"),
        ({"disc_cup_model": "d:2"}, "crae_px", "different_disc_cup_model"),
        ({WEIGHTS: {"vessel": "bb"}}, "cdr_vertical", "different_vessel_model"),
        ({"cup_style": "wide"}, "crae_px", "different_cup_style"),
        ({"field_type": "disc-centred"}, "cdr_vertical", "different_field"),
    ],
)
def test_a_change_that_may_not_be_the_eyes_is_given_but_not_flagged(other, changed, why):
    line = compared(ROW, GROWN | other, MEASURES)
    assert (line["changed"], line["not_judged"], line["cdr_vertical_change"]) == (changed, why, 0.2)


def test_the_locators_measures_are_not_judged_across_locators():
    angle = [Column("disc_fovea_angle", "", type=float, smallest_change=1)]
    before, after = ROW | {"disc_fovea_angle": 2.0}, ROW | {"disc_fovea_angle": 9.0}
    assert compared(before, after, angle)["changed"] == "disc_fovea_angle"
    assert compared(before, after | {"locator": "l:2"}, angle)["changed"] == ""


@pytest.mark.parametrize(
    ("version", "changed", "why"),
    [(None, "", "older_measures"), ("0.2.0", "cdr_vertical", "older_measures"), ("0.10.1", "cdr_vertical crae_px", "")],
)
def test_a_row_of_an_earlier_release_is_not_judged_though_it_has_every_column(version, changed, why):
    line = compared(ROW | {"retinaseg_version": version}, GROWN, MEASURES)
    assert (line["changed"], line["not_judged"]) == (changed, why)


def test_a_photograph_meets_the_best_of_its_eyes_last_usable_visit(tmp_path):
    shots = {
        "10": {"visit": "10"},
        "1 poor": {"visit": "1", "quality_score": 0.5},
        "1 best": {"visit": "1", "quality_score": 0.9},
        "1 other field": {"visit": "01", "quality_score": 1, "field_type": "disc-centred"},
        "2": {"visit": "2", "quality_grade": "reject"},
        "3 other eye": {"visit": "3", "eye": "right"},
        "4 no eye": {"visit": "4", "eye": None},
        "no visit": {"visit": "NA"},
        "spring": {"visit": "spring", "subject": "B"},
        "autumn": {"visit": "autumn", "subject": "B"},
    }
    rows = {path: ROW | more | {"path": path} for path, more in shots.items()}
    tally = write_changes(FolderWriter(Journal(tmp_path), print), [rows.values()], rows.get, MEASURES)
    assert [
        (line["earlier_path"], line["path"], line["not_judged"]) for line in lines_of(tmp_path / "changes.csv")
    ] == [
        ("1 best", "2", "rejected"),
        ("1 best", "10", ""),
    ]
    assert "'autumn' and 'spring' of 'B'" in tally.doubts[0] and "unknown eye" in tally.doubts[1]


def test_a_run_writes_the_changes_and_spares_a_file_of_the_users(stand_in, tmp_path, monkeypatch):
    known = {**dictionary(), "cdr_vertical": Column("cdr_vertical", "", "", float, True, smallest_change=0.1)}
    monkeypatch.setattr("retinaseg.cohort.outputs.dictionary.dictionary", lambda: known)
    manifest = "path,subject,visit,eye\na.jpg,=A,V10,R\nb.jpg,=A,V9,R\n"
    write(tmp_path, {"a.jpg": "0.7", "b.jpg": "0.4", "m.csv": manifest, "changes.csv": "mine"})
    assert "changes" not in stand_in.run(tmp_path, "--out", tmp_path).replace(str(tmp_path), "")
    assert (tmp_path / "changes.csv").read_text() == "mine"
    said = stand_in.run(tmp_path, "--out", tmp_path, "--manifest", tmp_path / "m.csv")
    assert "kept as changes.earlier-1.csv" in said
    (line,) = lines_of(tmp_path / "changes.csv")
    assert list(line.values())[:8] == ["'=A", "right", "V10", "V9", "a.jpg", "b.jpg", "cdr_vertical", ""]
    assert line["cdr_vertical_change"] == "0.3" and "Change between visits" in (tmp_path / "report.html").read_text()
    stand_in.run(tmp_path, "--out", tmp_path, "--forget", "manifest")
    assert [(file.name, file.read_text()) for file in tmp_path.glob("changes*")] == [("changes.earlier-1.csv", "mine")]
