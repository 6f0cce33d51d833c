"""Cutting lines of text into cells: the one definition of separators and quotes."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError

Row = list[str]
#: As a separator, any run of spaces and tabs.
WHITESPACE = " "
_PADDING = " \t\n"
_QUOTED = r'(?:[^"]++|"")*+'
_INSIDE_QUOTES = re.compile(_QUOTED)


@dataclass(slots=True)
class Record:
    """One row: its cells, none for a blank line; the lines that hold it; and the number of the first."""

    cells: Row
    lines: list[str]
    number: int


def records(lines: Iterator[str], separator: str, number: int = 1) -> Iterator[Record]:
    """Takes from `lines` only what each row needs. `number` is that of the first line."""
    for line in lines:
        record = Record([], [line], number)
        if '"' in line or "'" in line:
            _cut_quoted(record, lines, separator)
        elif line.strip(_PADDING) or (separator == "\t" and "\t" in line):
            record.cells = cut(line, separator)
        yield record
        number += len(record.lines)


def first_records(head: list[str], separator: str) -> list[Record]:
    """The rows of a file's first lines. A quote that is not closed there is left for the full reading to judge."""
    found: list[Record] = []
    while (done := sum(len(record.lines) for record in found)) < len(head):
        try:
            found.extend(records(iter(head[done:]), separator, done + 1))
        except MetanetError:
            done = sum(len(record.lines) for record in found)
            found.append(Record(cut(head[done], separator), [head[done]], done + 1))
    return found


def cut(line: str, separator: str) -> Row:
    """The cells of a line in which quotes mean nothing."""
    if separator == WHITESPACE:
        return list(filter(None, line.rstrip("\n").replace("\t", " ").split(" ")))
    return [cell.strip(_PADDING) for cell in line.split(separator)]


@cache
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a whole cell, and one for what follows a closing quote. The group `more` is set if a cell comes next."""
    marks = " \t" if separator == WHITESPACE else re.escape(separator)
    padding = "[ ]*+" if separator == "\t" else "[ \t]*+"
    between = "[ \t]" if separator == WHITESPACE else f"{padding}{marks}"
    end = rf"(?:{padding}$|(?P<more>{between}))"
    cell = (
        rf'{padding}(?:"(?P<double>{_QUOTED})"|"(?P<open>{_QUOTED})\Z'
        rf"|'(?P<single>(?:[^']++|''|(?<=\w)'(?=\w))*+)'|(?P<bare>[^{marks}\n]*+)){end}"
    )
    return re.compile(cell), re.compile(f'"{end}')


def _cut_quoted(record: Record, lines: Iterator[str], separator: str) -> None:
    """A quote counts only at both ends of a cell. Only double quotes can hold a line break."""
    cell, closing = _patterns(separator)
    line, position = record.lines[0], 0
    while True:
        match = cell.match(line, position)
        assert match is not None
        text = match["bare"] or (match["single"] or "").replace("''", "'") or (match["double"] or "").replace('""', '"')
        if match["open"] is not None:
            opened, parts = record.number + len(record.lines) - 1, [match["open"]]
            for line in lines:
                record.lines.append(line)
                parts += _INSIDE_QUOTES.findall(line)[:1]
                if len(parts[-1]) < len(line):
                    break
            match = closing.match(line, len(parts[-1])) if len(parts) > 1 else None
            if match is None:
                raise MetanetError(f"line {opened} has a misplaced quote: it opens a cell that is not properly closed.")
            text = "".join(parts).replace('""', '"')
        record.cells.append(text.strip(_PADDING))
        if match["more"] is None:
            return
        position = match.end()


@dataclass(frozen=True)
class Block:
    """The columns of many rows; the line breaks inside their cells; and the most separators inside a row with one."""

    columns: list[pa.ChunkedArray]
    inner_breaks: int = 0
    inner_separators: int = 0


def cut_regular(block: bytes, separator: str, width: int) -> Block | None:
    """The cells that `records` would give, many times sooner, or None unless the block is plain enough for that.

    Each of its rows must have `width` cells, and quotes may only be double ones, right around whole cells.
    """
    if separator == WHITESPACE or width == 1 or block.startswith(codecs.BOM_UTF8):
        return None
    has_breaks = (b'"' in block or b"'" in block) and not _is_plainly_quoted(block, separator, r'[^"\n]')
    if has_breaks and not _is_plainly_quoted(block, separator, '[^"]'):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**20, len(block) // 4 + 2**12)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_breaks),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    padded = has_breaks or b" " in block or (b"\t" in block and (separator != "\t" or b'"' in block))
    columns = [pc.ascii_trim(column, _PADDING) if padded else column for column in table.columns]
    if not has_breaks:
        return Block(columns)
    breaks = _count_in_rows(table, "\n")
    return Block(columns, int(breaks.sum()), int(_count_in_rows(table.filter(breaks > 0), separator).max(initial=0)))


def _is_plainly_quoted(block: bytes, separator: str, quotable: str) -> bool:
    mark = f"\\x{ord(separator):02x}"
    padding = " *" if separator == "\t" else "[ \t]*"
    cell = rf"""(?:"(?:{quotable}|"")*"|{padding}(?:[^"' \t\n{mark}][^\n{mark}]*)?)"""
    whole = pa.array([block], pa.large_binary())
    return bool(pc.match_substring_regex(whole, rf"^(?:{cell}[{mark}\n])*{cell}$")[0].as_py())


def _count_in_rows(table: pa.Table, text: str) -> NDArray[np.int64]:
    return np.sum([pc.count_substring(column, text).to_numpy() for column in table.columns], axis=0)
