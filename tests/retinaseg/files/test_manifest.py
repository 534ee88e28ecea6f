from pathlib import Path

import pytest

from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.manifest import read_manifest
from retinaseg.files.matching import match
from retinaseg.files.photographs import PhotographFile
from retinaseg.files.writing import cell

CLEAN = 'path,subject,visit,eye,pixel_size_um,note\né/a.jpg,007,1,right,6.5,"x, y"\nb.jpg,8,,,,\n'
SOURCES = [PhotographFile(Path("/study", name), name) for name in ("é/a.jpg", "b.jpg", "x/c.jpg", "y/c.jpg", "y/b.jpg")]


def read(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("007", "\u200e007\u00a0").replace("right", "right\u00a0eye"),
        CLEAN.replace(",", "\t").replace('"x\t y"', "x, y").encode("utf-16"),
        "sep=;\nFile name;Subject ID;Visit;EYE;Pixel size (µm);note\n"
        "é/a.jpg;007;1;OD;6,5;x, y\nb.jpg;8;;n/a;NA;\n;;;;;\n",
        CLEAN.replace(",", "\t").replace('"x\t y"', "x, y"),
        "The study,,\n\n" + CLEAN.replace("\n", ",,\n").replace("right", " R ").replace("8,,,,,,", "8"),
    ],
)
def test_spreadsheets_ways_give_the_same_entries(tmp_path, text):
    found = [(e.path, e.subject, e.visit, e.eye, e.pixel_size_um, e.others) for e in read(tmp_path, text)]
    assert found == [
        ("é/a.jpg", "007", "1", "right", 6.5, {"note": "x, y"}),
        ("b.jpg", "8", "", None, None, {"note": ""}),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (CLEAN.encode("cp1252"), "line 2: it is not UTF-8 text.*'CSV UTF-8'"),
        (b"PK\3\4 cut short", "is damaged"),
        ("path,Axial length\na,24\nb,-9", "line 3: the axial length"),
        (CLEAN.replace("path", "where"), "no column named path"),
        (CLEAN.replace("note", "Eye"), "two columns named eye"),
        (CLEAN.replace("right", "1"), "line 2: the eye '1'"),
        (CLEAN.replace("6.5", "0.0065"), "line 2: the pixel size '0.0065'"),
        (CLEAN.replace("6.5", "6,5"), "line 2: it has more cells"),
        (CLEAN.replace('y"', "y"), "Check the quotes"),
        (CLEAN.replace("b.jpg", ""), "line 3: it has no path"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, said):
    with pytest.raises(UsageError, match=said):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "path", ["é/a.jpg", "e\u0301\\A.JPG", "./a.jpg", "a", "/study/é/a.jpg", "/Users/ann/é/a.jpg", "D:\\eyes\\é\\a.jpg"]
)
def test_paths_as_people_write_them(path):
    matched, missing = match([Entry(path), Entry("b.jpg"), Entry("z/c.jpg")], SOURCES, Path("/study/m.csv"))
    assert (list(matched), missing) == (["é/a.jpg", "b.jpg"], [Entry("z/c.jpg")])


@pytest.mark.parametrize(("paths", "said"), [(["c.jpg"], "may be"), (["a", "a.jpg"], "both name"), (["d"], "none")])
def test_paths_that_do_not_tell(paths, said):
    with pytest.raises(UsageError, match=said):
        match(list(map(Entry, paths)), SOURCES, Path("/m.csv"))


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert [cell(text) for text in ("=1+1", "+A1", "-1+A1", "@x", " =1")] == ["'=1+1", "'+A1", "'-1+A1", "'@x", "' =1"]
    assert [cell(value) for value in (-0.2, "-2.5", "é")] == [-0.2, "-2.5", "é"]


def told(tmp_path, text):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    said = []
    return read_manifest(tmp_path / "m.csv", said.append), "\n".join(said)


@pytest.mark.parametrize(
    ("column", "cell", "value", "headings"),
    [
        ("eye", "L", "left", ["Eye (L/R)", "Side", "eye_side", "Eye [OD/OS]", "R/L", "Laterality (left or right)"]),
        ("pixel_size_um", "6.5", 6.5, ["Pixel size (µm/px)", "um per pixel", "Resolution [microns/pixel]"]),
        ("pixel_size_um", "0.0065", 6.5, ["Pixel size (mm)", "PixelSpacing_mm"]),
        ("visit", "2", "2", ["Visit number", "Visit No.", "Visit #", "Time point"]),
        ("subject", "7", "7", ["Subject number", "Patient No", "participant_code", "Study ID"]),
        ("axial_length_mm", "23.5 mm", 23.5, ["Axial length (mm)", "axial_length", "AL [mm]"]),
    ],
)
def test_the_usual_headings_are_read_and_named(tmp_path, column, cell, value, headings):
    for heading in headings:
        (entry,), said = told(tmp_path, f"Full name,Image file,{heading}\nAnn,a.jpg,{cell}\n")
        assert (entry.path, getattr(entry, column), entry.others) == ("a.jpg", value, {"Full name": "Ann"})
        assert f"took 'Image file' as path, {heading!r} as {column}. Passed through: 'Full name'." in said
        assert "Warning" not in said


@pytest.mark.parametrize(
    ("heading", "cell", "column"),
    [
        ("Dominant eye", "L", "eye"),
        ("Laterallity", "L", "eye"),
        ("Side", "nasal", "eye"),
        ("Visit type", "routine", "visit"),
        ("Vist", "1", "visit"),
        ("ID", "7", "subject"),
        ("Sujbect", "7", "subject"),
        ("Patient name", "Ann", "subject"),
        ("Pixel spacing", "0.0065", "pixel_size_um"),
        ("Resolution (px/mm)", "150", "pixel_size_um"),
        ("Photo", "b.jpg", "path"),
    ],
)
def test_a_near_miss_passes_through_and_is_named(tmp_path, heading, cell, column):
    entries, said = told(tmp_path, f"path,{heading}\na.jpg,{cell}\n")
    assert entries == [Entry("a.jpg", 2, others={heading: cell})]
    assert f"{heading!r} is not used as {column}" in said


@pytest.mark.parametrize("title", ["Photo,", "Photo", "Image,Study 12", "Photos;;\nBy Ann\n", "Study,Photo", "File,,,"])
@pytest.mark.parametrize("table", ["path,eye\na.jpg,R\n", "path;eye\na;R\n"])
def test_a_title_is_no_header(tmp_path, title, table):
    assert [(entry.path[0], entry.eye) for entry in read(tmp_path, f"{title}\n{table}")] == [("a", "right")]


@pytest.mark.parametrize("text", ["Photo,\nfile,kind\nIM1,photo\nIM2,image\n", "Photo\npath\nIM1\npath\nIM2\n"])
def test_neither_is_a_line_of_data(tmp_path, text):
    assert [entry.path for entry in read(tmp_path, text)] == ["IM1", "IM2"]


def test_an_empty_column_of_subjects_is_named(tmp_path):
    assert "'Patient ID' is empty" in told(tmp_path, "path,Patient ID\na.jpg,\n")[1]


def test_a_near_miss_of_the_path_is_named(tmp_path):
    with pytest.raises(UsageError, match="If 'Flie name' is that column"):
        read(tmp_path, "Flie name,eye\na.jpg,R\n")
