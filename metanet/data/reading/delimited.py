"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces.

The first lines give the separator and the header. Every line below is then read by the same rules, wherever it stands.
"""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.data.cells.numerals import is_number
from metanet.data.cells.text import NO_VALUE
from metanet.data.reading.columns import find_decimal, text_columns
from metanet.data.reading.grid import assemble
from metanet.data.reading.layout import find_layout
from metanet.data.reading.records import WHITESPACE, Record, Row, cut, cut_regular, first_records, records
from metanet.data.reading.separators import find_separator, usual_width
from metanet.data.reading.table import Expected, Table

BLOCK_CHARACTERS = 2**22


def read_delimited(head: list[str], rest: TextIO, expected: Expected) -> Table:
    """Reads a file from its first lines and the stream of the others."""
    separator = find_separator(head, expected)
    sample = first_records(head, separator)
    if not any(any(record.cells) for record in sample) and not (expected.every_row and sample):
        raise MetanetError("the file is empty.")
    if (widest := max(len(record.cells) for record in sample)) > limits.TABLE_COLUMNS:
        raise MetanetError(f"it has {widest:,} columns; the limit is {limits.TABLE_COLUMNS:,}.")
    layout = find_layout([record.cells for record in sample], expected)
    rows = [record.cells for record in sample[layout.start :] if record.cells]
    if layout.header:
        layout = replace(layout, header=_mended(layout.header, list(filter(any, rows)), separator))
    shape = _Shape.of(separator, layout.header, rows)
    for record in sample[: layout.start]:
        shape.refuse_swallowed_rows(record)
    skipped = sum(len(record.lines) for record in sample[: layout.start])
    body = _Body(shape, rest, skipped + 1)
    columns = body.read("".join(head[skipped:]))
    table = assemble(columns, layout, find_decimal(columns, "." if separator == "," else None), expected)
    if expected.every_row and (blank := body.blank_lines - body.final_blank_lines):
        return replace(table, notes=(*table.notes, f"Skipped blank lines, which have no cells: {blank:,}."))
    return table


def _mended(header: Row, body: list[Row], separator: str) -> Row:
    """Undoes NumPy's "# " before the names, and R's leaving its row names without one."""
    width = usual_width(body)
    if header[0] == "#" and separator == WHITESPACE and len(header) == width + 1:
        return header[1:]
    if len(header) == width - 1 and separator in " \t" and len({row[0] for row in body}) == len(body):
        return ["", *header] if any(row[-1] for row in body) else header
    return [header[0].removeprefix("# "), *header[1:]] if header[0].casefold()[:5] != "# of " else header


@dataclass(frozen=True)
class _Shape:
    """What a row is like. It needs `least` cells and usually has `usual`; any beyond `width` must be empty."""

    separator: str
    width: int
    least: int
    usual: int
    sample: list[Row]

    @classmethod
    def of(cls, separator: str, header: Row | None, sample: list[Row]) -> "_Shape":
        usual = usual_width(list(filter(any, sample)) or sample) or 1
        if not header:
            return cls(separator, usual, usual, usual, sample)
        least = max((place for place, name in enumerate(header, 1) if name), default=1)
        return cls(separator, len(header), least, max(usual, least), sample)

    def fitted(self, record: Record) -> Row:
        """The row's cells, one for each column."""
        self.refuse_swallowed_rows(record)
        row, width = record.cells, self.width
        if len(row) == width:
            return row
        filled = [cell for cell in row if cell]
        too_long, too_short = any(row[width:]), bool(filled) and len(row) < self.least
        if self.separator == "\t" and (too_long or too_short):
            # Tabs doubled to line the columns up, or spaces typed for one.
            words = [word for cell in filled for word in cell.split()]
            if len(filled) == width:
                return filled
            thousands = any(" " in cell and is_number(cell) for cell in filled)
            if len(words) == width > 2 and sum(map(is_number, words)) >= width - 1 and not thousands:
                return words
        # A line of one cell is a remark, unless it is a whole row in quotes.
        is_remark = len(row) == 1 and not is_number(row[0]) and len(cut(row[0], self.separator)) != width
        if too_long or (too_short and not is_remark):
            hint = " Is a quote misplaced?" if '"' in record.lines[0] else ""
            raise MetanetError(
                f"line {record.number} has {len(row)} cells, but the table has {self.least} columns.{hint}"
            )
        return row[:width] + [""] * (width - len(row))

    def refuse_swallowed_rows(self, record: Record) -> None:
        """Two stray quotes make one valid cell of all between them. Unlike a long text's, its lines are like rows."""
        if len(record.lines) == 1:
            return
        rows = [cut(line.replace('"', ""), self.separator) for line in record.lines if line.strip()]
        # The line that opens the quote may have separators that were meant to be inside it.
        rows[0] = rows[0][: self.usual]
        rows = [row if self.least <= len(row) <= max(self.usual, self.width) else [] for row in rows]
        if sum(map(bool, rows)) < 2:
            return
        numeric = self._numeric_places
        alike = sum(bool(row) and all(_is_number_or_gap(row[p]) for p in numeric if p < len(row)) for row in rows)
        # Without numbers to go by, a few lines of prose may have the right number of commas by chance.
        if alike >= (2 if numeric or self.width > 3 else 4) and 2 * alike > len(rows):
            raise MetanetError(
                f"line {record.number} has a misplaced quote: with the one in line "
                f"{record.number + len(record.lines) - 1}, it makes one cell of the rows between them."
            )

    @cached_property
    def _numeric_places(self) -> list[int]:
        columns = zip(*(row for row in self.sample if len(row) == self.usual), strict=True)
        return [
            place
            for place, cells in enumerate(columns)
            if all(map(_is_number_or_gap, cells)) and any(map(is_number, cells))
        ]


def _is_number_or_gap(cell: str) -> bool:
    return cell.casefold() in NO_VALUE or is_number(cell)


@dataclass
class _Body:
    """Reads the lines below the header, a block at a time. `line` is the number of the next."""

    shape: _Shape
    stream: TextIO
    line: int
    blank_lines: int = 0
    final_blank_lines: int = 0

    def read(self, start: str) -> list[pa.ChunkedArray]:
        """The columns' text, from `start` and then the stream."""
        chunks: list[list[pa.Array]] = [[] for _ in range(self.shape.width)]
        block = start + self._next_block()
        with ThreadPoolExecutor(1) as cutter:
            while block:
                cutting = cutter.submit(self._regular, block)
                following = self._next_block()  # decoded while this block is being cut
                if (columns := cutting.result()) is None:
                    beyond = io.StringIO(following)
                    columns = text_columns(self._rows(block, chain(beyond, self.stream)), self.shape.width)
                    following = beyond.read() or self._next_block()
                for parts, column in zip(chunks, columns, strict=True):
                    parts += column.chunks
                block = following
        return [pa.chunked_array(parts, pa.string()) for parts in chunks]

    def _next_block(self) -> str:
        size = max(BLOCK_CHARACTERS, BLOCK_CHARACTERS // 4000 * self.shape.width)
        block = self.stream.read(size)
        block += self.stream.readline()
        return block

    def _regular(self, block: str) -> list[pa.ChunkedArray] | None:
        shape, content = self.shape, block.encode()
        regular = cut_regular(content, shape.separator, shape.usual)
        # With separators enough for two rows, a cell of several lines may have swallowed one.
        if regular is None or (regular.inner_breaks and regular.inner_separators + shape.usual >= 2 * shape.least - 1):
            return None
        columns = regular.columns
        if any(pc.any(pc.not_equal(extra, "")).as_py() for extra in columns[shape.width :]):
            return None
        rows, lines = len(columns[0]), _count_lines(content)
        self.line += lines
        self.blank_lines += lines - rows - regular.inner_breaks
        final = max(0, len(block) - len(block.rstrip("\n")) - 1) if lines > rows else 0
        self.final_blank_lines = final if rows else self.final_blank_lines + lines
        gaps = [pa.chunked_array([pa.repeat("", rows)]) for _ in range(shape.usual, shape.width)]
        return columns[: shape.width] + gaps

    def _rows(self, block: str, beyond: Iterator[str]) -> Iterator[Row]:
        """The block's rows, line by line. A quoted cell may run on into the lines `beyond`."""
        end = self.line + _count_lines(block.encode())
        for record in records(chain(io.StringIO(block), beyond), self.shape.separator, self.line):
            self.line += len(record.lines)
            # A row of one empty cell is written as a blank line.
            if record.cells or self.shape.width == 1:
                self.final_blank_lines = 0
                yield self.shape.fitted(record)
            else:
                self.blank_lines += 1
                self.final_blank_lines += 1
            if self.line >= end:
                return


def _count_lines(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) + (not content.endswith(b"\n"))
