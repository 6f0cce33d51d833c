"""From rows of text to a table, a batch at a time, so that a large file is never held as text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metanet.core.support.errors import MetanetError
from metanet.data.cells.numerals import evident_decimal, is_number
from metanet.data.cells.text import NO_VALUE, tidy
from metanet.data.reading.layout import Layout, Row
from metanet.data.reading.table import Expected, Table

SAMPLE_ROWS = 200
BATCH_CELLS = 500_000
_GAPS = pa.array(["", "NA", "N/A", "n/a", "?", "NULL", "null", "#N/A"])
_CODE = re.compile(r"0\d+|\d{16,}")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def batches_of(rows: Iterable[tuple[int, Row]], width: int, needed: int) -> Iterator[list[pa.Array]]:
    """Columns of text from (line number, cells). A row must have `needed` cells, and nothing beyond `width`."""

    def fitted(line: int, row: Row) -> Row:
        if len(row) == width:
            return row
        filled = [cell for cell in row if cell]
        if any(row[width:]) and len(filled) == width:  # separators doubled to line the columns up
            return filled
        is_remark = len(row) == 1 and not is_number(row[0])
        if any(row[width:]) or (filled and len(row) < needed and not is_remark):
            raise MetanetError(f"line {line} has {len(row)} cells, but the table has {needed} columns.")
        return row[:width] + [""] * (width - len(row))

    remaining = (fitted(line, row) for line, row in rows)
    while batch := list(islice(remaining, max(SAMPLE_ROWS, BATCH_CELLS // width))):
        yield [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]


def sample_decimal(rows: Iterable[Sequence[str]]) -> Any:
    """The decimal mark that the sample shows, if any."""
    return evident_decimal(tidy(cell) for row in rows for cell in row)


def assemble(batches: Iterable[list[pa.Array]], width: int, layout: Layout, decimal: Any, expected: Expected) -> Table:
    """Builds the table, without empty columns at its edges, repeated headers or a footer."""
    columns = [_Column(decimal) for _ in range(width)]
    names = Table.of(pd.DataFrame(columns=range(width)), layout.header and (layout.header + [""] * width)[:width])
    for name in filter(None, map(names.find, expected.verbatim)):
        columns[names.names.index(name)].numeric = False
    blank_parts = [np.zeros(0, dtype=bool)]
    for batch in batches:
        blank = np.ones(len(batch[0]), dtype=bool)
        for column, cells in zip(columns, batch, strict=True):
            column.add(cells)
            if blank.any():
                blank &= pc.equal(cells, "").to_numpy(zero_copy_only=False)
        blank_parts.append(blank)
    header = layout.header and (layout.header + [""] * width)[:width]
    used = [place for place, column in enumerate(columns) if column.filled or (header and header[place])]
    kept = range(min(used, default=0) if header else 0, max(used, default=-1) + 1)
    frame = pd.DataFrame({place: columns[place].finish() for place in kept}, copy=False)
    header = header and [header[place] for place in kept]
    blank = np.concatenate(blank_parts)
    footer = _footer(frame, blank)
    unwanted = {"repeating the header": _repeated_headers(frame, header), "of totals or remarks": footer}
    notes = [f"Skipped {layout.skipped} of the first rows as titles or units."] if layout.skipped else []
    notes += [f"Skipped rows {reason}: {rows.sum():,}." for reason, rows in unwanted.items() if rows.any()]
    # Bare separators between rows are a row of missing values, which must get its prediction.
    below_table = np.logical_and.accumulate((blank | footer)[::-1])[::-1]
    skipped = np.logical_or.reduce([below_table, *unwanted.values()])
    return Table.of(
        frame[~skipped] if skipped.any() else frame, header, decimal=decimal, untyped=True, notes=tuple(notes)
    )


class _Column:
    """Keeps measurements as numbers. Anything else stays text, as do labels and codes, whose spelling matters."""

    def __init__(self, decimal: str | None) -> None:
        self.decimal = decimal
        self.numeric: bool | None = None
        self.filled = False
        self.whole = True
        self.parts: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        self.filled = self.filled or bool(pc.any(pc.not_equal(cells, "")).as_py())
        if self.numeric is None:
            sample = list(set(cells[:SAMPLE_ROWS].to_pylist()))
            self.decimal = evident_decimal(sample) or self.decimal
            self.whole = not any("." in cell or "," in cell for cell in sample)
            certain = self.whole or self.decimal is not None
            self.numeric = certain and len(sample) > 20 and not any(map(_CODE.fullmatch, sample))
        if self.numeric:
            numbers = self._numbers(cells)
            if numbers is not None:
                self.parts.append(numbers)
                return
            self.numeric = False
            self.parts = [pc.replace_substring(part.cast(pa.string()), ".", self.decimal or ".") for part in self.parts]
        self.parts.append(cells)

    def _numbers(self, cells: pa.Array) -> pa.Array | None:
        if self.decimal != ".":
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".") if self.decimal else cells
        with suppress(pa.ArrowInvalid):  # Looking for gaps first would take as long again.
            return cells.cast(pa.float64())
        try:
            return pc.if_else(pc.is_in(cells, _GAPS), None, cells).cast(pa.float64())
        except pa.ArrowInvalid:
            return None

    def finish(self) -> pd.Series:
        """The whole column. The parts are let go at once, or a large table would be held twice."""
        joined = pa.chunked_array(self.parts, pa.float64() if self.numeric else pa.string())
        self.parts = []
        if self.numeric and self.whole:
            with suppress(pa.ArrowInvalid):
                joined = joined.cast(pa.int64())
        return pd.Series(pd.arrays.ArrowExtensionArray(joined))


def _texts(frame: pd.DataFrame, row: int) -> list[str]:
    return ["" if pd.isna(cell) else tidy(cell) for cell in frame.iloc[row]]


def _repeated_headers(frame: pd.DataFrame, header: Row | None) -> Any:
    repeated = np.zeros(len(frame), dtype=bool)
    if header and len(header) > 1 and frame.iloc[:, -1].dtype.kind in "OU":
        for row in np.flatnonzero((frame.iloc[:, -1] == header[-1]).to_numpy(dtype=bool, na_value=False))[:1000]:
            repeated[row] = _texts(frame, int(row)) == header
    return repeated


def _footer(frame: pd.DataFrame, blank: Any) -> Any:
    footer = np.zeros(len(frame), dtype=bool)
    for row in np.flatnonzero(~blank)[:0:-1][:20].tolist() if frame.shape[1] > 1 else ():
        filled = [(place, text) for place, text in enumerate(_texts(frame, row)) if text]
        words = [(place, text) for place, text in filled if not is_number(text) and text.casefold() not in NO_VALUE]
        if len(words) != 1:
            break
        place, text = words[0]
        remark = len(filled) == 1 and place == 0 and (" " in text or not text[0].isalnum())
        if not (remark or _TOTAL.fullmatch(text)) or Counter(frame.iloc[:, place].dropna())[text] > 1:
            break
        footer[row] = True
    return footer
