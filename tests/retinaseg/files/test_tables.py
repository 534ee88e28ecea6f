import random
import tracemalloc
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter
import xlwt
from openpyxl import Workbook

from retinaseg.errors import UsageError
from retinaseg.files.manifest import read_manifest
from retinaseg.files.spreadsheets.tables import read_table

WORDS = ["Müller", "µm", "€5", "O\u2019Neil", "±", "x", "=1+1", "????", "São João", "7", "患者", "Łódź", "Ωμ"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_text_comes_back_from_unicode(tmp_path, encoding):
    rng = random.Random(0)
    for _ in range(40):
        names = ["plain"] * rng.choice([0, 300]) + rng.choices(WORDS, k=rng.choice([1, 2, 5]))
        (tmp_path / "t.csv").write_bytes("".join(f"{name};1\r\n" for name in ["path", *names]).encode(encoding))
        assert [record["path"] for record in read_table(tmp_path / "t.csv").records()] == names


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "Zoë"), ("cp1250", "Łódź"), ("gbk", "王伟"), ("shift_jis", "佐藤")]
)
def test_a_legacy_encoding_is_refused_with_how_to_save_it(tmp_path, encoding, name):
    (tmp_path / "t.csv").write_bytes(f"path,subject\na.jpg,1\nb.jpg,{name}\n".encode(encoding))
    with pytest.raises(UsageError, match=r"line 3: it is not UTF-8.*'CSV UTF-8'"):
        read_table(tmp_path / "t.csv")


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
        [None, 12, 123456789012345, 2, "6,5", True],
    ]
    file = tmp_path / "m.xlsx"
    book = workbook(file, notes=[["Column", "Meaning"], ["File", "The photograph"]], eyes=rows)
    book["eyes"].merge_cells("C4:C5")
    book.save(file)
    assert [(e.line, e.path, e.subject, e.visit, e.pixel_size_um, e.others) for e in read_manifest(file)] == [
        (4, "a.jpg", "007", "2024-01-31", 6.5, {"note": "0.3"}),
        (5, "b.jpg", "007", "2024-02-01 09:30:00", None, {"note": "é"}),
        (7, "12", "123456789012345", "2", 6.5, {"note": "TRUE"}),
    ]


SHOWN = [
    (7, "0000", "0007"),
    (12345, "0000", "12345"),
    (1.1, "0.00", "1.10"),
    (1.1, "0.0#", "1.1"),
    (2, "0.0", "2.0"),
    (-3, "0.0;[Red]-0.0", "-3.0"),
    (0.0065, "0.00", "0.0065"),
    (0.00001, "General", "0.00001"),
    (100, "General", "100"),
    (0, "General", "0"),
    (17, '"P-"000', "P-017"),
    (17, "\\S000", "S017"),
    (3, '"Visit "General', "Visit 3"),
    (1234, "000\\-000", "001-234"),
    (1024, "#,##0", "1024"),
    (1024.5, '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_);_(@_)', "1024.50"),
    (0.6, "0%", "60%"),
    (1, "0.0%", "100.0%"),
    (23.5, '0.0" mm"', "23.5 mm"),
    (0.0065, "0.00E+00", "0.0065"),
    (7, "@", "7"),
    (12345678901234567890.0, "0", "1.23456789012346E+19"),
    (45322, "d-mmm-yy", "2024-01-31"),
    (45322.375, "DD/MM/YYYY", "2024-01-31"),
    (45322.375, "dd/mm/yyyy hh:mm", "2024-01-31 09:00:00"),
    (0.375, "hh:mm", "09:00:00"),
]


def test_an_xlsx_cell_is_read_as_excel_shows_it(tmp_path):
    book = Workbook()
    book.active.append(["path", "value"])
    for row, (value, number_format, _) in enumerate(SHOWN, 2):
        book.active.append(["a.jpg", value])
        book.active.cell(row, 2).number_format = number_format
    book.save(tmp_path / "m.xlsx")
    assert [record["value"] for record in read_table(tmp_path / "m.xlsx").records()] == [text for *_, text in SHOWN]


def test_so_is_an_xls_cell(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("eyes")
    for column, heading in enumerate(["path", "value", "site"]):
        sheet.write(0, column, heading)
    for row, (value, number_format, _) in enumerate(SHOWN, 1):
        sheet.write(row, 0, "a.jpg")
        sheet.write(row, 1, value, xlwt.easyxf(num_format_str=number_format))
    sheet.write_merge(1, 2, 2, 2, "Malmö")
    sheet.row(3).set_cell_error(2, "#REF!")
    book.save(tmp_path / "m.xls")
    records = read_table(tmp_path / "m.xls").records()
    assert [record["value"] for record in records] == [text for *_, text in SHOWN]
    assert [record["site"] for record in records[:4]] == ["Malmö", "Malmö", "#REF!", ""]


def with_formula(file, **stored):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["path", "subject"])
        sheet.write(1, 0, "a.jpg")
        sheet.write_formula(1, 1, "=LEFT(A2, 1)", **stored)
    return file


def test_a_formula_that_was_never_calculated_is_refused(tmp_path):
    workbook(tmp_path / "empty.xlsx", eyes=[["path", "subject"], ["a.jpg", "=LEFT(A2, 1)"]])
    for file in (tmp_path / "empty.xlsx", with_formula(tmp_path / "zero.xlsx")):
        with pytest.raises(UsageError, match="the formula in B2 has no stored value"):
            read_table(file)


def test_a_calculated_formula_gives_its_value_even_if_that_is_zero(tmp_path):
    assert read_manifest(with_formula(tmp_path / "m.xlsx", value="a"))[0].subject == "a"
    with (
        zipfile.ZipFile(with_formula(tmp_path / "m.xlsx")) as written,
        zipfile.ZipFile(tmp_path / "s.xlsx", "w") as saved,
    ):
        for name in written.namelist():
            saved.writestr(name, written.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert read_manifest(tmp_path / "s.xlsx")[0].subject == "0"


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!"])
def test_an_error_is_refused_as_a_subject_and_copied_as_a_note(tmp_path, error):
    with pytest.raises(UsageError, match=f"line 2: the subject is {error}"):
        read_manifest(with_formula(tmp_path / "m.xlsx", value=error))
    workbook(tmp_path / "m.xlsx", eyes=[["path", "note"], ["a.jpg", error]])
    assert read_manifest(tmp_path / "m.xlsx")[0].others == {"note": error}


def test_a_stray_cell_far_away_changes_nothing_and_takes_no_memory(tmp_path):
    book = workbook(tmp_path / "m.xlsx", eyes=[["path", "subject"], ["a.jpg", "A"]])
    clean = read_manifest(tmp_path / "m.xlsx")
    book["eyes"]["Z1048576"] = "x"
    book.save(tmp_path / "m.xlsx")
    tracemalloc.start()
    entries = read_manifest(tmp_path / "m.xlsx")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert entries == clean
    assert peak < 20e6


def test_a_workbook_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("retinaseg.files.spreadsheets.workbooks.MOST_BYTES", 100)
    with pytest.raises(UsageError, match="unpacks to more than"):
        read_table(with_formula(tmp_path / "m.xlsx"))


def test_two_sheets_of_photographs_are_refused_unless_one_is_hidden(tmp_path):
    file = tmp_path / "m.xlsx"
    book = workbook(file, old=[["path"], ["a.jpg"]], new=[["path"], ["b.jpg"]])
    with pytest.raises(UsageError, match="sheets 'old' and 'new'"):
        read_table(file)
    book["old"].sheet_state = "hidden"
    book.save(file)
    assert read_table(file).records() == [{"path": "b.jpg"}]


def test_a_workbook_without_paths_names_the_nearest_heading(tmp_path):
    workbook(tmp_path / "m.xlsx", eyes=[["Flie name", "eye"], ["a.jpg", "R"]])
    with pytest.raises(UsageError, match="If 'Flie name' is that column"):
        read_table(tmp_path / "m.xlsx")
