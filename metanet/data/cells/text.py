"""Cells as text: tidying them, and pointing a user to them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "\\n"})
# Beside text these may be real answers, as in "+" and "-". Beside numbers or dates they are not.
NO_VALUE = MISSING | {"-", "--", "–", "—", ".", "..", "none", "nil", "nd", "missing", "unknown", "#div/0!", "#value!"}
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff\u200e\u200f")


def tidy(cell: object) -> str:
    """A cell's text, without stray spaces or invisible marks."""
    text = str(cell)
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def distinct_texts(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's place in a list of the column's texts, so that each text is parsed once. The last is ""."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists or dictionaries in the cells
        codes, values = pd.factorize(column.map(str))
    return np.where(codes < 0, len(values), codes), [*map(tidy, values.tolist()), ""]


def first_cell(column: pd.Series, where: NDArray[np.bool_]) -> str:
    """Points a user to the first of some cells."""
    position = int(np.argmax(where))
    return f"{tidy(column.iloc[position])[:60]!r} in row {column.index[position] + 1}"


def require_finite(values: NDArray[np.float64], column: pd.Series) -> None:
    """Refuses infinities, and numbers whose squares would be infinite."""
    endless = np.abs(values) > 1e150
    if endless.any():
        raise MetanetError(
            f"Column {column.name!r} holds an infinite or enormous value: {first_cell(column, endless)}. "
            "Replace it with a number, or leave the cell empty."
        )


def listing(items: Iterable[Any], most: int = 12) -> str:
    """Items between commas, cut short if there are many."""
    items = list(items)
    return ", ".join(map(str, items[:most])) + (f", ... ({len(items):,} in all)" if len(items) > most else "")
