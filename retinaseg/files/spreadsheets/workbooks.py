"""The visible sheets of an Excel workbook, with each cell as text. openpyxl reads .xlsx files, and xlrd .xls files."""

import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

import xlrd
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from retinaseg.errors import UsageError
from retinaseg.files.spreadsheets.cell_text import cell_text

XLSX = b"PK"  # how the file begins, since it is a zip file
MOST_BYTES = 256 << 20  # unpacked


@dataclass
class Sheet:
    """Only filled cells are held, so a stray cell far from the table costs nothing. Rows and columns count from 1."""

    name: str
    cells: dict[int, dict[int, str]] = field(default_factory=dict)  # by row, and then by column
    uncalculated: list[str] = field(default_factory=list)  # the formulas that have no stored value, such as "B2"

    def put(self, row: int, column: int, value: object, number_format: str) -> None:
        text = cell_text(value, number_format).strip()
        if text:
            self.cells.setdefault(row, {})[column] = text

    def fill_merged(self, column: int, top: int, bottom: int) -> None:
        """Gives each row of a merged cell its text, such as one subject's cell beside both eyes."""
        text = self.cells.get(top, {}).get(column)
        if text:
            for row in range(top + 1, bottom + 1):
                if row in self.cells:
                    self.cells[row][column] = text


def read_sheets(file: Path, content: bytes) -> list[Sheet]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about features that it would not save
            return list(_xlsx_sheets(file, content) if content.startswith(XLSX) else _xls_sheets(content))
    except UsageError:
        raise
    except Exception as error:  # both libraries raise errors of many classes on a damaged file
        problem = "is damaged, has a password, or is no Excel workbook"
        raise UsageError(f"{file} {problem}. Save it again as .xlsx or as 'CSV UTF-8'.") from error


def _xlsx_sheets(file: Path, content: bytes) -> Iterator[Sheet]:
    archive = ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise UsageError(f"{file} unpacks to more than {MOST_BYTES >> 20} MiB. Save its sheet as 'CSV UTF-8'.")
    reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    reader.read()
    # A program that writes formulas without calculating them stores 0 for each, and sets this flag.
    calculation = ElementTree.fromstring(archive.read(reader.parser.workbook_part_name)).find("{*}calcPr")
    zeros_are_placeholders = calculation is not None and calculation.get("fullCalcOnLoad") in ("1", "true")
    parts = {listed.name: relation.target for listed, relation in reader.parser.find_sheets()}
    for worksheet in reader.wb.worksheets:
        if worksheet.sheet_state == "visible":
            sheet = _xlsx_cells(worksheet)
            with archive.open(parts[worksheet.title]) as xml:
                _add_formulas_and_merges(sheet, xml, zeros_are_placeholders)
            yield sheet


def _xlsx_cells(worksheet: ReadOnlyWorksheet) -> Sheet:
    sheet = Sheet(worksheet.title)
    worksheet.reset_dimensions()  # the size that the file states may be wrong, or reach to a stray cell
    for row in worksheet.iter_rows():
        for cell in row:
            if cell.value is not None:
                sheet.put(cell.row, cell.column, cell.value, cell.number_format or "General")
    return sheet


def _add_formulas_and_merges(sheet: Sheet, xml: IO[bytes], zeros_are_placeholders: bool) -> None:
    """Adds what openpyxl leaves out when it streams a sheet's values."""
    for _, element in ElementTree.iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "row":
            sheet.uncalculated += _uncalculated(element.iterfind("{*}c/{*}f/.."), zeros_are_placeholders)
            element.clear()
        elif tag == "mergeCell":
            left, top, _, bottom = range_boundaries(element.attrib["ref"])
            sheet.fill_merged(left, top, bottom)


def _uncalculated(formula_cells: Iterable[ElementTree.Element], zeros_are_placeholders: bool) -> Iterator[str]:
    for cell in formula_cells:
        value = cell.findtext("{*}v")
        is_empty_text = value == "" and cell.get("t") == "str"
        is_missing = not value and not is_empty_text
        if is_missing or (value == "0" and zeros_are_placeholders):
            yield cell.get("r", "a cell")


def _xls_sheets(content: bytes) -> Iterator[Sheet]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    for worksheet in book.sheets():
        if worksheet.visibility != 0:
            continue
        sheet = Sheet(worksheet.name)
        for row, cells in enumerate(worksheet.get_rows(), 1):
            for column, cell in enumerate(cells, 1):
                if cell.value != "":
                    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                    sheet.put(row, column, _xls_value(cell, book.datemode), number_format or "General")
        for top, bottom, left, _ in worksheet.merged_cells:  # from 0, and without the last
            sheet.fill_merged(left + 1, top + 1, bottom)
        yield sheet


def _xls_value(cell: xlrd.sheet.Cell, datemode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    return cell.value
