import pytest

from tests.support.cohort import rows_of, write


def paired(stand_in, tmp_path, *lines):
    """Each line is a subject, a visit, an eye and a CDR. Returns what was said, and the differences and warnings."""
    write(tmp_path, {f"{k}.jpg": f"{line.split(',')[-1]} number={k}" for k, line in enumerate(lines)})
    manifest = "path,subject,visit,eye,truth\n" + "".join(f"{k}.jpg,{line}\n" for k, line in enumerate(lines))
    write(tmp_path, {"m.csv": manifest})
    said = stand_in.run(tmp_path, "--out", tmp_path / "out", "--manifest", tmp_path / "m.csv")
    return said, [(row["cdr_difference"], row["warnings"]) for row in rows_of(tmp_path / "out")]


@pytest.mark.parametrize("other", ["a-17", "A17", "A 17", "A\u201317", "A-017", "Á-17"])
def test_subjects_that_are_spelt_nearly_alike_are_named(stand_in, tmp_path, other):
    said, rows = paired(stand_in, tmp_path, "A-17,1,R,0.7", f"{other},1,L,0.3", "A-1-7,1,L,0.3")
    assert rows == [("", "similar_subject")] * 2 + [("", "")]
    assert "'A-17'" in said
    assert repr(other) in said


@pytest.mark.parametrize(("one", "other"), [("V1", "v1"), ("1", "01"), ("1", "1.0"), ("", "NA")])
def test_visits_that_are_spelt_nearly_alike_are_named(stand_in, tmp_path, one, other):
    said, rows = paired(stand_in, tmp_path, f"A,{one},R,0.7", f"A,{other},L,0.3")
    assert rows == [("", "similar_visit other_eye_elsewhere")] * 2
    assert "different visits" in said


def test_either_form_of_an_accent_is_one_subject(stand_in, tmp_path):
    said, rows = paired(stand_in, tmp_path, "Zo\u00eb,1,R,0.7", "Zoe\u0308,1,L,0.3")
    assert rows == [("0.4", "")] * 2
    assert "Warning" not in said


def test_a_mean_of_repeats_is_named(stand_in, tmp_path):
    said, rows = paired(stand_in, tmp_path, "<b>,1,R,0.65", "<b>,1,R,0.55", "<b>,1,L,0.3", "<b>,2,R,0.7", "<b>,2,L,0.3")
    assert rows == [("0.3", "repeated_eye")] * 3 + [("0.4", "")] * 2
    assert "'<b>' at visit '1'" in said
    assert "&lt;b&gt;&#39; at visit" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(("subject", "difference"), [("7", "0.4"), ("", ""), ("NA", ""), ("#N/A", "")])
def test_only_a_known_subjects_eyes_are_paired(stand_in, tmp_path, subject, difference):
    assert paired(stand_in, tmp_path, f"{subject},1,R,0.7", f"{subject},1,L,0.3")[1] == [(difference, "")] * 2
