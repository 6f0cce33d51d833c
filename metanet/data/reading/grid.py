"""From columns of text to a table: without the rows that are no data, and with numbers where there are numbers."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from metanet.data.cells.numerals import is_number
from metanet.data.cells.text import NO_VALUE, tidy
from metanet.data.reading.columns import Decimal, as_measurements
from metanet.data.reading.layout import Layout
from metanet.data.reading.records import Row
from metanet.data.reading.table import Expected, Table

Mask = NDArray[np.bool_]
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_LONGEST_FOOTER = 20


def assemble(columns: list[pa.ChunkedArray], layout: Layout, decimal: Decimal, expected: Expected) -> Table:
    """Builds the table. It uses up `columns`, or a large table would be held twice, as text and as numbers."""
    header = layout.header
    skipped, notes = _unwanted_rows(columns, header, expected)
    if skipped.any():
        for place in range(len(columns)):
            columns[place] = columns[place].filter(~skipped)
    kept = _used_places(columns, header)
    header = header and [header[place] for place in kept]
    names = Table.of(pd.DataFrame(columns=kept), header)
    verbatim = {kept[names.names.index(name)] for name in map(names.find, expected.verbatim) if name}

    def convert(place: int) -> None:
        if place not in verbatim:
            columns[place] = as_measurements(columns[place], decimal)

    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        list(pool.map(convert, kept) if len(skipped) > 10_000 else map(convert, kept))
    frame = pd.DataFrame({place: pd.arrays.ArrowExtensionArray(columns[place]) for place in kept}, copy=False)
    return replace(
        names, frame=frame.set_axis(names.names, axis=1), decimal=decimal, untyped=True, notes=layout.notes + notes
    )


def _used_places(columns: list[pa.ChunkedArray], header: Row | None) -> range:
    """All but the empty, nameless columns at the edges. Without a header, those on the left count for position."""

    def is_used(place: int) -> bool:
        return bool(header and header[place]) or pc.index(pc.not_equal(columns[place], ""), True).as_py() >= 0

    places = range(len(columns))
    last = next(filter(is_used, reversed(places)), places[-1])
    return range(next(filter(is_used, places), 0) if header else 0, last + 1)


def _unwanted_rows(
    columns: list[pa.ChunkedArray], header: Row | None, expected: Expected
) -> tuple[Mask, tuple[str, ...]]:
    """Which rows to skip, and the notes that say so."""
    blank = np.ones(len(columns[0]), dtype=bool)
    for column in columns:
        if blank.any():
            blank &= _equals(column, "")
    repeated, footer = _repeated_headers(columns, header, expected), _footer(columns, blank)
    notes = [f"Skipped rows repeating the header: {repeated.sum():,}."] if repeated.any() else []
    if expected.every_row:
        if footer.any():
            notes.append(f"Last rows that may be totals or remarks, but are read as data: {footer.sum():,}.")
        return repeated, tuple(notes)
    if footer.any():
        notes.append(f"Skipped rows of totals or remarks: {footer.sum():,}.")
    below_table = np.logical_and.accumulate((blank | footer)[::-1])[::-1]
    return repeated | below_table, tuple(notes)


def _equals(column: pa.ChunkedArray, text: str) -> Mask:
    return np.array(pc.equal(column, text), dtype=bool)


def _repeated_headers(columns: list[pa.ChunkedArray], header: Row | None, expected: Expected) -> Mask:
    """Files that were joined leave these. A header of numbers or categories could be a row, so it is never sought."""
    names = set(header or ()) - {""} - set(expected.categories)
    if not header or len(header) < 2 or all(map(is_number, names)):
        return np.zeros(len(columns[0]), dtype=bool)
    repeated = _equals(
        columns[max(place for place, name in enumerate(header) if name)], next(filter(None, header[::-1]))
    )
    for column, name in zip(columns, header, strict=True):
        if repeated.any():
            repeated[repeated] = [tidy(cell) == name for cell in column.filter(repeated).to_pylist()]
    return repeated


def _footer(columns: list[pa.ChunkedArray], blank: Mask) -> Mask:
    footer = np.zeros(len(blank), dtype=bool)
    for row in np.flatnonzero(~blank)[:0:-1][:_LONGEST_FOOTER].tolist() if len(columns) > 1 else ():
        cells = [column[row].as_py() for column in columns]
        filled = [(place, text) for place, text in enumerate(map(tidy, cells)) if text]
        words = [(place, text) for place, text in filled if not is_number(text) and text.casefold() not in NO_VALUE]
        if len(words) != 1:
            break
        place, text = words[0]
        remark = len(filled) == 1 and place == 0 and (" " in text or not text[0].isalnum())
        if not (remark or _TOTAL.fullmatch(text)) or _equals(columns[place], cells[place]).sum() > 1:
            break
        footer[row] = True
    return footer
