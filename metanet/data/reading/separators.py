"""Which character separates the cells of a text file."""

from collections import Counter

from metanet.data.cells.numerals import is_number
from metanet.data.cells.text import tidy
from metanet.data.reading.records import WHITESPACE, Row, first_records
from metanet.data.reading.table import Expected, name_key

# Commas and spaces also occur inside cells, so they come last.
_SEPARATORS = "\t;|," + WHITESPACE
# For a file of one column: a control character that no table holds.
_NONE = "\x1f"


def find_separator(head: list[str], expected: Expected) -> str:
    """The first separator that cuts most lines into equally many cells."""
    lines = [line for line in head if line.strip("\n ") and not line.startswith(("#", "```"))]
    if lines and lines[0].startswith("sep=") and len(lines[0].rstrip("\n")) == 5 and lines[0][4] in _SEPARATORS:
        return lines[0][4]
    rows = {separator: _rows(lines, separator) for separator in _SEPARATORS}
    shares = {
        separator: sum(len(row) == width for row in cells) / len(cells)
        for separator, cells in rows.items()
        if (width := usual_width(cells)) > 1
    }
    best = max(shares.values(), default=0)
    regular = [separator for separator, share in shares.items() if share >= 0.75 * best]
    if not regular or (regular == [WHITESPACE] and best < 0.6):
        return ","
    found = regular[0]
    # "1,5 2,5" is two numbers, not three cells.
    if regular == [",", WHITESPACE] and _all_numbers(rows[WHITESPACE][-1]) and not _all_numbers(rows[","][-1]):
        found = WHITESPACE
    if found == "\t" and WHITESPACE in regular:
        lead = shares[WHITESPACE] - shares["\t"]
        if lead > 0 or (lead == 0 and any(_is_several_numbers(cell) for row in rows["\t"] for cell in row)):
            found = WHITESPACE
    return _NONE if expected.every_row and _is_one_column(lines, rows[found], expected) else found


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _rows(lines: list[str], separator: str) -> list[Row]:
    return [record.cells for record in first_records(lines, separator) if record.cells]


def _all_numbers(row: Row) -> bool:
    return all(map(is_number, row))


def _is_several_numbers(cell: str) -> bool:
    return sum(map(is_number, cell.split())) > 1 and not is_number(cell)


def _is_one_column(lines: list[str], rows: list[Row], expected: Expected) -> bool:
    """Whether a model's names or categories show that the apparent separator is part of the cells: New York, or 1,5."""
    names = set(map(name_key, expected.names))
    if name_key(lines[0]) in names:
        return not any(name_key(cell) in names for row in rows[1:] for cell in row)
    return set(map(tidy, lines)) <= set(expected.categories)
