"""Where the table lies in a file's first rows: title, header, units and data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from metanet.data.cells.dates import is_date
from metanet.data.cells.numerals import is_number, read_number
from metanet.data.cells.text import NO_VALUE, tidy
from metanet.data.reading.table import Expected, name_key

Row = list[str]
# How far down a header may be.
_REACH = 50


@dataclass(frozen=True)
class Layout:
    """The header, if there is one, and the position of the first row of data."""

    header: Row | None
    start: int
    skipped: int


def find_layout(sample: list[Row], expected: Expected) -> Layout:
    """Finds the header among titles and data. A row with any of the expected names is the header."""
    rows = {position: [tidy(cell) for cell in row] for position, row in enumerate(sample) if any(row)}
    top = list(rows)[:_REACH]
    width = max(map(len, rows.values()))
    columns = list(zip(*(row + [""] * (width - len(row)) for row in rows.values()), strict=True))
    typed = {position for position, column in enumerate(columns) if _holds_values(column)}
    filled = {position: sum(map(bool, row)) for position, row in rows.items()}
    usual = sorted(filled.values())[len(filled) // 2]

    def words(position: int) -> int:
        """How many more words than numbers the row has in columns of numbers or dates."""
        cells = [cell for place, cell in enumerate(rows[position]) if place in typed and _present(cell)]
        return sum(-1 if _is_value(cell) else 1 for cell in cells)

    def is_title(position: int) -> bool:
        first = next(filter(None, rows[position]), "")
        ragged = len(rows[position]) < usual or filled[position] == 1
        return (
            filled[position] <= usual / 2
            and _present(first)
            and not _is_value(first)
            and (ragged or words(position) > 0)
        )

    header = _row_naming(expected.names, {position: rows[position] for position in top})
    if header is None:
        wordy = [position for position in top if words(position) > 0 and not is_title(position)]
        # Group names above the header repeat or leave gaps; so do units below it.
        header = max(wordy, key=lambda position: len(set(rows[position]) - {""}), default=None)
        if header is not None and any(filled[p] >= filled[header] and p not in wordy for p in top if p < header):
            header = None
    if header is None:
        first = next((position for position in top if not is_title(position)), top[0])
        below = [column[top.index(first) + 1 :] for column in columns]
        if set(rows[first]) & set(expected.categories) - {""} or not _names_columns(rows[first], below, typed):
            return Layout(None, first, top.index(first))
        header = first
    under = rows.get(header + 1, [])
    has_words = bool(under) and len(rows) > top.index(header) + 3 and words(header + 1) > 0
    units = (has_words or set(under) - {""} == {"-"}) and bool(typed) and not any(map(_is_value, under))
    return Layout(rows[header], header + 1 + units, top.index(header) + units)


def _present(cell: str) -> bool:
    return cell.casefold() not in NO_VALUE


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _holds_values(column: Sequence[str]) -> bool:
    cells = [cell for cell in column[-30:] if _present(cell)]
    return bool(cells) and 2 * sum(map(_is_value, cells)) >= len(cells)


def _row_naming(expected: Sequence[str], rows: dict[int, Row]) -> int | None:
    wanted = {name_key(name) for name in expected if not is_number(tidy(name))}
    if not wanted:
        return None
    matches = {position: len(wanted.intersection(map(name_key, row))) for position, row in rows.items()}
    best = max(rows, key=lambda position: (matches[position], len(set(rows[position]))))
    return best if matches[best] else None


def _names_columns(row: Row, below: list[tuple[str, ...]], typed: set[int]) -> bool:
    """Whether a first row is a header although few of its words stand above numbers."""
    texts = [(cell, Counter(below[place])) for place, cell in enumerate(row) if cell and place not in typed]
    strangers = sum(cell not in counts for cell, counts in texts)
    if not typed:
        return len(set(row) - {""}) == len(texts) and 2 * strangers > len(texts)
    # Numbers as names: years, wavelengths, or the 0, 1, 2 that pandas writes.
    cells = [(cell, below[place]) for place, cell in enumerate(row) if place in typed and _present(cell)]
    numbers = [read_number(cell, ".") for cell, _ in cells if is_number(cell)]
    if len(numbers) < 2 or not all(low < high for low, high in pairwise(numbers)):
        return False
    if len(numbers) < len(cells):
        return len(numbers) > 5 or not any(number % 1 for number in numbers)
    if any(cell not in counts and 4 * len(counts) < counts.total() for cell, counts in texts):
        return strangers == len(texts)
    whole_above_fractions = any(2 * sum("." in value for value in column) > len(column) for _, column in cells)
    steady = all(cell.isdigit() for cell, _ in cells) and all(high == low + 1 for low, high in pairwise(numbers))
    return steady and (whole_above_fractions or any(cell.isdigit() for cell, _ in texts))
