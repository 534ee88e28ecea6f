import pytest

from retinaseg.screening.marks import CutOff, mark_visit

CUT_OFF = CutOff("cdr_vertical", 0.6)
DAMAGED = {"error": "corrupt_image"}


def photograph(eye, cdr, score=0.8, **cells):
    withheld = "disc_unreadable" if cdr is None else ""
    measured = {"cdr_vertical": cdr, "cdr_withheld": withheld, "disc_quality_score": score}
    return {"eye": eye, "eye_source": "photograph", "locator": "l:1", "disc_cup_model": "d:1"} | measured | cells


def marks(*rows, cut_off=CUT_OFF):
    visit = mark_visit(rows, cut_off)
    return visit.referral, [(eye.mark, *eye.reasons) for eye in visit.eyes]


def test_a_person_gets_the_most_urgent_mark_of_their_eyes():
    healthy, lesions = photograph("right", 0.3), photograph("left", 0.3, warnings="retinal_lesions")
    assert marks(healthy, photograph("left", 0.59)) == ("pass", [("pass",), ("pass",)])
    assert marks(healthy, photograph("left", None)) == ("retake", [("pass",), ("retake", "disc_unreadable")])
    assert marks(photograph("right", None), lesions)[0] == "review"
    assert marks(photograph("right", 0.6), lesions)[0] == "refer"


def test_any_trusted_photograph_refers_however_good_the_other_is():
    visit = mark_visit([photograph("right", 0.28, score=0.99), photograph("right", 0.82, score=0.6)], CUT_OFF)
    (eye,) = visit.eyes
    assert (eye.mark, eye.deciding, eye.photographs) == ("refer", 1, [0, 1])
    assert eye.reasons == ["photographs_disagree"]


def test_a_doubtful_number_that_was_kept_refers_nobody():
    assert marks(photograph("right", 0.3), photograph("right", 0.9, cdr_withheld="disc_unreadable"))[0] == "pass"


def test_two_cups_that_cannot_be_one_eyes_are_reviewed():
    assert marks(photograph("right", 0.28), photograph("right", 0.55))[1] == [("review", "photographs_disagree")]
    assert marks(photograph("right", 0.28), photograph("right", 0.35))[1] == [("pass",)]


@pytest.mark.parametrize("cdr", [0.3, None])
@pytest.mark.parametrize("code", ["retinal_lesions", "myopic_changes", "swollen_disc", "several_discs", "eye_conflict"])
def test_other_disease_and_a_doubtful_side_are_reviewed_beside_two_good_photographs(code, cdr):
    good = photograph("right", 0.3, score=1), photograph("left", 0.3, score=1)
    visit = mark_visit([*good, photograph("left", cdr, warnings=f"blurred {code}")], CUT_OFF)
    assert visit.referral == "review"
    assert (visit.eyes[-1].reasons, visit.eyes[-1].deciding) == ([code], 2)


@pytest.mark.parametrize("cell", ["input_sha256", "pixels_digest"])
def test_one_picture_cannot_stand_for_both_eyes(cell):
    right, left = (photograph(side, 0.3, eye_source="caller", **{cell: "aa"}) for side in ("right", "left"))
    detected = right | {"eye_source": "photograph"}
    assert mark_visit([right, left], CUT_OFF).warnings == [["duplicate_photograph"]] * 2
    assert marks(detected, detected) == ("review", [("review", "duplicate_photograph")])
    assert marks(right, right) == ("pass", [("pass",)])


def test_a_file_that_cannot_be_read_is_a_retake_unless_both_eyes_were_measured():
    assert marks(photograph("right", 0.3), DAMAGED) == ("retake", [("pass",), ("retake", "corrupt_image")])
    assert marks(photograph("right", 0.3), photograph("left", 0.3), DAMAGED) == ("pass", [("pass",), ("pass",)])


def test_an_eye_without_the_cut_offs_measure_is_left_unmarked():
    rows = photograph("right", 0.3, cdr_percentile=10), photograph("left", 0.3)
    assert marks(*rows, cut_off=CutOff("cdr_percentile", 95)) == (None, [("pass",), (None, "no_percentile")])
