"""Deciding from the training rows what each column is, and how to encode it."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray
from pandas.api.types import is_datetime64_any_dtype

from metanet.data.cells.dates import evident_day_first, is_compact_date, is_date, read_dates
from metanet.data.cells.numerals import holds_numbers, is_number
from metanet.data.cells.text import MISSING, NO_VALUE, distinct_texts, tally
from metanet.data.encoding.features import CYCLES, DAY, Category, Date, Feature, Number

Floats = NDArray[np.float64]

MOST_LEVELS = 100
LARGEST_INPUT = 6
_SELDOM_REPEATS = "an id or free text"
# Enough rows to judge a column's type and shape by.
SAMPLE = 5_000
_ID_NAME = re.compile(
    r"(^|_)(id|uuid|guid|zip|zipcode|postcode)(_|$)|^(row|record|case|serial|obs)_?(id|no|nr|num|number)$|^(user|item)id$"
)
_DATE_NAME = re.compile(r"(^|_)(date|day|dt|datum)(_|$)")
_COUNTER_NAME = re.compile(r"^(index|idx|row|rownames|no|nr|unnamed_0|)$")
_MEASURE_NAME = re.compile(
    r"(^|_)(year|month|week|day|hour|minute|second|time|age|step|epoch|size|dose|rank|temp|temperature|degree|angle"
    r"|length|width|height|depth|distance|area|weight|mass|speed|price|amount|quantity|score|level|value)s?(_|$)"
    r"|^[xt]\d*$"
)


def fit_column(
    column: pd.Series, decimal: str | None, targets: Floats | None, *, keep: bool, alone: bool
) -> Feature | str:
    """The column's encoding, or the reason to leave it out. `targets` are the same rows' in a regression.

    With `keep` it is never taken for an id. Nor are numbers that are a table's only input, `alone`: the x of a curve.
    """
    name = str(column.name)
    if is_datetime64_any_dtype(column):
        return _fit_date(column, None)
    if not holds_numbers(column):
        codes, texts = distinct_texts(column.iloc[:: max(1, len(column) // SAMPLE)])
        present = [texts[code] for code in codes if texts[code].casefold() not in NO_VALUE]
        if present and _nearly_all(is_date, present):
            return _fit_date(column, evident_day_first(distinct_texts(column)[1]))
        if column.dtype == "category" or not (present and _nearly_all(is_number, present)):
            return _fit_category(column, keep)
    values = Number(name).read(column, decimal)[0]
    may_be_id = not (keep or alone or (values[:SAMPLE] % 1 > 0).any())
    if _DATE_NAME.search(_words(name)) and all(is_compact_date(f"{v:.0f}") for v in values[:SAMPLE] if not np.isnan(v)):
        return _fit_date(column, None)
    if may_be_id and _ID_NAME.search(_words(name)):
        # Repeated ids, such as a shop's, are categories. Their size means nothing.
        return _fit_category(column, keep)
    if may_be_id and _counts_rows(values, column.index.to_numpy(), _words(name)):
        return "row id"
    return _fit_number(name, values, targets)


def names_rows(name: str) -> bool:
    """Whether a column of this name is a row's number or id."""
    return bool(_COUNTER_NAME.search(_words(name)) or _ID_NAME.search(_words(name)))


def _words(name: str) -> str:
    """A name in snake case: PassengerId is passenger_id."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _nearly_all(test: Callable[[str], bool], texts: list[str]) -> bool:
    """Whether the texts pass, but for a few strays, or a word or two that stand for no value, such as "<0.1"."""
    counts = Counter(texts)
    passing = [count for text, count in counts.items() if test(text)]
    failed = len(texts) - sum(passing)
    few_strays = len(passing) >= 5 and failed <= max(1, 0.2 * len(texts))
    return not failed or few_strays or len(passing) >= 10 * (len(counts) - len(passing))


def _counts_rows(values: Floats, positions: NDArray[np.intp], words: str) -> bool:
    """Whether whole numbers number the rows: in step with them, or with far fewer repeats than chance would give."""
    present = ~np.isnan(values)
    values, positions = values[present], positions[present]
    if len(values) < 4 or _MEASURE_NAME.search(words):
        return False
    repeats = len(values) - len(pd.unique(values))
    span = np.ptp(values) + 1
    by_chance = len(values) + span * np.expm1(-len(values) / span)
    if _COUNTER_NAME.search(words) and not repeats:
        return True
    return bool(np.ptp(values - positions) == 0 or (by_chance > 6 and repeats < by_chance / 10))


def _fit_number(name: str, values: Floats, targets: Floats | None) -> Number | str:
    present = ~np.isnan(values)
    known = values if present.all() else values[present]
    if not len(known):
        return "empty"
    low, high = float(known.min()), float(known.max())
    if low == high and present.all():
        return "constant"
    # Room to extrapolate, but a typing slip such as 9999 cannot swamp the other inputs.
    reach = 3 * (high - low)
    number = Number(name, low=low - reach, high=high + reach, flags_missing=not present.all())
    rows = np.flatnonzero(present)[:: max(1, len(known) // (10 * SAMPLE))]
    number = _tame_tail(number, values[rows], None if targets is None else targets[rows])
    shaped = number.shape(known)
    mean = float(shaped.mean())
    # By its deviation alone, a column that is nearly always zero would shout whenever it is not.
    scale = float(max(shaped.std(), np.abs(shaped - mean).max() / LARGEST_INPUT))
    return structs.replace(number, mean=mean, scale=scale if low < high and scale else 1.0)


def _tame_tail(number: Number, values: Floats, targets: Floats | None) -> Number:
    """Compresses a long tail, which would otherwise squeeze most rows into a sliver of the input's range."""
    if _kurtosis(values) < 8 or len(np.unique(values)) < 10:
        return number
    median = float(np.median(values))
    distances = np.abs(values - median)
    options = [structs.replace(number, origin=median, knee=3 * float(np.median(distances[distances > 0])))]
    if values.min() >= 0:
        options.append(structs.replace(number, knee=float(np.quantile(values[values > 0], 0.1))))
    tamed = min(options, key=lambda option: _kurtosis(option.shape(values)))
    # Where the target grows in proportion to the column, the tail is signal.
    if targets is not None and _correlation(values, targets) > max(0.2, _correlation(tamed.shape(values), targets)):
        return number
    return tamed


def _standardised(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _kurtosis(values: Floats) -> float:
    return float(np.square(np.square(_standardised(values))).mean())


def _correlation(values: Floats, targets: Floats) -> float:
    return float(np.abs(_standardised(values) @ _standardised(targets)).max() / len(values))


def _fit_date(column: pd.Series, day_first: bool | None) -> Date | str:
    seconds = read_dates(column, day_first)[0]
    known = seconds[~np.isnan(seconds)]
    if not len(known) or not np.ptp(known):
        return "constant" if len(known) else "empty"
    span, gap = float(np.ptp(known)), np.diff(np.unique(known)).min()
    # A cycle can be learnt only if the dates go round it and are finer than it.
    cycles = tuple(period for period in CYCLES.values() if span >= 0.9 * period and gap < 0.8 * period)
    if len(known) < 50 or span < DAY / 2:
        cycles = ()
    return Date(
        str(column.name),
        mean=float(known.mean()),
        scale=float(known.std()),
        low=float(known.min()) - span,
        high=float(known.max()) + span,
        flags_missing=len(known) < len(seconds),
        cycles=cycles,
        day_first=day_first,
    )


def _fit_category(column: pd.Series, keep: bool) -> Category | str:
    codes, texts = distinct_texts(column)
    texts = ["" if text.casefold() in MISSING else text for text in texts]
    spellings, totals = tally(codes, texts)
    if len(totals) < 2:
        return "empty" if "" in totals else "constant"
    distinct, filled = len(totals) - ("" in totals), len(column) - totals[""]
    seldom_repeats = (distinct == filled and distinct >= 5) or (distinct > 20 and distinct > filled / 2)
    if seldom_repeats and not keep:
        return _SELDOM_REPEATS
    # Among many levels, one seen once or twice could only be memorised.
    least = 1 if distinct <= 10 or keep else 3
    kept = [key for key in sorted(totals, key=lambda key: (-totals[key], key))[:MOST_LEVELS] if totals[key] >= least]
    if not kept:
        return _SELDOM_REPEATS
    levels = tuple(texts[spellings[key]] for key in sorted(kept))
    return Category(str(column.name), levels, has_rare=len(kept) < len(totals))
