"""Numbers as people write them: decimal commas, thousands separators, currency and percent signs."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_timedelta64_dtype

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import NO_VALUE, distinct_texts

_DECORATION = re.compile(r"^'|(?:US|R|A|C)?\$ ?| ?[€£¥₹] ?| ?%$| ?\b(?:USD|EUR|GBP|CHF)\b ?")
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})|\d+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_TRUTH = {"false": 0.0, "true": 1.0}
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)


def read_number(text: str, decimal: str) -> float:
    """The number that `text` spells with this decimal mark, or NaN. A percentage keeps its size: 5% is 5."""
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_PLAIN[decimal]))
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-"))
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # accountants' negatives
        text = "-" + text.strip("()-")
    if _NUMBER[decimal].fullmatch(text) or _INFINITY.fullmatch(text):
        return float(text.translate(_PLAIN[decimal]))
    return np.nan


def is_number(text: str) -> bool:
    """Whether `text` is a number with either decimal mark."""
    return not (np.isnan(read_number(text, ".")) and np.isnan(read_number(text, ",")))


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is numeric, so that nothing has to be parsed."""
    if is_complex_dtype(column):
        raise MetanetError(f"Column {column.name!r} holds complex numbers, which are not supported.")
    return is_numeric_dtype(column) or is_timedelta64_dtype(column)


def evident_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark, if some texts can be read with only one: 4,1 and 1,234.5 tell, but 1,234 does not."""
    votes = decimal_votes(texts)
    return "." if votes > 0 else "," if votes < 0 else None


def decimal_votes(texts: Iterable[str]) -> int:
    """How many more texts need a decimal point than a decimal comma. A lead of 50 settles it."""
    votes = 0
    for text in texts:
        if "." in text or "," in text:
            votes += int(np.isnan(read_number(text, ","))) - int(np.isnan(read_number(text, ".")))
            if abs(votes) >= 50:
                break
    return votes


def read_numbers(column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """A column's values, NaN where there is none, and which cells hold text that is no number.

    `decimal` is the mark to assume where the column does not show its own.
    """
    if is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if holds_numbers(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), dtype=bool)
    codes, texts = distinct_texts(column)
    mark = evident_decimal(texts) or decimal
    if mark is None:
        _refuse_doubt(column, codes, texts)
    values = np.array([read_number(text, mark or ".") for text in texts])
    unread = np.isnan(values)
    for position in np.flatnonzero(unread):
        # A column may mix both marks; a cell that only one of them can read is still certain.
        text = texts[position].casefold()
        values[position] = _TRUTH.get(text, read_number(text, "." if mark == "," else ","))
        unread[position] = np.isnan(values[position]) and text not in NO_VALUE
    return values[codes], unread[codes]


def _refuse_doubt(column: pd.Series, codes: NDArray[np.intp], texts: list[str]) -> None:
    """Nothing shows the decimal mark. Only whole numbers beside 1,234 or 1.234 make the two readings matter."""
    numbers = [text for text in texts if is_number(text)]
    marked = [text for text in numbers if "," in text or "." in text]
    if marked and (len(marked) < len(numbers) or any("," in text for text in marked)):
        row = column.index[np.argmax(codes == texts.index(marked[0]))] + 1
        raise MetanetError(
            f"Column {column.name!r}, row {row}: {marked[0]!r} could have a decimal mark or a thousands separator. "
            "Save the file without thousands separators and with decimal points, separated by commas."
        )
