"""A row never changes its subject or its picture unless the user says so."""

import json
import shutil

import numpy as np
import pytest

from tests.support.cohort import column, pictures_match_the_table, rows_of, write
from tests.support.dicom import dicom


def manifest(*lines):
    return "path,subject,born\n" + "".join(f"{line},born-{line.split(',')[1]}\n" for line in lines)


@pytest.fixture
def run(stand_in, tmp_path):
    """Writes files into a folder, and runs it. If there are lines, they are given as that folder's manifest."""

    def run(folder, files, *lines, flags=(), status=0):
        write(tmp_path / folder, files)
        if lines:
            write(tmp_path / folder, {"m.csv": manifest(*lines)})
            flags = [*flags, "--manifest", tmp_path / folder / "m.csv"]
        return stand_in.run(tmp_path / folder, "--out", tmp_path / "out", "--refer-cdr", "0.6", *flags, status=status)

    return run


def table(root):
    return sorted((row["subject"], row["cdr_vertical"], row["eye_referral"]) for row in rows_of(root / "out"))


def traces(root, *words):
    """The result folder's files and folders that have any of the words in their names or their bytes."""
    return [
        path.name
        for path in (root / "out").rglob("*")
        if any(word in path.name or (path.is_file() and word.encode() in path.read_bytes()) for word in words)
    ]


@pytest.mark.parametrize("second_folder", ["day2", "day1"], ids=["another folder", "the same card"])
def test_a_line_whose_photograph_was_never_exported_takes_no_earlier_photograph(run, tmp_path, second_folder):
    run("day1", {"IMG_1.jpg": "0.7", "IMG_2.jpg": "0.2"}, "IMG_1.jpg,A", "IMG_2.jpg,B")
    for _ in range(2):
        said = run(second_folder, {"IMG_3.jpg": "0.3"}, "IMG_2.jpg,C", "IMG_3.jpg,D")
        assert table(tmp_path) == [
            ("A", "0.7", "refer"),
            ("B", "0.2", "pass"),
            ("C", "", "retake"),
            ("D", "0.3", "pass"),
        ]
    assert "'IMG_2.jpg' on line 2" in said
    assert len(column(tmp_path / "out", "subject")) == 4

    run(second_folder, {"IMG_2.jpg": "0.4"})
    assert table(tmp_path)[1:3] == [("B", "0.2", "pass"), ("C", "0.4", "pass")]


def test_such_a_line_takes_no_earlier_photograph_that_lacks_a_subject_either(run, tmp_path):
    run("day1", {"IMG_2.jpg": "0.2"})
    run("day2", {"IMG_3.jpg": "0.3"}, "IMG_2.jpg,C", "IMG_3.jpg,D")
    assert table(tmp_path) == [("", "0.2", "pass"), ("C", "", "retake"), ("D", "0.3", "pass")]


def test_such_a_line_is_missing_however_many_namesakes_there_are(run, tmp_path):
    run("day0", {"IMG_0.jpg": "0.1"}, "IMG_0.jpg,A")
    run("day1", {"IMG_0.jpg": "0.2", "IMG_1.jpg": "0.3"}, "IMG_0.jpg,B", "IMG_1.jpg,C")
    run("day2", {"IMG_0.jpg": "0.4", "IMG_1.jpg": "0.5"}, "IMG_0.jpg,D", "IMG_1.jpg,E")
    run("day3", {"IMG_0.jpg": "0.55"}, "IMG_0.jpg,F", "IMG_1.jpg,G")
    assert [cdr for _, cdr, _ in table(tmp_path)] == ["0.1", "0.2", "0.3", "0.4", "0.5", "0.55", ""]


def test_an_old_manifest_gives_no_line_to_a_new_photograph_on_a_cleared_card(run, tmp_path):
    run("card", {"IMG_1.jpg": "0.8"}, "IMG_1.jpg,A")
    (tmp_path / "card/IMG_1.jpg").unlink()
    run("card", {"IMG_2.jpg": "0.3"})
    run("card", {"IMG_1.jpg": "0.2"}, "IMG_1.jpg,A")
    assert table(tmp_path) == [("", "0.2", "review"), ("", "0.3", "review"), ("A", "0.8", "refer")]


def test_a_reused_file_keeps_the_first_patients_result(run, tmp_path):
    run("stick", {"IMG_1.jpg": "0.8", "IMG_2.jpg": "0.7"}, "IMG_1.jpg,A", "IMG_2.jpg,B")
    (tmp_path / "stick/IMG_2.jpg").unlink()
    for _ in range(2):
        assert "Warning" not in run("stick", {"IMG_1.jpg": "0.2"}, "IMG_1.jpg,C")
        assert table(tmp_path) == [("A", "0.8", "refer"), ("B", "0.7", "refer"), ("C", "0.2", "pass")]
    assert column(tmp_path / "out", "subject")["IMG_1~2.jpg"] == "C"
    assert pictures_match_the_table(tmp_path / "out")

    run("stick", {}, flags=["--erase-deleted"])
    assert table(tmp_path) == [("C", "0.2", "pass")]
    assert traces(tmp_path, "born-A", "born-B") == []


@pytest.mark.parametrize("lines", [[], ["IMG_1.jpg,A"]], ids=["remembered", "given again"])
def test_a_reused_file_takes_the_old_line_only_when_the_user_says_so(run, tmp_path, lines):
    run("stick", {"IMG_1.jpg": "0.8"}, "IMG_1.jpg,A")
    assert "--replace" in run("stick", {"IMG_1.jpg": "0.2"}, *lines)
    assert table(tmp_path) == [("", "0.2", "review"), ("A", "0.8", "refer")]
    assert "Replaced the results of 1 photograph" in run("stick", {}, *lines, flags=["--replace"])
    assert table(tmp_path) == [("A", "0.2", "pass")]
    assert pictures_match_the_table(tmp_path / "out")


def test_a_damaged_file_that_is_exported_again_keeps_its_line(run, tmp_path):
    run("day1", {"a.jpg": "corrupt_image", "b.jpg": "corrupt_image too"}, "a.jpg,A", "b.jpg,B")
    run("day1", {"a.jpg": "0.2"})
    assert table(tmp_path) == [("A", "0.2", "pass"), ("B", "", "retake")]
    run("day1", {"b.jpg": "0.3"}, "b.jpg,C")
    assert table(tmp_path) == [("A", "0.2", "pass"), ("B", "", "retake"), ("C", "0.3", "pass")]


def test_a_revised_manifest_corrects_a_subject_and_a_wholly_new_one_needs_permission(run, tmp_path):
    run("day1", {"a.jpg": "0.1", "b.jpg": "0.2"}, "a.jpg,A", "b.jpg,B")
    assert "corrected the subject or the visit of 'b.jpg'" in run("day1", {}, "a.jpg,A", "b.jpg,Z")
    assert "--replace" in run("day1", {}, "a.jpg,X", "b.jpg,Y", status=1)
    assert column(tmp_path / "out", "subject") == {"a.jpg": "A", "b.jpg": "Z"}
    run("day1", {}, "a.jpg,X", "b.jpg,Y", flags=["--replace"])
    assert column(tmp_path / "out", "subject") == {"a.jpg": "X", "b.jpg": "Y"}


def test_renamed_and_swapped_files_keep_their_subjects_and_results(run, stand_in, tmp_path):
    run("day1", {"a.jpg": "0.1", "b.jpg": "0.2", "c.jpg": "0.3"}, *(lines := ("a.jpg,A", "b.jpg,B", "c.jpg,C")))
    (tmp_path / "day1/c.jpg").rename(tmp_path / "day1/d.jpg")
    run("day1", {"a.jpg": "0.2", "b.jpg": "0.1"}, *lines)
    assert stand_in.sent == []
    assert table(tmp_path) == [("A", "0.1", "review"), ("B", "0.2", "review"), ("C", "0.3", "pass")]
    assert column(tmp_path / "out", "subject") == {"a.jpg": "B", "b.jpg": "A", "d.jpg": "C"}
    assert column(tmp_path / "out", "overlay")["d.jpg"] == "overlays/d.jpg.jpg"
    assert pictures_match_the_table(tmp_path / "out")
    run("day1", {}, *lines, flags=["--replace"])
    assert table(tmp_path) == [("A", "0.2", "pass"), ("B", "0.1", "pass"), ("C", "0.3", "pass")]


@pytest.mark.parametrize("order", ["together", "together, remembered", "photograph first", "line first"])
def test_a_patient_whose_photographs_and_lines_are_removed_leaves_no_trace(stand_in, tmp_path, order):
    header, bea = "path,subject,visit,eye,born\n", "bea.jpg,Bea,1,R,1950-01-02\n"
    anna = (
        "Annika/1.jpg,Annika,1,R,1948-02-29\nAnnika/2.jpg,Annika,2,R,1948-02-29\nAnnika/3.jpg,Annika,3,R,1948-02-29\n"
    )
    photos = write(tmp_path / "photos", {"Annika/1.jpg": "0.3", "Annika/2.jpg": "0.7", "bea.jpg": "0.2"})
    plain = photos, "--out", tmp_path / "out"
    given = *plain, "--manifest", write(photos, {"m.csv": header + anna + bea}) / "m.csv"
    stand_in.run(*given, "--refer-cdr", "0.6")
    assert ".journal.sqlite" in traces(tmp_path, "1948-02-29")
    if order == "line first":
        write(photos, {"m.csv": header + bea})
        stand_in.run(*given)
    shutil.rmtree(photos / "Annika")
    if order == "photograph first":
        stand_in.run(*given)
    write(photos, {"m.csv": header + bea})
    stand_in.run(*(given if order in ("together", "photograph first") else plain))
    assert traces(tmp_path, "Annika", "1948-02-29") == []
    assert table(tmp_path) == [("Bea", "0.2", "pass")]


def test_the_record_for_programs_names_no_subject(run, tmp_path):
    assert "Annika" in run("day1", {"a.jpg": "0.1", "b.jpg": "0.2"}, "a.jpg,Annika", "b.jpg,annika")
    record = (tmp_path / "out/run.json").read_text()
    assert "nnika" not in record
    assert "different subjects: 1 case" in json.loads(record)["doubts"][0]


@pytest.fixture
def scan(stand_in):
    """Makes a DICOM file, to which the stand-in gives the CDR that it was made with."""
    cdrs = {}
    analyse = stand_in.analyse
    stand_in.analyse = lambda content, *more: analyse(cdrs[content], *more)

    def scan(cdr, **tags):
        content = dicom(np.full((80, 80, 3), len(cdrs), np.uint8), **tags)
        cdrs[content] = cdr.encode()
        return content

    return scan


def test_dicom_tags_give_subjects_and_visits_and_the_id_is_shown_only_on_request(run, scan, tmp_path):
    files = {
        "1.dcm": scan("0.7", PatientID="Secret-1", StudyDate="20240131"),
        "2.dcm": scan("0.65", PatientID="Secret-1", StudyDate="20240131"),
        "3.dcm": scan("0.3", PatientID="Secret-1", ContentDate="20200131"),
        "4.dcm": scan("0.2", PatientID="Secret-2", StudyDate="20240131"),
        "5.dcm": scan("0.1", PatientID="ANONYMOUS", StudyDate="20240131"),
    }
    said = run("card", files)
    subjects = list(column(tmp_path / "out", "subject").values())
    assert [subjects.index(subject) for subject in subjects] == [0, 0, 0, 3, 4]
    assert subjects[4] == ""
    assert list(column(tmp_path / "out", "visit").values())[1:3] == ["2024-01-31", "2020-01-31"]
    assert list(column(tmp_path / "out", "person_referral").values()) == ["refer", "refer", "pass", "pass", ""]
    assert "Secret" not in said
    assert traces(tmp_path, "Secret") == []

    reused = {"1.dcm": scan("0.25", PatientID="Secret-3", StudyDate="20240201")}
    assert "Warning" not in run("card", reused, flags=["--patient-ids"]).replace("Warning: photographs of an unk", "")
    shown = column(tmp_path / "out", "subject")
    assert (shown["1.dcm"], shown["1~2.dcm"]) == ("Secret-1", "Secret-3")
    run("card", {}, flags=["--forget", "patient-ids"])
    assert column(tmp_path / "out", "subject")["1.dcm"] == subjects[0]
    assert traces(tmp_path, "Secret") == []


def test_a_manifest_comes_before_the_tags_which_may_contradict_it(run, scan, tmp_path):
    run("card", {"1.dcm": scan("0.2", PatientID="1"), "2.dcm": scan("0.3", PatientID="2")}, "1.dcm,A", "2.dcm,A")
    assert table(tmp_path) == [("A", "0.2", "review"), ("A", "0.3", "review")]
    assert set(column(tmp_path / "out", "warnings").values()) == {"patient_id_conflict"}
