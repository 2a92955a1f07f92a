"""Reads from a sheet's XML what its cells' values do not show: merges, hidden rows, and bare formulas."""

import html
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

_WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_MERGED_RANGE = re.compile(rb'mergeCell ref="(([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(\d{1,9}))"')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\s(?=[^<>]*hidden="(?:1|true)")(?:[^<>]*\s)?r="(\d{1,9})"')
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\s(?P<attributes>[^<>]*)>\s*<(?:\w+:)?f(?:[^<>]*/>|[^<>]*>[^<]*</(?:\w+:)?f>)"
    rb"\s*(?:<(?:\w+:)?v>(?P<result>[^<]*))?"
)
_ADDRESS = re.compile(rb'\br="([A-Z]{1,3})(\d{1,9})"')


@dataclass(frozen=True)
class Gap:
    """Cells of one column whose values are not in the file, although a spreadsheet shows some."""

    column: int  # A is 0
    rows: range
    complaint: str


def sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    if not {_WORKBOOK, _RELATIONS} <= set(archive.namelist()):
        return b""
    sheets = _elements(archive.read(_WORKBOOK), "sheet")
    ids = [sheet.get("id") for sheet in sheets if sheet.get("name") == name]
    for relation in _elements(archive.read(_RELATIONS), "Relationship"):
        path = "xl/" + relation.get("Target", "").removeprefix("/").removeprefix("xl/")
        if relation.get("Id") in ids and path in archive.namelist():
            return archive.read(path)
    return b""


def _elements(xml: bytes, tag: str) -> Iterator[dict[str, str]]:
    """The attributes of each, without their prefixes."""
    for attributes in re.findall(rf"<(?:\w+:)?{tag}\s([^<]*)", xml.decode(errors="replace")):
        pairs = re.findall(r'\b(\w+)="([^"]*)"', attributes)
        yield {key: html.unescape(value) for key, value in pairs}


def hidden_rows(sheet: bytes) -> list[int]:
    if b"hidden=" not in sheet:
        return []
    return [int(number) for number in _HIDDEN_ROW.findall(sheet)]


def merged_cells(sheet: bytes) -> Iterator[Gap]:
    """Only the first cell of a merged range has the value."""
    for cells, letters, top, bottom in _MERGED_RANGE.findall(sheet):
        complaint = f"is empty, since it is merged into {cells.decode()}. Unmerge it, and fill each row."
        yield Gap(column_number(letters) - 1, range(int(top) + 1, int(bottom) + 1), complaint)


def first_merged_rows(sheet: bytes, first_row: int) -> str | None:
    """A merged range that spans rows, from this one on."""
    for cells, _, top, bottom in _MERGED_RANGE.findall(sheet):
        if first_row <= int(top) < int(bottom):
            return str(cells.decode())
    return None


def uncalculated_formulas(archive: zipfile.ZipFile, sheet: bytes) -> Iterator[Gap]:
    """openpyxl stores no result. XlsxWriter stores 0 for all, and asks the next reader to calculate them."""
    if not re.search(rb"[<:]f[ >]", sheet):
        return
    formulas = _FORMULA.findall(sheet)
    asks_to_calculate = b'fullCalcOnLoad="1"' in archive.read(_WORKBOOK)
    has_only_zeros = asks_to_calculate and {result for _, result in formulas} == {b"0"}
    complaint = "is a formula that was never calculated. Recalculate the file in a spreadsheet, and save it."
    for attributes, result in formulas:
        has_result = result or b't="str"' in attributes  # which may be the empty text
        address = _ADDRESS.search(attributes)
        if address and (has_only_zeros or not has_result):
            row = int(address[2])
            yield Gap(column_number(address[1]) - 1, range(row, row + 1), complaint)


def column_number(letters: bytes) -> int:
    """A is 1, Z is 26, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
