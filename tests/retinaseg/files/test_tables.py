import random
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from retinaseg.errors import UsageError
from retinaseg.files.manifest import read_manifest
from retinaseg.files.tables import read_table

WESTERN = ["Müller", "Zoë", "ÅÄÖ", "µm", "é", "€5", "O\u2019Neil", "ß", "±", "x", "=1+1", "????", "São João", "7"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_text_comes_back_in_each_encoding_that_excel_saves(tmp_path, encoding):
    rng, words = random.Random(0), WESTERN + ["患者", "Łódź", "Ωμ"] * (encoding != "cp1252")
    for _ in range(40):
        names = [rng.choice(words) for _ in range(rng.choice([1, 2, 5]))]
        names = ["plain"] * rng.choice([0, 300]) + names
        (tmp_path / "t.csv").write_bytes("".join(f"{name};1\r\n" for name in ["path", *names]).encode(encoding))
        assert [record["path"] for record in read_table(tmp_path / "t.csv").records()] == names


def workbook(file, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return book


def test_a_workbooks_cells_are_read_as_they_were_typed(tmp_path):
    rows = [
        [],
        [None, "The study"],
        [None, "File", "Study ID", "Visit", "Pixel size", "note"],
        [None, "a.jpg", "007", date(2024, 1, 31), 6.5, 0.1 + 0.2],
        [None, "b.jpg", None, datetime(2024, 2, 1, 9, 30), None, " é "],
        [],
        [None, 12, 1234567890123456, 2, "6,5", True],
    ]
    book = workbook(file := tmp_path / "m.xlsx", notes=[["Column", "Meaning"], ["File", "The photograph"]], eyes=rows)
    book["eyes"].merge_cells("C4:C5")
    book.save(file)
    assert [(e.line, e.path, e.subject, e.visit, e.pixel_size_um, e.others) for e in read_manifest(file)] == [
        (4, "a.jpg", "007", "2024-01-31", 6.5, {"note": "0.3"}),
        (5, "b.jpg", "007", "2024-02-01 09:30:00", None, {"note": "é"}),
        (7, "12", "1234567890123456", "2", 6.5, {"note": "True"}),
    ]


def test_two_sheets_of_photographs_are_refused_unless_one_is_hidden(tmp_path):
    book = workbook(file := tmp_path / "m.xlsx", old=[["path"], ["a.jpg"]], new=[["path"], ["b.jpg"]])
    with pytest.raises(UsageError, match="sheets 'old' and 'new'"):
        read_table(file)
    book["old"].sheet_state = "hidden"
    book.save(file)
    assert read_table(file).records() == [{"path": "b.jpg"}]


def test_a_workbook_without_paths_names_the_nearest_heading(tmp_path):
    workbook(file := tmp_path / "m.xlsx", eyes=[["Flie name", "eye"], ["a.jpg", "R"]])
    with pytest.raises(UsageError, match="If 'Flie name' is that column"):
        read_table(file)
