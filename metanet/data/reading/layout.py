"""Where the table lies in a file's first rows: title, header, units and data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_high

from metanet.data.cells.dates import is_date
from metanet.data.cells.numerals import is_number, read_number
from metanet.data.cells.text import NO_VALUE, tidy
from metanet.data.reading.records import Row
from metanet.data.reading.table import Expected, counts_from, name_key

#: The rows that decide the layout: the same in a file of a hundred rows as in a longer one.
SAMPLE_ROWS = 100
# How far down a header may be.
_REACH = 50


@dataclass(frozen=True)
class Layout:
    """The header, if there is one, the position of the first row of data, and what to tell of the rows above it."""

    header: Row | None
    start: int
    notes: tuple[str, ...] = ()


def find_layout(sample: list[Row], expected: Expected) -> Layout:
    """Finds the header among titles and data. A row with any of the expected names is the header."""
    if not any(map(any, sample)):
        return Layout(None, 0)
    top = _Top(sample, expected)
    header, notes = _row_naming(expected.names, {position: top.rows[position] for position in top.reach}), []
    if header is None:
        header = top.guess_header()
        if header is not None and expected.every_row:
            if top.loses_data(header):
                header = None
            elif top.words(header) < 2 and not _numbers_columns(top.rows[header]):
                notes.append(f"Took the row {', '.join(top.rows[header])[:60]!r} for a header.")
    start = top.first_of_data() if header is None else header + 1
    if header is not None and top.is_units(start):
        if expected.every_row:
            notes.append("The first row may give units, but is read as data.")
        else:
            start += 1
    if skipped := sum(position < start and position != header for position in top.rows):
        notes.append(f"Skipped {skipped} of the first rows as titles or units.")
    return Layout(None if header is None else top.rows[header], start, tuple(notes))


class _Top:
    """The rows of the sample that are not empty, by position, and which columns hold numbers or dates."""

    def __init__(self, sample: list[Row], expected: Expected) -> None:
        self.expected, self.categories = expected, set(expected.categories) - {""}
        self.rows = {position: [tidy(cell) for cell in row] for position, row in enumerate(sample) if any(row)}
        self.reach = list(self.rows)[:_REACH]
        width = max(map(len, self.rows.values()))
        self.columns = list(zip(*(row + [""] * (width - len(row)) for row in self.rows.values()), strict=True))
        self.typed = {place for place, column in enumerate(self.columns) if _holds_values(column)}
        self.filled = {position: sum(map(bool, row)) for position, row in self.rows.items()}
        self.usually_filled = median_high(self.filled.values())
        self.usual_width = median_high(map(len, self.rows.values()))

    def words(self, position: int) -> int:
        """How many more words than numbers the row has in columns of numbers or dates."""
        cells = [cell for place, cell in enumerate(self.rows[position]) if place in self.typed and _present(cell)]
        return sum(-1 if _is_value(cell) else 1 for cell in cells)

    def is_title(self, position: int) -> bool:
        first = next(filter(None, self.rows[position]), "")
        ragged = len(self.rows[position]) < self.usually_filled or self.filled[position] == 1
        sparse = self.filled[position] <= self.usually_filled / 2
        return sparse and _present(first) and not _is_value(first) and (ragged or self.words(position) > 0)

    def is_units(self, position: int) -> bool:
        """Whether the row just below the header gives units."""
        row = self.rows.get(position)
        if row is None or not self.typed or any(map(_is_value, row)) or self.shows_data(position):
            return False
        below = list(self.rows).index(position) + 1
        if any(_present(cell) and cell in self.columns[place][below:] for place, cell in enumerate(row)):
            return False
        return set(row) - {""} == {"-"} or (len(self.rows) > below + 1 and self.words(position) > 0)

    def shows_data(self, position: int) -> bool:
        """Whether the row has a known category, or a number or a bound such as <50 where numbers belong."""
        return any(
            cell in self.categories or (place in self.typed and _is_value(cell.lstrip("<>=≤≥~ ").rstrip("+*")))
            for place, cell in enumerate(self.rows[position])
        )

    def guess_header(self) -> int | None:
        wordy = [position for position in self.reach if self.words(position) > 0 and not self.is_title(position)]
        # Group names above the header repeat or leave gaps; so do units below it.
        header = max(wordy, key=lambda position: len(set(self.rows[position]) - {""}), default=None)
        if header is not None:
            above = [position for position in self.reach if position < header and position not in wordy]
            if not any(self.filled[position] >= self.filled[header] for position in above):
                return header
        first = self._below_titles()
        row, below = self.rows[first], [column[self.reach.index(first) + 1 :] for column in self.columns]
        return first if not self.categories.intersection(row) and _names_columns(row, below, self.typed) else None

    def loses_data(self, header: int) -> bool:
        """Whether a guessed header, or a whole row above it, could be data."""
        whole = [position for position in self.reach if position < header and not self._is_short(position)]
        return any(map(self.shows_data, whole if _numbers_columns(self.rows[header]) else [*whole, header]))

    def first_of_data(self) -> int:
        """Where a table without a header starts. When predicting, only a line that lacks cells can be a title."""
        if not self.expected.every_row:
            return self._below_titles()
        titles = takewhile(lambda position: self._is_short(position) and self.is_title(position), self.reach)
        return max(titles, default=-1) + 1

    def _is_short(self, position: int) -> bool:
        return len(self.rows[position]) < self.usual_width

    def _below_titles(self) -> int:
        return next((position for position in self.reach if not self.is_title(position)), self.reach[0])


def _numbers_columns(row: Row) -> bool:
    """Whether the row is the 0, 1, 2 that pandas writes above an array."""
    return len(row) > 1 and counts_from(0, row if row[0] else row[1:])


def _present(cell: str) -> bool:
    return cell.casefold() not in NO_VALUE


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _holds_values(column: Sequence[str]) -> bool:
    cells = [cell for cell in column if _present(cell)][-30:]
    return bool(cells) and 2 * sum(map(_is_value, cells)) >= len(cells)


def _row_naming(expected: Sequence[str], rows: dict[int, Row]) -> int | None:
    wanted = {name_key(name) for name in expected if not is_number(tidy(name))}
    first = min(rows)
    if len(rows[first]) > 1 and rows[first] == list(expected[: len(rows[first])]) and not counts_from(1, rows[first]):
        return first  # Names that are numbers, such as years, count only all together.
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
