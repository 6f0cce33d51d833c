"""Deciding from the training rows how to encode each column."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import listing, tidy
from metanet.data.cells.units import count_units
from metanet.data.columns import names
from metanet.data.columns.clocks import shortest_span
from metanet.data.columns.effects import standardised
from metanet.data.columns.kinds import SAMPLE, Column, Floats, Role, read_text
from metanet.data.columns.neighbours import is_class_by_class
from metanet.data.columns.options import option
from metanet.data.encoding.features import CYCLES, Category, Date, Feature, Number

MOST_LEVELS = 100
LARGEST_INPUT = 6
# Numbers with more endings than this are codes.
_MOST_UNITS = 3
#: The reasons for leaving a column out that are guesses.
SELDOM_REPEATS, ROW_ID, CLOCK = "an id or free text", "row id", "a clock"


def fit_column(column: Column, y: NDArray[Any], role: Role, *, alone: bool) -> Feature | str:
    """The column's encoding, or the reason to leave it out. `y` is the same rows' classes or numeric targets.

    Numbers that are a table's only input, `alone`, are never taken for an id: they are the x of a curve.
    """
    keep = role in ("codes", "as it is")
    if column.kind == "date":
        return _fit_date(column, y if role == "clock" else None)
    if column.kind == "text":
        return _fit_category(column, keep)
    if role == "codes" or (column.is_whole and names.is_id(column.name) and not (keep or alone)):
        # Repeated ids, such as a shop's, are categories. Their size means nothing.
        return _fit_category(read_text(column.cells), keep)
    return _fit_number(column, None if y.ndim == 1 else y)


def _fit_number(column: Column, targets: Floats | None) -> Number | str:
    values = column.values
    present = ~np.isnan(values)
    known = values if present.all() else values[present]
    if not len(known):
        return "empty"
    low, high = float(known.min()), float(known.max())
    if low == high and present.all():
        return "constant"
    reach = Number.reach * (high - low)
    number = Number(column.name, low=low - reach, high=high + reach, flags_missing=not present.all(), unit=column.unit)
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


def _kurtosis(values: Floats) -> float:
    return float(np.square(np.square(standardised(values))).mean())


def _correlation(values: Floats, targets: Floats) -> float:
    return float(np.abs(standardised(values) @ standardised(targets)).max() / len(values))


def _fit_date(column: Column, y: NDArray[Any] | None) -> Date | str:
    """`y` is given if the date is a clock."""
    seconds = column.values
    known = seconds[~np.isnan(seconds)]
    if not len(known) or not np.ptp(known):
        return "constant" if len(known) else "empty"
    span, gap = float(np.ptp(known)), np.diff(np.unique(known)).min()
    covered = span
    if y is not None and y.ndim == 1 and is_class_by_class(y[np.argsort(seconds, kind="stable")]):
        # Unless each class goes round a cycle, the place in it tells the class.
        covered = shortest_span(seconds, y)
    # A cycle can be learnt only if the dates go round it and are finer than it.
    cycles = tuple(period for period in CYCLES.values() if covered >= 0.9 * period and gap < 0.8 * period)
    if len(known) < 50:
        cycles = ()
    return Date(
        column.name,
        mean=float(known.mean()),
        scale=float(known.std()),
        low=float(known.min()) - Date.reach * span,
        high=float(known.max()) + Date.reach * span,
        flags_missing=len(known) < len(seconds),
        cycles=cycles,
        day_first=column.day_first,
    )


def _fit_category(column: Column, keep: bool) -> Category | str:
    assert column.labels is not None
    totals = dict(zip(column.labels.texts, column.labels.counts.tolist(), strict=True))
    if gaps := len(column.values) - sum(totals.values()):
        totals = {"": gaps} | totals
    if len(totals) < 2:
        return "empty" if gaps else "constant"
    if column.seldom_repeats and not keep:
        _refuse_mixed_units(column)
        return SELDOM_REPEATS
    # Among many levels, one seen once or twice could only be memorised.
    least = 1 if column.distinct <= 10 or keep else 3
    kept = {text for text in sorted(totals, key=lambda text: -totals[text])[:MOST_LEVELS] if totals[text] >= least}
    if not kept:
        return SELDOM_REPEATS
    levels = tuple(text for text in totals if text in kept)
    spellings = {text: levels.index(level) for text, level in column.labels.merged.items() if level and level in kept}
    return Category(column.name, levels, has_rare=len(kept) < len(totals), spellings=spellings)


def _refuse_mixed_units(column: Column) -> None:
    """Measurements in several units would pass for free text, and be left out."""
    units = count_units(column.cells)
    # Seats such as 17A and addresses such as 12 Main have neither decimals nor a short word of their own.
    are_measured = (
        bool(units) and column.cells.head(SAMPLE).astype(str).str.contains(r"\d[.,]\d|\d \w{1,3}$").mean() > 0.5
    )
    if are_measured and 1 < len(units) <= _MOST_UNITS:
        raise MetanetError(
            f"Column {column.name!r} holds numbers in several units: {listing(units)}. Write them all in one, or "
            f"leave the column out with {option('drop', column.name)}."
        )


def with_spellings(category: Category, cells: pd.Series) -> Category:
    """The same category, which also lists each other spelling of its levels among these cells."""
    written = [cell for cell in cells.astype(str).unique() if isinstance(cell, str) and cell not in category.levels]
    places = category.positions([tidy(cell) for cell in written]).tolist()
    found = {cell: place for cell, place in zip(written, places, strict=True) if 0 <= place < category.width}
    return structs.replace(category, spellings=category.spellings | found)
