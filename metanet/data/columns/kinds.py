"""Whether a column holds numbers, dates or text."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_datetime64_any_dtype

from metanet.data.cells.dates import DAY, evident_day_first, is_date, is_numeric_date, is_plain_iso, read_dates
from metanet.data.cells.labels import Labels
from metanet.data.cells.numerals import holds_numbers, is_number, read_numbers
from metanet.data.cells.text import NO_VALUE, distinct_texts, require_finite
from metanet.data.cells.units import main_unit, without_unit
from metanet.data.columns import names

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
#: A clock's trend is an input if it helps on later rows. `keep=` makes a column "codes", or takes it "as it is".
Role = Literal["input", "clock", "row id", "the group", "codes", "as it is"]

# Enough rows to judge a column's type and shape by.
SAMPLE = 5_000


@dataclass(eq=False)
class Column:
    """`values` are the numbers, the seconds since 1970, or each text's place among `labels`; NaN where missing."""

    cells: pd.Series
    kind: Literal["number", "date", "text"]
    values: Floats
    labels: Labels | None = None
    day_first: bool | None = None
    unit: str = ""
    #: For a time that was put together from columns such as year and month, their names.
    parts: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @cached_property
    def is_whole(self) -> bool:
        return self.kind == "number" and not (self.values[:SAMPLE] % 1 > 0).any()

    @cached_property
    def distinct(self) -> int:
        return len(pd.unique(self.values[~np.isnan(self.values)]))

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @property
    def seldom_repeats(self) -> bool:
        return (self.distinct == self.filled >= 5) or (self.distinct > max(20, self.filled / 2))

    @property
    def is_free_text(self) -> bool:
        return self.kind == "text" and self.seldom_repeats

    @property
    def is_dated(self) -> bool:
        """Whether it holds dates, and not only times of day."""
        return self.kind == "date" and bool(((self.values < 0) | (self.values >= DAY)).any())


def read_column(
    cells: pd.Series, decimal: str | None, as_written: bool = False, day_first: bool | None = None
) -> Column:
    """With `as_written`, no two spellings are one category. `day_first` holds for dates that do not show it."""
    if is_datetime64_any_dtype(cells):
        return _dates(cells, None)
    unit = main_unit(cells)
    if not holds_numbers(cells):
        codes, texts = distinct_texts(cells.iloc[:: max(1, len(cells) // SAMPLE)])
        counts = np.bincount(codes, minlength=len(texts)).tolist()
        present: Counter[str] = Counter()
        for text, count in zip(texts, counts, strict=True):
            if count and text.casefold() not in NO_VALUE:
                present[text] += count
        if present and _nearly_all(is_date, present):
            evident = None if is_plain_iso(cells) else evident_day_first(distinct_texts(cells)[1])
            return _dates(cells, day_first if evident is None else evident)
        if cells.dtype == "category" or not (unit or (present and _nearly_all(is_number, present))):
            return read_text(cells, as_written)
    values = read_numbers(without_unit(cells, unit), decimal)[0]
    require_finite(values, cells)
    first = values[:SAMPLE]
    if names.is_date(str(cells.name)) and all(is_numeric_date(f"{value:.0f}") for value in first[~np.isnan(first)]):
        return _dates(cells, None)
    return Column(cells, "number", values, unit=unit)


def read_text(cells: pd.Series, as_written: bool = False) -> Column:
    """The column as categories, whatever it holds."""
    labels = Labels.of(cells, as_written)
    return Column(cells, "text", np.where(labels.codes < 0, np.nan, labels.codes), labels)


def _dates(cells: pd.Series, day_first: bool | None) -> Column:
    return Column(cells, "date", read_dates(cells, day_first)[0], day_first=day_first)


def _nearly_all(test: Callable[[str], bool], counts: Counter[str]) -> bool:
    """Whether the texts pass, but for a few strays, or a word or two that stand for no value, such as "<0.1"."""
    passing = [count for text, count in counts.items() if test(text)]
    failed = counts.total() - sum(passing)
    few_strays = len(passing) >= 5 and failed <= max(1, 0.2 * counts.total())
    return not failed or few_strays or len(passing) >= 10 * (len(counts) - len(passing))
