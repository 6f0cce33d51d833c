"""A unit written after each number of a column, as in "72.5 kg"."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from metanet.data.cells.numerals import holds_numbers, is_number
from metanet.data.cells.text import NO_VALUE, distinct_texts

_MEASURED = re.compile(r"([^a-zA-Z]*\d)( ?)((?:° ?|sq\.? |cu\.? |fl\.? )?[^\W\d_]{1,12}(?:[/·]\w{1,6}){0,2}\d?\.?|°)")
# Up to this many values such as 4G and 5G, written without a space, are names.
_FEW_NAMES = 10
_CELLS = 2_000


def count_units(column: pd.Series) -> Counter[str]:
    """How many of its texts have each unit. Empty unless all but a few are numbers, and many of those have a unit."""
    if holds_numbers(column) or column.dtype == "category":
        return Counter()
    texts = distinct_texts(column.iloc[:: max(1, len(column) // _CELLS)])[1]
    filled = [text for text in texts if text.casefold() not in NO_VALUE]
    units: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    strays = 0
    for text in filled:
        match = _MEASURED.fullmatch(text)
        if match and is_number(match[1]) and not is_number(text) and (match[2] or len(filled) > _FEW_NAMES):
            units[spellings.setdefault(unit_key(match[3]), match[3])] += 1
        elif not is_number(text):
            strays += 1
            if strays > min(5, len(filled) // 10):
                return Counter()
    return units if 4 * units.total() > len(filled) else Counter()


def main_unit(column: pd.Series) -> str:
    """The unit of all the column's cells but a few strays; or ""."""
    units = count_units(column)
    return next((unit for unit, count in units.items() if count >= 0.9 * units.total()), "")


def without_unit(column: pd.Series, unit: str) -> pd.Series:
    """A cell with another unit stays as it is, and so is no number."""
    if not unit or holds_numbers(column):
        return column
    codes, texts = distinct_texts(column)
    for place, text in enumerate(texts):
        if (match := _MEASURED.fullmatch(text)) and unit_key(match[3]) == unit_key(unit):
            texts[place] = match[1]
    return pd.Series(np.array(texts, dtype=object)[codes], column.index, name=column.name)


def unit_key(unit: str) -> str:
    """What KG and kg, or "year" and "years", have in common. A first m keeps its case: mW is not MW."""
    unit = unit.replace(" ", "").rstrip(".")
    if len(unit) > 3:
        return unit.casefold().removesuffix("s")
    return unit[0] + unit[1:].casefold() if unit.startswith(("m", "M")) else unit.casefold()
