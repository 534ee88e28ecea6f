from pathlib import Path

import pytest

from service.cohort.files import Source
from service.cohort.manifest import Entry, match, read_manifest
from service.cohort.table import cell, with_differences
from service.errors import UsageError

CLEAN = 'path,subject,visit,eye,pixel_size_um,note\né/a.jpg,007,1,right,6.5,"x, y"\nb.jpg,8,,,,\n'
SOURCES = [Source(Path("/study", name), name) for name in ("é/a.jpg", "b.jpg", "x/c.jpg", "y/c.jpg", "y/b.jpg")]


def read(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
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
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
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


@pytest.mark.parametrize(("subject", "difference"), [("7", 0.4), ("", None), ("NA", None), ("#N/A", None)])
def test_only_a_known_subjects_eyes_are_paired(subject, difference):
    rows = [{"subject": subject, "visit": "1", "eye": e, "cdr_vertical": c} for e, c in (("right", 0.7), ("left", 0.3))]
    assert [row["cdr_difference"] for row in with_differences(lambda: rows)] == [difference] * 2
