"""Writing results: CSV that is safe to open in a spreadsheet."""

import os
from typing import IO, BinaryIO

import pandas as pd
from pandas.api.types import is_numeric_dtype

from metanet.core.support.files import PathLike, local_path, replacing, require_same_kind
from metanet.data.cells.text import PLAIN_NUMBER


def write_csv(frame: pd.DataFrame, destination: PathLike | IO[str]) -> None:
    """Writes a frame without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        if not is_numeric_dtype(column) and any(_as_text(cell) is not cell for cell in set(map(str, column.unique()))):
            safe.isetitem(position, column.astype(object).map(_as_text))
    safe.columns = [_as_text(name) for name in frame.columns]
    if isinstance(destination, str | os.PathLike):
        _require_replaceable(destination, safe)
        with replacing(destination) as draft:
            safe.to_csv(draft, index=False, lineterminator="\n")
    else:
        safe.to_csv(destination, index=False, lineterminator="\n")


def _require_replaceable(path: PathLike, frame: pd.DataFrame) -> None:
    """A file that is not named as CSV is replaced only if its header shows that it is an earlier result."""

    def recognises(file: BinaryIO) -> bool:
        names = file.readline(2**20).decode(errors="replace").rstrip().split(",")
        return any(str(name) in names for name in frame.columns)

    if ".csv" not in map(str.lower, local_path(path).suffixes[-2:]):
        require_same_kind(path, "a CSV file of such results", recognises)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:  # not quoted by every Python's csv module, so what follows would start a row
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    # A lone sign is no formula, and "+" and "-" are common labels.
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) and cell not in ("+", "-")
    return f"'{cell}" if runs and not PLAIN_NUMBER.fullmatch(cell) else cell
