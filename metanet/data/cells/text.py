"""Cells as text: which are missing, and which spellings mean the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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


def tally(codes: NDArray[np.intp], texts: list[str]) -> tuple[dict[str, int], Counter[str]]:
    """For each category that occurs, the position in `texts` of its commonest spelling, and its number of cells."""
    counts = np.bincount(codes, minlength=len(texts))
    spellings: dict[str, int] = {}
    totals: Counter[str] = Counter()
    for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        # The caller has emptied the texts that it takes as missing.
        key = category_key(texts[position]) or texts[position]
        spellings.setdefault(key, position)
        totals[key] += int(counts[position])
    return spellings, totals


def positions_among(known: Iterable[str], texts: Iterable[str]) -> NDArray[np.int64]:
    """The position of each text among the known categories, or -1."""
    exact = {text: position for position, text in enumerate(known)}
    keyed = {category_key(text): position for text, position in exact.items()}
    loose = {_loosened(key): position for key, position in keyed.items()}

    def position(text: str) -> int:
        key = category_key(text)
        return exact.get(text, keyed.get(key, loose.get(_loosened(key), -1)))

    return np.array([position(text) for text in texts], dtype=np.int64)


def _loosened(key: str) -> str:
    """For a text that matches no category as it stands: "m" may then be "M", and 0.5 may be "0.50"."""
    return repr(float(key)) if "." in key and PLAIN_NUMBER.fullmatch(key) else key.casefold()
