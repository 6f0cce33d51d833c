"""A table as it was read, before any column has been given a meaning."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.cells.text import tidy


@dataclass(frozen=True)
class Expected:
    """What a file should contain, to tell its header from its data: column names, and categories in its cells.

    With `every_row`, as in predicting, no row that could be data is skipped. The `verbatim` columns keep a file's own
    text, such as 007 or 1.50.
    """

    names: Sequence[str] = ()
    categories: Sequence[str] = ()
    every_row: bool = False
    verbatim: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Columns under distinct names, which are 1, 2, ... where the source gave none.

    The frame's index is each row's position in the source. `rows` selects some of them without copying the frame.
    `decimal` is the mark of numbers held as text, or None if nothing in the source tells.
    In an `untyped` source, such as a text file, the number 1 and the text "1" cannot be told apart.
    `targets` are the columns that the source itself marks as outputs, and `unused` those that it marks as neither.
    """

    frame: pd.DataFrame
    named: bool
    decimal: Literal[".", ","] | None = "."
    untyped: bool = False
    notes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    rows: NDArray[np.intp] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, frame: pd.DataFrame, header: Iterable[Any] | None, **details: Any) -> "Table":
        """Names a frame's columns after `header`, or by number."""
        if frame.shape[1] > limits.TABLE_COLUMNS:
            raise MetanetError(f"The table has {frame.shape[1]:,} columns; the limit is {limits.TABLE_COLUMNS:,}.")
        names: dict[str, None] = {}
        for position, cell in enumerate([""] * frame.shape[1] if header is None else header, 1):
            name = base = tidy(cell) or str(position)
            copy = 1
            while name in names:
                copy += 1
                name = f"{base} ({copy})"
            names[name] = None
        frame = frame.copy(deep=False)
        frame.columns, frame.index = list(names), pd.RangeIndex(len(frame))
        return cls(frame, **details, named=not counts_from(1, list(names)))

    def __len__(self) -> int:
        return len(self.frame if self.rows is None else self.rows)

    def __getitem__(self, name: str) -> pd.Series:
        return self.frame[name] if self.rows is None else self.frame[name].take(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        """The rows at these positions."""
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def find(self, name: object) -> str | None:
        """The column that a user means by `name`, whatever its letter case and spacing."""
        if tidy(name) in self.frame.columns:
            return tidy(name)
        if re.fullmatch(r"-\d+", tidy(name)):  # counted from the end, as in Python
            return self.names[int(tidy(name))] if 0 < -int(tidy(name)) <= len(self.names) else None
        alike = [column for column in self.names if name_key(column) == name_key(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: object, kind: str) -> str:
        """As `find`, but a name that matches nothing is an error."""
        found = self.find(name)
        if found is None:
            hint = "" if self.named else " The table has no header, so its columns are named 1, 2, and so on."
            raise MetanetError(f"{unknown_name(kind, name, self.names)}{hint}")
        return found


def counts_from(start: int, names: list[str]) -> bool:
    """Whether the names merely number the columns."""
    return names == [str(number) for number in range(start, start + len(names))]


def name_key(name: object) -> str:
    """What two spellings of one column's name have in common."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold().translate(str.maketrans("", "", " _-"))
