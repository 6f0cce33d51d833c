"""Which spellings in a column are one category, and which cells are missing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.cells.numerals import is_number
from metanet.data.cells.text import MISSING, NO_VALUE, PLAIN_NUMBER, distinct_texts

# A spelling is no slip once it has this many rows, and this share of the commonest spelling's.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.1
# Other programs write their missing values in these forms. "Na" is sodium, and "Nat" a name.
_MARKERS = {*MISSING, *map(str.upper, MISSING), "NaN", "NaT", "Null", "N/a"}
_REGIONS = {"AF", "AN", "AS", "EU", "OC", "SA", "APAC", "EMEA", "LATAM", "MEA", "ASIA", "ROW", "JP", "UK"}


@dataclass(frozen=True, eq=False)
class Labels:
    """A column's categories, each in its commonest spelling.

    Attributes:
        codes: Each cell's place in `texts`, or -1 where it is missing.
        merged: Each other spelling, with the text that it was taken for; "" if that is a missing value.
        kept_apart: Texts that differ from another only as slips of typing do, but are too common to be one.
    """

    texts: list[str]
    codes: NDArray[np.int64]
    merged: dict[str, str]
    kept_apart: list[str]

    @classmethod
    def of(cls, column: pd.Series, as_written: bool = False) -> "Labels":
        """With `as_written`, nothing is merged and only an empty cell is missing."""
        cells, texts = distinct_texts(column)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(cells, minlength=len(texts)).tolist(), strict=True):
            if count:
                counts[text] += count
        missing = {""} if as_written else _missing(counts)
        alike = defaultdict(list)
        for text, _ in counts.most_common():
            if text not in missing:
                alike[text if as_written else category_key(text) or text].append(text)
        meant = dict.fromkeys(missing & set(counts), "")
        doubled = [spellings for spellings in alike.values() if len(spellings) > 1]
        all_numbers = bool(doubled) and all(map(is_number, alike))
        for spellings in doubled:
            meant |= _slips(spellings, counts, all_numbers)
        kept = [text for key in sorted(alike) for text in sorted(alike[key]) if text not in meant]
        places = {text: place for place, text in enumerate(kept)}
        codes = np.array([places.get(meant.get(text, text), -1) for text in texts], dtype=np.int64)[cells]
        distinct = ([text for text in spellings if text not in meant] for spellings in doubled)
        kept_apart = [text for spellings in distinct if len(spellings) > 1 for text in spellings]
        return cls(kept, codes, {text: label for text, label in meant.items() if text}, kept_apart)

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))


def _missing(counts: Counter[str]) -> set[str]:
    """The texts that stand for no value."""
    others = [text for text in counts if text.casefold() not in NO_VALUE]
    if others and all(map(is_number, others)):
        return {text for text in counts if text.casefold() in NO_VALUE}
    missing = {text for text in counts if text in _MARKERS or (not category_key(text) and counts[text] < _COMMON_ROWS)}
    # Beside other short codes, NA is one more: North America, Namibia, sodium.
    for text, code in (("NA", "[A-Z]{1,5}"), ("na", "[a-z]{1,2}")):
        is_among_codes = bool(others) and all(re.fullmatch(code, other) for other in others)
        is_common = len(others) >= 3 and counts[text] >= _COMMON_ROWS
        if is_among_codes and (is_common or len(others) > 20 or set(others) <= _REGIONS):
            missing.discard(text)
    return missing


def _slips(spellings: list[str], counts: Counter[str], all_numbers: bool) -> dict[str, str]:
    """Of one key's spellings, commonest first, those that mean another."""
    least = max(_COMMON_ROWS, _COMMON_SHARE * counts[spellings[0]])
    first_of_form: dict[str, str] = {}
    slips = {}
    for text in spellings:
        form = _essence(text, all_numbers)
        if form in first_of_form or (first_of_form and counts[text] < least):
            slips[text] = first_of_form.get(form, spellings[0])
        else:
            first_of_form[form] = text
    return slips


def _essence(text: str, all_numbers: bool) -> str:
    """A text without what never carries meaning: a final dot, an ordinary word's capitals, the .0 among numbers."""
    text = unicodedata.normalize("NFKC", text).rstrip(".")
    if all_numbers:
        return re.sub(r"\.0+$", "", text)
    is_genotype = re.fullmatch(r"(?:(\w)\1)+", text.casefold())
    is_plainly_cased = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.casefold() if is_plainly_cased and not is_genotype and not re.search(r"\d", text) else text


def category_key(text: str) -> str:
    """What the spellings of one category have in common; "" for a missing one."""
    text = unicodedata.normalize("NFKC", text)
    if text.casefold() in MISSING:
        return ""
    text = text.rstrip(".") or text
    folded = text.casefold()
    if whole := re.fullmatch(r"(-?)0*(\d+)(\.0+)?", text):  # 7, 07 and 7.0; but the version 1.1 is not 1.10
        return whole[1] + whole[2]
    # In the shortest codes, case often is the meaning: the genotypes AA, Aa and aa.
    return folded if len(text) > 2 or folded in ("no", "ok") else text


def positions_among(known: Iterable[str], texts: Iterable[str]) -> NDArray[np.int64]:
    """The position of each text among the known categories, or -1. A missing text matches the category ""."""
    exact = {text: position for position, text in enumerate(known)}
    # A category spelt like a missing value, such as Na, answers to its own spelling alone.
    keyed = {key: position for text, position in exact.items() if (key := category_key(text)) or not text}
    loose = {_loosened(key): position for key, position in keyed.items()}

    def position(text: str) -> int:
        if text in exact:
            return exact[text]
        key = category_key(text)
        return keyed.get(key, loose.get(_loosened(key), -1))

    return np.array([position(text) for text in texts], dtype=np.int64)


def _loosened(key: str) -> str:
    """For a text that matches no category as it stands: "m" may then be "M", and 0.5 may be "0.50"."""
    return repr(float(key)) if "." in key and PLAIN_NUMBER.fullmatch(key) else key.casefold()
