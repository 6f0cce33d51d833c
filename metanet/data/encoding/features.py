"""How one column becomes inputs of a network."""

import math
from typing import Annotated, ClassVar

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.cells.dates import DAY, read_dates
from metanet.data.cells.labels import positions_among
from metanet.data.cells.numerals import read_numbers
from metanet.data.cells.text import distinct_texts, require_finite
from metanet.data.cells.units import without_unit

Positive = Annotated[float, msgspec.Meta(gt=0)]
CYCLES = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


class Named(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    name: str


class Number(Named, frozen=True, tag="number"):
    """One input: the value clipped to `low` and `high`, compressed if there is a `knee`, and standardised.

    A missing value gives the input 0, which is the training mean. With `flags_missing`, a second input marks it.
    """

    mean: float = 0.0
    scale: Positive = 1.0
    low: float | None = None
    high: float | None = None
    origin: float = 0.0
    knee: Positive | None = None
    flags_missing: bool = False
    #: What may follow the number in a cell.
    unit: str = ""
    #: How many training ranges beyond each of its ends the clipping begins. A slip such as 9999 then swamps nothing.
    reach: ClassVar[int] = 3

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @property
    def role(self) -> str:
        name = f"number in {self.unit}" if self.unit else "number"
        return name + ", long tail compressed" * (self.knee is not None) + ", some missing" * self.flags_missing

    def read(self, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The column's values, and which cells could not be read."""
        values, unread = read_numbers(without_unit(column, self.unit), decimal)
        require_finite(values, column)
        return values, unread

    def is_blank(self, values: NDArray[np.float64]) -> bool:
        """Whether nothing was read, although training had no gaps."""
        return not self.flags_missing and bool(np.isnan(values).all())

    def outlying(self, values: NDArray[np.float64]) -> dict[str, NDArray[np.bool_]]:
        """The cells that are clipped, and those beyond training's range by over half of it, under what to say."""
        if self.low is None or self.high is None or not len(values):
            return {}
        margin = (self.high - self.low) * self.reach / (2 * self.reach + 1)
        first, last = self.low + margin, self.high - margin
        if not (np.fmin.reduce(values) < first or np.fmax.reduce(values) > last):
            return {}
        clipped = (values < self.low) | (values > self.high)
        ends = self.shape(np.array([first, last]))
        far = np.abs(self.shape(values) - ends.mean()) > np.ptp(ends)
        seen = f"training saw ({self.spell(first)} to {self.spell(last)})"
        return {
            f"values were clipped, being far outside what {seen}": clipped,
            f"values lie far outside what {seen}": far & ~clipped,
        }

    def spell(self, value: float) -> str:
        # Rounded, because the ends of the range are worked back from the clipping limits.
        digits = 5 + int(math.log10(1 + abs(value) / self.scale))
        return f"{round(value / self.scale, 9) * self.scale + 0.0:.{digits}g}"

    def shape(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Clips and compresses: linear within a knee of the origin, logarithmic beyond."""
        if self.low is not None or self.high is not None:
            values = np.clip(values, self.low, self.high)
        return values if self.knee is None else np.arcsinh((values - self.origin) / self.knee)

    def write(self, values: NDArray[np.float64], inputs: NDArray[np.float32]) -> None:
        """Fills `inputs`, (rows, width), which starts as zeros."""
        missing = np.isnan(values)
        inputs[:, 0] = np.where(missing, 0, (self.shape(values) - self.mean) / self.scale)
        if self.flags_missing:
            inputs[:, 1] = missing


class Date(Number, frozen=True, tag="date"):
    """Time as a number if it `has_trend`, then the sine and cosine of its place in each cycle."""

    cycles: tuple[Positive, ...] = ()
    day_first: bool | None = None
    has_trend: bool = True
    reach: ClassVar[int] = 1

    @property
    def width(self) -> int:
        return self.has_trend + self.flags_missing + 2 * len(self.cycles)

    @property
    def role(self) -> str:
        order = {None: "", True: ", day first", False: ", month first"}[self.day_first]
        cycles = "".join(f", time of {name}" for name, period in CYCLES.items() if period in self.cycles)
        return "date" + order + ", trend" * self.has_trend + cycles + ", some missing" * self.flags_missing

    def read(self, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        return read_dates(column, self.day_first)

    def outlying(self, values: NDArray[np.float64]) -> dict[str, NDArray[np.bool_]]:
        return super().outlying(values) if self.has_trend else {}

    def spell(self, value: float) -> str:
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00").removeprefix("1970-01-01T")

    def write(self, values: NDArray[np.float64], inputs: NDArray[np.float32]) -> None:
        if self.has_trend:
            super().write(values, inputs)
        elif self.flags_missing:
            inputs[:, 0] = np.isnan(values)
        for position, (period, phase) in enumerate(self.waves, self.has_trend + self.flags_missing):
            inputs[:, position] = np.nan_to_num(np.sin(values * (math.tau / period) + phase))

    @property
    def waves(self) -> list[tuple[float, float]]:
        """The period and phase of each sine."""
        return [(period, phase) for period in self.cycles for phase in (0.0, math.pi / 2)]


class Category(Named, frozen=True, tag="category"):
    """One input for each level, "" being missing. A rare or unseen category leaves them all at 0.

    `spellings` are the other ways in which the training table wrote a level, for exports that parse no text.
    """

    levels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    has_rare: bool = False
    spellings: dict[str, int] = {}

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def role(self) -> str:
        count = sum(map(bool, self.levels))
        return (
            f"category, {count} levels" + ", rare ones pooled" * self.has_rare + ", some missing" * ("" in self.levels)
        )

    def read(self, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each cell's level, and which cells training never saw. Those get -1; a gap that is no level gets `width`."""
        codes, texts = distinct_texts(column)
        levels = self.positions(texts)[codes]
        return levels.astype(np.float64), (levels < 0) & (not self.has_rare)

    def positions(self, texts: list[str]) -> NDArray[np.int64]:
        found = positions_among([*self.levels, ""] if "" not in self.levels else self.levels, texts)
        return np.array([self.spellings.get(*pair) for pair in zip(texts, found.tolist(), strict=True)], np.int64)

    def outlying(self, values: NDArray[np.float64]) -> dict[str, NDArray[np.bool_]]:
        return {}

    def is_blank(self, values: NDArray[np.float64]) -> bool:
        return bool((values == self.width).all())

    def write(self, values: NDArray[np.float64], inputs: NDArray[np.float32]) -> None:
        rows = np.flatnonzero((values >= 0) & (values < self.width))
        inputs[rows, values[rows].astype(np.intp)] = 1


Feature = Number | Date | Category
