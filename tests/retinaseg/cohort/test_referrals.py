import pytest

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
    assert "Eyes: 1 refer, 4 retake, 3 pass. People: 1 refer, 2 retake, 1 pass." in said
    assert "vertical CDR of 0.6 or more" in (tmp_path / "out/report.html").read_text()


def test_an_eye_is_judged_by_its_most_readable_disc(stand_in, tmp_path):
    lines = (
        "A,1,R,0.3 disc=0.7",
        "A,1,R,0.7 disc=0.9 rejected",
        "A,1,R,0.1 unreadable",
        "A,1,L,0.3",
        "A,1,,corrupt_image",
    )
    stand_in.run(*write_study(tmp_path, *lines), "--refer-cdr", "0.6")
    assert marks(tmp_path) == [("1.jpg", "refer", "refer", ""), ("3.jpg", "pass", "refer", "")]
    assert [row["eye_referral"] for row in rows_of(tmp_path / "out")] == ["refer"] * 3 + ["pass", ""]


@pytest.mark.parametrize("other", ["A,1,,0.7 disc=0.7", "A,1,R,0.7 disc=0.7 warning=eye_conflict"])
def test_a_photograph_that_may_show_the_other_eye_is_not_hidden(stand_in, tmp_path, other):
    stand_in.run(*write_study(tmp_path, "A,1,R,0.3 disc=0.9", other), "--refer-cdr", "0.6")
    assert marks(tmp_path) == [("0.jpg", "pass", "refer", ""), ("1.jpg", "refer", "refer", "")]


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
