import pytest

from retinaseg import Refusal
from retinaseg.calibration.diagnoses import read_diagnoses
from retinaseg.calibration.fitting import ungraded
from retinaseg.calibration.grades import Columns, from_masks, from_table
from retinaseg.errors import UsageError
from retinaseg.files.archive import Contents
from retinaseg.files.entry import Entry
from tests.support.corrections import canvas_mask
from tests.support.pictures import ellipse

DISC, CUP = (ellipse((200, 200), (100, 100), axes) for axes in ((70, 80), (20, 40)))


def told(grades):
    graded, left_out = grades
    return {each.name: each.cdr for each in graded} | {each.name: each.reason for each in ungraded(graded) + left_out}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "photos/site").mkdir(parents=True)
    for name in ("a.jpg", "site/b.png", "c.jpg", "ungraded.jpg"):
        (tmp_path / "photos" / name).touch()

    def read(text, *columns):
        (tmp_path / "grades.csv").write_bytes(text.encode())
        return told(from_table(tmp_path / "grades.csv", tmp_path / "photos", Columns(columns), lambda _: None))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,cdr\na.jpg,0.5\nsite/b.png,0.65\n",
        "\ufeffGrades of March;\r\n\r\nFile name;C/D ratio\r\nA.JPG; 0,5 \r\n;\r\nC:\\eyes\\site\\b.png;0,65\r\n",
        "Image\tEye\tHorizontal CDR\tVertical cup-to-disc ratio\na\tOD\t0.1\t.5\nb\tOS\t0.1\t6.5E-01\n",
        'vCDR (%),hCDR,photo\n50 %,1,a.jpg\n"65,0%",1,b.png',
        "path,cdr_h_grader1,cdr_v_grader1,Ann hCDR,cdrH2\na.jpg,1,0.5,1,1\nb.png,1,0.65,1,1",
        "path,CDR Hanna,eye,pixel size\na.jpg,0.5,both,0\nb.png,0.65,2,big",
        "path,C:D\na.jpg,5/10\nb.png,6.5/10",
    ],
)
def test_a_table_as_people_save_it(table, text):
    assert table(text) == pytest.approx({"a.jpg": 0.5, "site/b.png": 0.65})


def test_graders_are_averaged_when_asked(table):
    text = "path,CDR Ann,CDR Bo\na.jpg,0.4,0.6\nc.jpg,n/a,0.3"
    assert table(text, "cdr ann", "CDR Bo") == {"a.jpg": 0.5, "c.jpg": 0.3}
    assert table(text, "CDR Bo") == {"a.jpg": 0.6, "c.jpg": 0.3}


def test_a_line_that_cannot_be_used_is_left_out(table):
    found = table("path,cdr\na.jpg,\nc.jpg,0\ngone.jpg,0.4\nb.png,1")
    assert "no CDR" in found["a.jpg"]
    assert "no cup" in found["c.jpg"]
    assert "Line 4" in found["gone.jpg"]
    assert found["site/b.png"] == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("path,cdr", "no line below"),
        ("cdr,x\n0.5,1", "like: path,cdr$"),
        ("path,score\na.jpg,0.5", "--column, from: 'score'"),
        ("path,cdr_h_grader1\na.jpg,0.5", "--column, from: 'cdr_h_grader1'"),
        ("path,cdr_vertical,grader CDR\na.jpg,0.5,0.6", "several columns"),
        *((f"path,cdr\na.jpg,{cell}", "line 2: the CDR") for cell in ("55", "-0.1", "0.4-0.5", "inf", "1e999", "120%")),
        ("path,cdr\na.jpg,0,5", "more cells"),
        ("path,cdr\na.jpg,0.5\na,0.6", "both name a.jpg"),
        ("path,cdr\nz.jpg,0.5", "names none"),
    ],
)
def test_a_table_that_is_unclear_is_refused(table, text, said):
    with pytest.raises(Refusal, match=said):
        table(text)


def test_masks_give_the_vertical_ratio_and_the_test_split_is_spared(tmp_path):
    masks = {"good": canvas_mask(DISC, CUP), "disc": canvas_mask(DISC, CUP & False), "torn": b"\x89PNG", "lost": None}
    for part in ("train", "test"):
        for folder in ("images", "masks"):
            (tmp_path / part / folder).mkdir(parents=True)
        for name, content in (masks | {"blank": canvas_mask(DISC & False, CUP & False)}).items():
            (tmp_path / part / f"images/{name}.jpg").touch()
            if content:
                (tmp_path / part / f"masks/{name}_mask.png").write_bytes(content)
    found = told(from_masks(Contents(tmp_path), (notes := []).append))
    assert found.pop("train/images/good.jpg") == pytest.approx(0.5, abs=0.005)
    assert "test/ is not used" in notes[0]
    reasons = zip(("is empty", "no cup", "no mask", "can't be read"), found.values(), strict=True)
    assert all(words in reason for words, reason in reasons)


@pytest.fixture
def diagnosed(tmp_path):
    """Ten photographs, of which the first five are the cases."""

    def read(header, case, control, names="{}.jpg", **asked):
        files = [names.format(k, k // 2, "LR"[k % 2]) for k in range(10)]
        for name in files:
            (tmp_path / name).touch()
        lines = [f"{name};{(case if k < 5 else control).format(k // 2)}" for k, name in enumerate(files)]
        (tmp_path / "g.csv").write_text("\n".join([f"path;{header}", *lines]))
        columns = Columns(**asked, needs_diagnoses=bool(asked))
        return from_table(tmp_path / "g.csv", tmp_path, columns, (said := []).append)[0], " ".join(said)

    return read


@pytest.mark.parametrize(
    ("header", "case", "control", "asked"),
    [
        ("diagnosis", "Glaucoma", "non-glaucoma", {}),
        ("Glaucoma (Y/N)", "Y", "n", {}),
        ("glaucoma", "1.0", "0,0", {}),
        ("Dx", "POAG", "None", {}),
        ("cdr;has_glaucoma", "0.7;TRUE", "0.3;FALSE", {}),
        ("group", "2", "1", {"diagnosis": "Group", "positive": ["2"]}),
        ("diagnosis", "+", "cataract", {"positive": ["+"]}),
    ],
)
def test_diagnoses_as_people_write_them(diagnosed, header, case, control, asked):
    graded, said = diagnosed(header, case, control, **asked)
    assert [each.has_glaucoma for each in graded] == [True] * 5 + [False] * 5
    assert "as the diagnosis. Cases: '" in said


@pytest.mark.parametrize(
    ("header", "case", "control", "asked", "said"),
    [
        ("diagnosis", "2", "1", {}, "line 2: the diagnosis '2' may or may not"),
        ("diagnosis", "suspect", "normal", {}, "--positive"),
        ("glaucoma", "1", "-1", {}, "line 7: the diagnosis '-1'"),
        ("glaucoma", "1", "", {}, "at least 5 cases and as many controls"),
        ("glaucoma", "1", "0", {"positive": ["yes"]}, "no line has the diagnosis 'yes'"),
        ("dx", "glaucoma?", "normal", {}, "'glaucoma\\?' may or may not"),
        ("dx", "glaucoma", "glaucoma (-)", {"positive": ["glaucoma"]}, "'glaucoma \\(-\\)' may or may not"),
        ("dx", "1", "0", {"positive": ["1"], "negative": ["1.0"]}, "both --positive and --negative"),
        ("glaucoma;dx", "1;1", "0;0", {}, "--diagnosis, from: 'glaucoma', 'dx'"),
        ("Family history of glaucoma", "1", "0", {}, "no column named cdr or diagnosis"),
    ],
)
def test_an_unclear_diagnosis_is_refused(diagnosed, header, case, control, asked, said):
    with pytest.raises(Refusal, match=said):
        diagnosed(header, case, control, **asked)


def meanings(*cells, positive=(), negative=()):
    entries = [Entry(line=line, others={"dx": cell}) for line, cell in enumerate(cells)]
    found = read_diagnoses("g.csv", entries, "dx", positive, negative, lambda _: None)
    return [found.get(line) for line in range(len(cells))]


@pytest.mark.parametrize("positive", [(), ["glaucoma"]])
def test_an_ungradable_photograph_is_no_control(positive):
    assert meanings("Glaucoma", "normal", "ungradable", "Not gradable", positive=positive) == [True, False, None, None]


@pytest.mark.parametrize("cell", ["glaucoma?", "glaucoma (-)", "glaucoma-", "suspect", "poor image", "#REF!", "-1"])
def test_a_doubtful_diagnosis_counts_only_as_the_user_says(cell):
    cells = "glaucoma", "normal", cell
    with pytest.raises(UsageError, match="may or may not"):
        meanings(*cells, positive=["glaucoma"])
    assert meanings(*cells, positive=["glaucoma"], negative=["normal"]) == [True, False, None]
    assert meanings(*cells, positive=["glaucoma"], negative=["normal", cell]) == [True, False, False]


def test_an_unclear_diagnosis_beside_cdrs_is_only_a_warning(diagnosed):
    graded, said = diagnosed("cdr;diagnosis", "0.7;suspect", "0.3;normal")
    assert {each.has_glaucoma for each in graded} == {None}
    assert "the diagnoses are not used" in said


@pytest.mark.parametrize(
    ("header", "cells", "names", "people"),
    [
        ("dx;Study ID", ";p{}", "{}.jpg", 5),
        ("dx", "", "{1}_{2}.jpg", 5),
        ("dx", "", "{}.jpg", 0),
        ("dx", "", "IMG_{2}_{0}.jpg", 0),
    ],
)
def test_people_are_known_by_their_subject_or_their_names(diagnosed, header, cells, names, people):
    graded, _ = diagnosed(header, f"1{cells}", f"0{cells}", names)
    assert len({each.person for each in graded} - {None}) == people
