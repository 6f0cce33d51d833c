"""How each input of an exported network is made from a raw value: for the header in words, and for the C as a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Date, Feature
from metanet.interop.c.writing import text
from metanet.network.integer import IntegerInputs

# As good as no limit, and within the 32 bits that an AVR has for a double.
_UNLIMITED = 3e38


@dataclass(frozen=True)
class Input:
    """One input, as `Feature.write` makes it. An integer network's is then (that − `centre`) · `gain`.

    For a level, `low` is its number. For a wave, `scale` is the period and `origin` the phase in turns.
    """

    feature: Feature
    kind: Literal["NUMBER", "COMPRESSED", "MISSING", "LEVEL", "GAP_LEVEL", "WAVE"]
    low: float = -_UNLIMITED
    high: float = _UNLIMITED
    origin: float = 0.0
    knee: float = 1.0
    mean: float = 0.0
    scale: float = 1.0
    centre: float = 0.0
    gain: float = 1.0

    def __str__(self) -> str:
        """A formula in x, the column's raw value."""
        column, absent = text(self.feature.name), self._final(0)
        if self.kind in ("MISSING", "LEVEL", "GAP_LEVEL"):
            level = self.feature.levels[int(self.low)] if isinstance(self.feature, Category) else ""
            return f"{column}: {self._final(1)} if it is {text(level) if level else 'missing'}, else {absent}"
        if self.kind == "WAVE":
            value, offset, factor = (
                f"{'cos' if self.origin else 'sin'}(2 pi x / {self.scale!r})",
                self.centre,
                self.gain,
            )
        else:
            is_clipped = self.low > -_UNLIMITED or self.high < _UNLIMITED
            value = f"clip(x, {self.low!r}, {self.high!r})" if is_clipped else "x"
            value = f"asinh(({_less(value, self.origin)}) / {self.knee!r})" if self.kind == "COMPRESSED" else value
            offset, factor = self.mean + self.centre * self.scale, self.gain / self.scale
        return f"{column}: ({_less(value, offset)}) * {factor!r}; if missing, {absent}"

    @property
    def needs_double(self) -> bool:
        """Whether 32-bit floats as large as the raw values lie over a fiftieth of their spread apart."""
        if self.kind not in ("NUMBER", "COMPRESSED"):
            return False
        size = abs(self.mean + self.centre * self.scale if self.kind == "NUMBER" else self.origin)
        return size * 2**-23 > self.scale * self.knee / 50

    def _final(self, value: float) -> int:
        scaled = (value - self.centre) * self.gain
        return max(-(2**15), min(2**15 - 1, math.trunc(scaled + math.copysign(0.5, scaled))))


def inputs_of(encoding: Encoding, integer: IntegerInputs | None) -> list[Input]:
    """In the order in which the network takes them."""
    encoded = [each for feature in encoding.features for each in _inputs_of(feature)]
    if integer is None:
        return encoded
    scaling = zip(integer.places.tolist(), integer.centres.tolist(), integer.gains.tolist(), strict=True)
    return [replace(encoded[place], centre=centre, gain=gain) for place, centre, gain in scaling]


def _inputs_of(feature: Feature) -> Iterator[Input]:
    if isinstance(feature, Category):
        for number, level in enumerate(feature.levels):
            yield Input(feature, "LEVEL" if level else "GAP_LEVEL", low=float(number))
        return
    names = "low", "high", "origin", "knee", "mean", "scale"
    given = {name: float(value) for name in names if (value := getattr(feature, name)) is not None}
    if not isinstance(feature, Date) or feature.has_trend:
        yield Input(feature, "NUMBER" if feature.knee is None else "COMPRESSED", **given)  # type: ignore[arg-type]
    if feature.flags_missing:
        yield Input(feature, "MISSING")
    for period, phase in feature.waves if isinstance(feature, Date) else ():
        yield Input(feature, "WAVE", origin=phase / math.tau, scale=float(period))


def _less(value: str, amount: float) -> str:
    return f"{value} {'+' if amount < 0 else '-'} {abs(amount)!r}"
