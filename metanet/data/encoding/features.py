"""How one column becomes inputs of a network."""

import math
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.dates import read_dates
from metanet.data.cells.numerals import read_numbers
from metanet.data.cells.text import distinct_texts, positions_among, tidy

Positive = Annotated[float, msgspec.Meta(gt=0)]
DAY = 86_400.0
CYCLES = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    name: str


class Number(Column, frozen=True, tag="number"):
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

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @property
    def role(self) -> str:
        return "number" + ", long tail compressed" * (self.knee is not None) + ", some missing" * self.flags_missing

    def read(self, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The column's values, and which cells could not be read."""
        values, unread = read_numbers(column, decimal)
        require_finite(values, column)
        return values, unread

    def is_blank(self, values: NDArray[np.float64]) -> bool:
        """Whether nothing was read, although training had no gaps."""
        return not self.flags_missing and bool(np.isnan(values).all())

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
    """Time as a number, then the sine and cosine of its place in each cycle."""

    cycles: tuple[Positive, ...] = ()
    day_first: bool | None = None

    @property
    def width(self) -> int:
        return 1 + self.flags_missing + 2 * len(self.cycles)

    @property
    def role(self) -> str:
        order = {None: "", True: ", day first", False: ", month first"}[self.day_first]
        cycles = "".join(f", time of {name}" for name, period in CYCLES.items() if period in self.cycles)
        return "date" + order + cycles + ", some missing" * self.flags_missing

    def read(self, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        return read_dates(column, self.day_first)

    def write(self, values: NDArray[np.float64], inputs: NDArray[np.float32]) -> None:
        super().write(values, inputs)
        for position, (period, phase) in enumerate(self.waves, 1 + self.flags_missing):
            inputs[:, position] = np.nan_to_num(np.sin(values * (math.tau / period) + phase))

    @property
    def waves(self) -> list[tuple[float, float]]:
        """The period and phase of each sine."""
        return [(period, phase) for period in self.cycles for phase in (0.0, math.pi / 2)]


class Category(Column, frozen=True, tag="category"):
    """One input for each level, "" being missing. A rare or unseen category leaves them all at 0."""

    levels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    has_rare: bool = False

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
        levels = positions_among([*self.levels, ""] if "" not in self.levels else self.levels, texts)[codes]
        return levels.astype(np.float64), (levels < 0) & (not self.has_rare)

    def is_blank(self, values: NDArray[np.float64]) -> bool:
        return bool((values == self.width).all())

    def write(self, values: NDArray[np.float64], inputs: NDArray[np.float32]) -> None:
        rows = np.flatnonzero((values >= 0) & (values < self.width))
        inputs[rows, values[rows].astype(np.intp)] = 1


Feature = Number | Date | Category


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
