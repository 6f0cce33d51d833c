"""Columns of text, and which of them become numbers. All of a column's cells decide, so its length does not matter."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from metanet.data.cells.numerals import decimal_votes
from metanet.data.cells.text import tidy

Decimal = Literal[".", ","] | None

_BATCH_CELLS = 500_000
# A look at this many cells often settles a question about all of them.
_GLANCE = 100
_MOST_LABELS = 20
_GAPS = pa.array(["", "NA", "N/A", "n/a", "?", "NULL", "null", "#N/A"])


def text_columns(rows: Iterable[list[str]], width: int) -> list[pa.ChunkedArray]:
    """Turns rows into columns a batch at a time, since Python's strings take several times the memory."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    remaining = iter(rows)
    while batch := list(islice(remaining, max(_GLANCE, _BATCH_CELLS // width))):
        for parts, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            parts.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(parts, pa.string()) for parts in chunks]


def find_decimal(columns: list[pa.ChunkedArray], default: Decimal) -> Decimal:
    """The decimal mark that most telling cells show, wherever they stand. One cell does not overrule a `default`."""
    commas = [_may_contain(column, b",") for column in columns]
    votes = int(default == ".") + sum(decimal_votes(_telling(column)) for column in compress(columns, commas))
    for column, has_commas in zip(columns, commas, strict=True):
        if votes <= 0 and not has_commas and _may_contain(column, b"."):
            votes += decimal_votes(_telling(column))
    return "." if votes > 0 else "," if votes < 0 else default


def _telling(column: pa.ChunkedArray) -> Iterator[str]:
    """Distinct cells that may show their decimal mark, as 4,1 does and 1,234 does not."""
    first = dict.fromkeys(column[:_GLANCE].to_pylist())
    yield from map(tidy, first)
    marked = pc.unique(column[_GLANCE:])
    marked = marked.filter(pc.match_substring_regex(marked, r"^\D{0,5}(\d[^a-zA-Z]*)?[.,]\d"))
    marked = marked.filter(pc.invert(pc.match_substring_regex(marked, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*$")))
    # If a thousand of these settle nothing, they are no numbers.
    yield from (tidy(cell) for cell in marked[:1000].to_pylist() if cell not in first)


def _may_contain(column: pa.ChunkedArray, mark: bytes) -> bool:
    """Searches the bytes behind the cells, which is far quicker than searching each cell."""
    return any(mark in data.to_pybytes() for chunk in column.chunks if (data := chunk.buffers()[2]) is not None)


def as_measurements(cells: pa.ChunkedArray, decimal: Decimal) -> pa.ChunkedArray:
    """The column as numbers, if all its cells are plain ones or gaps. That only saves parsing them one by one later.

    Anything else stays text, as do labels and codes, whose spelling matters.
    """
    if _floats(cells[:_GLANCE], decimal) is None:
        return cells
    if len(pc.unique(cells[:_GLANCE])) <= _MOST_LABELS and len(pc.unique(cells)) <= _MOST_LABELS:
        return cells
    numbers = _floats(cells, decimal)
    if numbers is None:
        return cells
    values = numbers.to_numpy()
    whole = values == np.floor(values)
    all_whole = np.count_nonzero(whole) == len(values) - numbers.null_count
    if whole.any() and _has_codes(cells if all_whole else cells.filter(whole), values if all_whole else values[whole]):
        return cells
    if all_whole and not any(_contains(cells, mark) for mark in ".,"):
        with suppress(pa.ArrowInvalid):
            return numbers.cast(pa.int64())
    return numbers


def _contains(cells: pa.ChunkedArray, mark: str) -> bool:
    return _may_contain(cells, mark.encode()) and bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _floats(cells: pa.ChunkedArray, decimal: Decimal) -> pa.ChunkedArray | None:
    if decimal != "." and _contains(cells, "."):
        return None
    parts, has_gaps = [], False
    for chunk in (pc.replace_substring(cells, ",", ".") if decimal == "," else cells).chunks:
        if not has_gaps:
            with suppress(pa.ArrowInvalid):  # Looking for gaps first would take as long again.
                parts.append(chunk.cast(pa.float64()))
                continue
        has_gaps = True
        try:
            parts.append(pc.if_else(pc.is_in(chunk, _GAPS), None, chunk).cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
    # In one piece, the numbers need no copying when they are used.
    return pa.chunked_array([pa.chunked_array(parts, pa.float64()).combine_chunks()])


def _has_codes(cells: pa.ChunkedArray, values: NDArray[np.float64]) -> bool:
    """Whether a whole number has a leading zero, as 007, or more digits than a float keeps."""
    padded = pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "0:"))  # ":" follows "9"
    huge = np.abs(values) >= 1e15
    long = huge.any() and pc.any(pc.match_substring_regex(cells.filter(huge), r"^-?\d+$")).as_py()
    return bool(long or pc.any(padded).as_py())
