"""Choosing a file's reader by its extension."""

import codecs
import io
import re
import zlib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path
from metanet.data.proben1 import proben1_inputs
from metanet.data.reading.delimited import read_delimited
from metanet.data.reading.grid import SAMPLE_ROWS, assemble, batches_of, sample_decimal
from metanet.data.reading.layout import find_layout
from metanet.data.reading.table import Expected, Table


def read_file(file: PathLike, expected: Expected, encoding: str | None) -> Table:
    """Reads a spreadsheet, Parquet, ARFF or PROBEN1 file; any other is taken as delimited text."""
    path = local_path(file)
    if not path.exists() or path.is_dir():
        raise MetanetError(f"Cannot read {file}: {'it is a folder' if path.exists() else 'there is no such file'}.")
    codec = _codec(encoding)
    try:
        match path.suffix.lower():
            case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
                return _read_spreadsheet(path, expected)
            case ".parquet" | ".pq":
                frame = pd.read_parquet(path)
                return Table.of(frame, frame.columns)
            case ".arff":
                return _read_arff(path, codec)
            case ".dt":
                return Table.of(pd.DataFrame(proben1_inputs(path)), None)
            case ".json" | ".jsonl":
                raise MetanetError("JSON is not read. Save the table as CSV or Parquet.")
            case _:
                return read_delimited(path, expected, codec)
    except UnicodeError as error:
        raise MetanetError(
            f"Cannot read {file}: it is not {encoding or 'UTF-8'} text. Name its encoding with encoding= or "
            '--encoding: often cp1252 for a file from Windows, or utf-16 for "Unicode text" from Excel.'
        ) from error
    except (OSError, ValueError, pa.ArrowException, zlib.error) as error:
        raise MetanetError(f"Cannot read {file}: {error}") from error


def _codec(encoding: str | None) -> str:
    try:
        name = io.TextIOWrapper(io.BytesIO(), encoding or "utf-8").encoding
    except (LookupError, TypeError, ValueError) as error:
        raise MetanetError(
            f"encoding= (--encoding) must name a text encoding, such as cp1252 or utf-16; got {encoding!r}."
        ) from error
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _read_spreadsheet(path: Path, expected: Expected) -> Table:
    """The sheet with the most cells: the others are usually notes."""
    import python_calamine

    try:
        with path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise MetanetError(f"it is damaged, or no spreadsheet ({error}).") from error
    sizes = {name: size for name, rows in sheets.items() if (size := sum(cell != "" for row in rows for cell in row))}
    if not sizes:
        raise MetanetError("the file is empty.")
    chosen = max(sizes, key=lambda name: sizes[name])
    cells = sheets[chosen]
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    layout = find_layout(rows[:SAMPLE_ROWS], expected)
    texts = ([cell for cell in row if isinstance(cell, str)] for row in cells[layout.start : SAMPLE_ROWS])
    width = len(rows[0])
    body = ((line, row) for line, row in enumerate(rows, 1) if line > layout.start and any(row))
    batches = batches_of(body, width, width)
    table = assemble(batches, width, layout, sample_decimal(texts) or ".", expected)
    note = (f"Read the largest of {len(sizes)} sheets, {chosen!r}.",) if len(sizes) > 1 else ()
    return replace(table, notes=note + table.notes)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # A fourth decimal keeps a true number from being read as thousands where the sheet's text has decimal commas.
        return str(int(cell)) if cell.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell))
    return str(cell).strip()


def _read_arff(path: Path, codec: str) -> Table:
    import arff

    # liac-arff knows no dates. As strings they reach our own reading of dates.
    text = re.sub(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*$", r"\1string", path.read_text(codec))
    # Its integers would drop any decimals, which Weka keeps.
    text = re.sub(r"(?im)^(\s*@attribute\s.*\s)integer\s*$", r"\1numeric", text)
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise MetanetError(f"it is not valid ARFF (line {error.line}: {type(error).__name__}).") from error
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=list(names))
    nominal = [name for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)]
    return Table.of(frame.astype(dict.fromkeys(nominal, "category")), names)
