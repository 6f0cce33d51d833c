"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.data.cells.numerals import is_number
from metanet.data.reading.grid import SAMPLE_ROWS, assemble, batches_of, sample_decimal
from metanet.data.reading.layout import Row, find_layout
from metanet.data.reading.table import Expected, Table

# Commas and spaces also occur inside cells, so they come last.
_SEPARATORS = "\t;|, "


def read_delimited(path: Path, expected: Expected, codec: str) -> Table:
    """Reads text, which may be compressed."""
    source = path if path.is_file() else pa.py_buffer(path.read_bytes())  # a pipe can be read only once
    with _text(source, codec) as text:
        head = list(islice(text, SAMPLE_ROWS))
    separator = _find_separator(head)
    sample = list(_rows(head, separator, strict=False))
    if not any(any(row) for _, row in sample):
        raise MetanetError("the file is empty.")
    if (widest := max(len(row) for _, row in sample)) > limits.TABLE_COLUMNS:
        raise MetanetError(f"it has {widest:,} columns; the limit is {limits.TABLE_COLUMNS:,}.")
    layout = find_layout([row for _, row in sample], expected)
    body = [row for _, row in sample[layout.start :] if any(row)]
    width = _usual_width(body) if body else 0
    if layout.header:
        header = _mended(layout.header, body, width, separator)
        layout = replace(layout, header=header)
        needed = max(place for place, name in enumerate(header, 1) if name)
        width = max(len(header), width if separator != " " and not any(any(row[len(header) :]) for row in body) else 0)
    else:
        needed = width
    decimal = sample_decimal(body) or ("." if separator == "," else None)

    skipped_lines = sample[layout.start - 1][0] if layout.start else 0
    if codec == "utf-8-sig" and len(head) == SAMPLE_ROWS and separator != " " and f"{separator} " not in head[-1]:
        # Arrow is several times quicker, but reads only regular files and cannot say which line is wrong.
        with suppress(pa.ArrowInvalid):
            return assemble(_arrow_batches(source, separator, skipped_lines, width), width, layout, decimal, expected)
    with _text(source, codec) as text:
        rows = ((line, row) for line, row in _rows(text, separator, strict=True) if line > skipped_lines)
        return assemble(batches_of(rows, width, needed), width, layout, decimal, expected)


def _text(source: Path | pa.Buffer, codec: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(source), encoding=codec, newline="")


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, Row]]:
    """Each row's cells, with the number of its last line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    lines = (line if line.strip(" \r\n") else "" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for row in reader:
            if row:
                yield reader.line_num, [cell.strip() for cell in row]
            start = reader.line_num + 1
    except csv.Error as error:
        raise MetanetError(f"the row at line {start} has a misplaced quote, or a cell too long ({error}).") from error


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _find_separator(head: list[str]) -> str:
    """The first separator that cuts most lines into equally many cells."""
    lines = [line for line in head if line.strip() and not line.startswith(("#", "```"))][:100]
    if lines and lines[0].startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5 and lines[0][4] in _SEPARATORS:
        return lines[0][4]
    shares, numeric = {}, {}
    for separator in _SEPARATORS:
        with suppress(MetanetError):
            rows = [row for _, row in _rows(lines, separator, strict=False)]
            if rows and (width := _usual_width(rows)) > 1:
                shares[separator] = sum(len(row) == width for row in rows) / len(rows)
                numeric[separator] = all(map(is_number, rows[-1]))
    best = max(shares.values(), default=0)
    regular = [separator for separator, share in shares.items() if share >= 0.75 * best]
    if regular == [" "] and best < 0.6:
        return ","
    # "1,5 2,5" is two numbers, not three cells.
    if regular == [",", " "] and numeric[" "] and not numeric[","]:
        return " "
    return regular[0] if regular else ","


def _mended(header: Row, body: list[Row], width: int, separator: str) -> Row:
    """Undoes single quotes around the names, NumPy's "# " before them, and R's leaving its row names without one."""
    if all(name[0] == name[-1] == "'" for name in header if name):
        header = [name[1:-1] for name in header]
    if header[0] == "#" and separator == " " and len(header) == width + 1:
        return header[1:]
    if len(header) == width - 1 and separator in " \t" and len({row[0] for row in body}) == len(body):
        return ["", *header] if any(row[-1] for row in body) else header
    return [header[0].removeprefix("# "), *header[1:]] if header[0].casefold()[:5] != "# of " else header


def _arrow_batches(
    source: Path | pa.Buffer, separator: str, skipped_lines: int, width: int
) -> Iterator[list[pa.Array]]:
    names = [str(place) for place in range(width)]
    with (
        pyarrow.csv.open_csv(
            pa.input_stream(source),
            pyarrow.csv.ReadOptions(skip_rows=skipped_lines, column_names=names, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ) as reader,
        ThreadPoolExecutor(1) as parser,
    ):
        # The next batch is parsed while the caller converts this one.
        coming = parser.submit(next, reader, None)
        while (batch := coming.result()) is not None:
            coming = parser.submit(next, reader, None)
            yield batch.columns
