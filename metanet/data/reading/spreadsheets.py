"""Excel and OpenDocument workbooks."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any
from xml.etree import ElementTree

import python_calamine

from metanet.core.support.errors import MetanetError
from metanet.data.cells.numerals import evident_decimal
from metanet.data.cells.text import tidy
from metanet.data.reading.columns import Decimal, text_columns
from metanet.data.reading.grid import assemble
from metanet.data.reading.layout import SAMPLE_ROWS, find_layout
from metanet.data.reading.table import Expected, Table


def read_spreadsheet(file: IO[bytes], expected: Expected) -> Table:
    """The visible sheet with the most cells: the others are usually notes."""
    sheets = _visible_sheets(file)
    sizes = {
        name: sum(not isinstance(cell, str) or bool(cell.strip()) for row in rows for cell in row)
        for name, rows in sheets.items()
    }
    filled = [name for name in sheets if sizes[name]]
    if not filled:
        raise MetanetError("every sheet is empty or hidden.")
    chosen = max(filled, key=lambda name: sizes[name])
    texts = dict.fromkeys(cell for row in sheets[chosen] for cell in row if isinstance(cell, str))
    decimal: Decimal = "," if evident_decimal(map(tidy, texts)) == "," else "."
    rows = [[_cell_text(cell, decimal) for cell in row] for row in sheets[chosen]]
    if expected.every_row:
        rows += [[""] * len(rows[0])] * _final_empty_rows(file, chosen, len(rows))
    above = next(position for position, row in enumerate(rows) if any(row))
    layout = find_layout(rows[: above + SAMPLE_ROWS], expected)
    body = (row for row in rows[layout.start :] if expected.every_row or any(row))
    table = assemble(text_columns(body, len(rows[0])), layout, decimal, expected)
    note = (f"Read the largest of {len(filled)} sheets, {chosen!r}.",) if len(filled) > 1 else ()
    return replace(table, notes=note + table.notes)


def _visible_sheets(file: IO[bytes]) -> dict[str, list[list[Any]]]:
    """Each sheet's rows, from its very first, and its columns from the first that is used."""
    sheets = {}
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            if about.visible == python_calamine.SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                above = sheet.start[0] if sheet.start else 0
                sheets[about.name] = [[""] * sheet.width] * above + sheet.to_python()
    except python_calamine.CalamineError as error:
        raise MetanetError(f"it is damaged, or no spreadsheet ({error}).") from error
    return sheets


def _final_empty_rows(file: IO[bytes], sheet: str, rows: int) -> int:
    """Calamine drops the last rows if their cells are empty texts, which is how pandas writes missing values.

    Cells that are merely formatted have no type, and do not count.
    """
    with suppress(KeyError, ElementTree.ParseError, zipfile.BadZipFile), zipfile.ZipFile(file) as book:
        listed = ElementTree.fromstring(book.read("xl/workbook.xml")).findall(".//{*}sheet")
        links = {link for about in listed if about.get("name") == sheet for link in about.attrib.values()}
        for relation in ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels")):
            if relation.get("Id") in links:
                cells = book.read("xl/" + relation.attrib["Target"].removeprefix("/xl/"))
                texts = re.findall(rb'<c r="[A-Z]+(\d{1,7})"[^<>]* t="(?:s|str|inlineStr)"', cells)
                return max(0, int(texts[-1]) - rows) if texts else 0
    return 0


def _cell_text(cell: object, decimal: Decimal) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    if cell.is_integer():
        return str(int(cell))
    # A fourth decimal keeps a true number from being read as thousands where the sheet's text has decimal commas.
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell)) if decimal == "," else repr(cell)
