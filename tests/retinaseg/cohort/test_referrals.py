import pytest

from retinaseg.screening.marks import MEANINGS, PASS_NOTICE
from tests.support.cohort import cells, rows_of, write, write_study


def marks(root):
    return cells(root / "out", "referrals.csv", "path", "eye_referral", "person_referral", "reason")


@pytest.mark.parametrize("flags", [[], ["--keep-doubtful"]])
def test_each_eye_and_each_person_is_marked(stand_in, tmp_path, flags):
    lines = [
        *("A,1,R,0.6 rejected", "A,1,L,0.2 unreadable"),
        *("A,2,R,0.59", "A,2,L,0.9 unreadable"),
        *("B,1,R,0.3", "B,1,L,0.3 rejected"),
        *("C,1,R,disc_not_found", "C,1,L,corrupt_image"),
    ]
    said = stand_in.run(*write_study(tmp_path, *lines), "--refer-cdr", "0.6", *flags)
    assert [line[1:] for line in marks(tmp_path)] == [
        *(("refer", "refer", ""), ("retake", "refer", "disc_unreadable")),
        *(("pass", "retake", ""), ("retake", "retake", "disc_unreadable")),
        *(("pass", "pass", ""), ("pass", "pass", "")),
        *(("retake", "retake", "disc_not_found"), ("retake", "retake", "corrupt_image")),
    ]
    assert "Eyes: 1 refer, 0 review, 3 retake, 2 pass. People: 1 refer, 0 review, 1 retake, 1 pass." in said
    assert "vertical CDR of 0.6 or more" in (tmp_path / "out/report.html").read_text()


def test_any_trusted_photograph_refers_an_eye(stand_in, tmp_path):
    lines = (
        "A,1,R,0.28 disc=0.9",
        "A,1,R,0.82 disc=0.7 rejected",
        "A,1,R,0.1 unreadable",
        "A,1,L,0.3",
        "A,1,,corrupt_image",
    )
    stand_in.run(*write_study(tmp_path, *lines), "--refer-cdr", "0.6")
    assert marks(tmp_path) == [("1.jpg", "refer", "refer", "photographs_disagree"), ("3.jpg", "pass", "refer", "")]
    assert [row["eye_referral"] for row in rows_of(tmp_path / "out")] == ["refer"] * 3 + ["pass", ""]


@pytest.mark.parametrize("other", ["A,1,,0.7 disc=0.7", "A,1,R,0.7 disc=0.7 warning=eye_conflict"])
def test_a_photograph_that_may_show_the_other_eye_is_not_hidden(stand_in, tmp_path, other):
    stand_in.run(*write_study(tmp_path, "A,1,R,0.3 disc=0.9", other), "--refer-cdr", "0.6")
    assert [line[:3] for line in marks(tmp_path)] == [("0.jpg", "pass", "refer"), ("1.jpg", "refer", "refer")]


def test_other_disease_and_doubt_about_whose_eye_it_is_are_reviewed(stand_in, tmp_path):
    expected = {
        "A,1,R,0.3 warning=retinal_lesions": "retinal_lesions",
        "B,1,R,0.3 warning=myopic_changes": "myopic_changes",
        "C,1,R,0.3 unreadable warning=swollen_disc": "swollen_disc",
        "D,1,R,0.3 warning=several_discs": "several_discs",
        "E-1,1,R,0.3": "similar_subject",
        "e1,1,L,0.3": "similar_subject",
        "F,1,R,0.3": "other_eye_elsewhere",
        "F,NA,L,0.3": "other_eye_elsewhere",
        "H,2024-01-22,R,0.3": "other_eye_elsewhere",
        "H,22.01.2024,L,0.3": "other_eye_elsewhere",
        "G,1,R,0.3": "different_eye",
        "G,2,R,0.3 stranger": "different_eye",
        "NA,1,R,0.3": "subject_unknown",
    }
    run = write_study(tmp_path, *expected)
    write(tmp_path, {"stray.jpg": "0.3"})
    said = stand_in.run(*run, "--refer-cdr", "0.6")
    reasons = {f"{k}.jpg": reason for k, reason in enumerate(expected.values())} | {"stray.jpg": "not_in_manifest"}
    assert {path: reason for path, _, _, reason in marks(tmp_path)} == reasons
    assert {mark for _, mark, _, _ in marks(tmp_path)} == {"review"}
    assert "People: 0 refer, 9 review, 0 retake, 0 pass." in said


def test_one_photograph_under_several_subjects_or_visits_is_reviewed(stand_in, tmp_path):
    run = write_study(
        tmp_path, "A,1,R,", "B,1,R,", "B,2,R,", "C,1,R,", "C,1,R,", "D,1,R,", "D,1,L,", "E,1,R,", "F,1,R,"
    )
    contents = ["0.3"] * 3 + ["0.4"] * 2 + ["0.5"] * 2 + ["corrupt_image"] * 2
    write(tmp_path, {f"{k}.jpg": content for k, content in enumerate(contents)})
    said = stand_in.run(*run, "--refer-cdr", "0.6")
    rows = rows_of(tmp_path / "out")
    assert [row["person_referral"] for row in rows] == ["review"] * 3 + ["pass"] * 2 + ["review"] * 2 + ["retake"] * 2
    assert [row["warnings"] == "duplicate_photograph" for row in rows] == [
        row["eye_referral"] == "review" for row in rows
    ]
    assert "filed more than once: '0.jpg' and '1.jpg' and '2.jpg'" in said


def test_every_output_says_what_a_pass_does_not_mean(stand_in, tmp_path):
    assert PASS_NOTICE in stand_in.run(*write_study(tmp_path, "A,1,R,0.3"), "--refer-cdr", "0.6")
    for name in ("report.html", "methods.txt", "run.json", "columns.csv"):
        assert PASS_NOTICE in (tmp_path / "out" / name).read_text(), name
    for name in ("results.csv", "referrals.csv"):
        assert cells(tmp_path / "out", name, "referral_note") == [(MEANINGS["pass"],)]


def test_a_photograph_that_a_stopped_run_never_reached_lets_nobody_pass(stand_in, tmp_path):
    run = write_study(tmp_path, "A,1,R,0.3", "A,1,L,unknown_model")
    stand_in.run(*run, "--refer-cdr", "0.6", status=1)
    stand_in.run(tmp_path / "0.jpg", *run[1:3])
    assert marks(tmp_path) == [("0.jpg", "pass", "retake", ""), ("1.jpg", "retake", "retake", "interrupted")]


def test_deleting_a_referred_eyes_photograph_is_warned_of(stand_in, tmp_path):
    run = write_study(tmp_path, "A,1,R,0.3", "A,1,L,0.8")
    stand_in.run(*run, "--refer-cdr", "0.6")
    (tmp_path / "1.jpg").unlink()
    assert "referred eyes, which may now lose that mark: '1.jpg'" in stand_in.run(*run)


def test_a_photograph_that_is_missing_needs_a_retake(stand_in, tmp_path):
    run = write_study(tmp_path, "A,1,R,0.3", "A,1,L,0.3")
    (tmp_path / "1.jpg").unlink()
    stand_in.run(*run, "--refer-cdr", "0.6")
    assert marks(tmp_path) == [("0.jpg", "pass", "retake", ""), ("1.jpg", "retake", "retake", "missing_file")]


def test_there_is_no_default_and_a_cut_off_is_remembered_replaced_and_forgotten(stand_in, tmp_path):
    photos = write(tmp_path, {"a.jpg": "0.3 percentile=96", "b.jpg": "0.7 percentile=10", "c.jpg": "0.7"})
    stand_in.run(*(run := (photos, "--out", out := photos / "out")))
    assert "eye_referral" not in rows_of(out)[0]
    assert not (out / "referrals.csv").exists()
    stand_in.run(*run, "--refer-cdr", "0.6")
    assert stand_in.sent == []
    assert "remembers --refer-cdr 0.6" in stand_in.run(*run)
    assert [line[1:3] for line in marks(photos)] == [("pass", ""), ("refer", ""), ("refer", "")]
    assert "eyes left unmarked" in stand_in.run(*run, "--refer-percentile", "95")
    assert [line[1::2] for line in marks(photos)] == [("refer", ""), ("pass", ""), ("", "no_percentile")]
    assert "Calibrate it again" in stand_in.run(*run, "--disc-cup-model", "new")
    stand_in.run(*run, "--forget", "refer-percentile")
    assert "eye_referral" not in rows_of(out)[0]
    assert not (out / "referrals.csv").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--refer-cdr 60", "--refer-cdr: Input should be less than or equal to 1"),
        ("--refer-cdr nan", "--refer-cdr"),
        ("--refer-percentile 101", "--refer-percentile"),
        ("--refer-cdr 0.6 --refer-percentile 95", "not both"),
        ("--refer-cdr 0.6 --task vessel", "needs the cup-to-disc ratio"),
    ],
)
def test_a_cut_off_that_makes_no_sense_is_refused(stand_in, photos, tmp_path, flags, cause):
    assert cause in stand_in.run(photos, "--out", tmp_path / "out", *flags.split(), status=1)
    assert not (tmp_path / "out").exists()
