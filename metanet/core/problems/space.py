"""Named variables, and the coordinates that a search sees in their place."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from metanet.core.problems.arrays import Points, Vector
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. With `log`, each factor of ten gets the same attention."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        _check_range(self, float)
        settings.check("Real's log", self.log, bool)
        if self.log and self.low <= 0:
            raise MetanetError(f"{self} is on a log scale, so low must be above 0.")

    @property
    def ends(self) -> tuple[float, float]:
        return self.encode(self.low), self.encode(self.high)

    def encode(self, value: Any) -> float:
        settings.check("Its value", value, float, low=self.low, high=self.high)
        return math.log10(value) if self.log else float(value)

    def decode(self, coordinate: float) -> float:
        return float(min(max(10**coordinate if self.log else coordinate, self.low), self.high))


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int

    def __new__(cls, *given: Any, **named: Any) -> Self:
        if len(given) > 2 or named.keys() - {"low", "high"}:
            raise MetanetError("Integer takes only low and high. For steps, use Choice(range(low, high + 1, step)).")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        _check_range(self, int)
        if max(-self.low, self.high) > 2**53:
            raise MetanetError(f"{self} reaches past 2**53, where a float cannot tell whole numbers apart.")

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    def encode(self, value: Any) -> float:
        settings.check("Its value", value, int, low=self.low, high=self.high)
        return float(value)

    def decode(self, coordinate: float) -> int:
        return int(min(max(round(coordinate), self.low), self.high))


@dataclass(frozen=True)
class Choice:
    """One of `options`, which may be any objects. Its coordinate is the option's index."""

    options: Sequence[Any]

    def __new__(cls, *given: Any, **named: Any) -> Self:
        if len(given) > 1:
            raise MetanetError(f"Choice takes its options as one list: Choice({list(given)!r:.80}).")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        # A set has no order that lasts from one process to the next, so a seed would not repeat a run.
        if not isinstance(self.options, list | tuple | range | np.ndarray) or not len(self.options):
            raise MetanetError(f"Choice takes a list of at least one option, not {self.options!r:.80}.")
        options = self.options.tolist() if isinstance(self.options, np.ndarray) else self.options
        object.__setattr__(self, "options", tuple(options))

    @property
    def ends(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def encode(self, value: Any) -> float:
        same = [option is value for option in self.options]
        if not any(same) and value not in self.options:
            raise MetanetError(f"{value!r:.80} is not among its options.")
        return same.index(True) if any(same) else self.options.index(value)

    def decode(self, coordinate: float) -> Any:
        return self.options[min(max(round(coordinate), 0), len(self.options) - 1)]


Variable = Real | Integer | Choice


def _check_range(variable: Real | Integer, kind: type) -> None:
    for end in ("low", "high"):
        settings.check(f"{type(variable).__name__}'s {end}", getattr(variable, end), kind)
    if variable.low > variable.high:
        raise MetanetError(f"{variable} must have low <= high.")


class Space:
    """Turns points into settings by name, and back. Each variable has one coordinate, in the order given."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise MetanetError(f"space must be a dict such as {{'units': Integer(1, 64)}}, not {variables!r:.80}.")
        for name, variable in variables.items():
            if not isinstance(name, str):
                raise MetanetError(f"The names in a space must be text, not {name!r}.")
            if not isinstance(variable, Variable):
                raise MetanetError(
                    f"space[{name!r}] must be metanet.Real(low, high), Integer(low, high) or Choice(options), "
                    f"not {variable!r:.80}."
                )
        self.variables = dict(variables)

    def indices(self, kind: Any) -> list[int]:
        """The coordinates of the variables of this class."""
        return [index for index, variable in enumerate(self.variables.values()) if isinstance(variable, kind)]

    def decode(self, x: Vector) -> dict[str, Any]:
        return {name: each.decode(at) for (name, each), at in zip(self.variables.items(), x.tolist(), strict=True)}

    def columns(self, points: Points) -> dict[str, np.ndarray]:
        """An array for each name. That of a choice holds objects."""
        kinds = {Real: np.float64, Integer: np.int64, Choice: object}
        return {
            name: np.fromiter(map(variable.decode, column), kinds[type(variable)], len(column))
            for (name, variable), column in zip(self.variables.items(), points.T.tolist(), strict=True)
        }

    def encode(self, values: Mapping[str, Any]) -> list[float]:
        if set(values) != set(self.variables):
            raise MetanetError(f"A point in this space needs just {list(self.variables)}, not {list(values)}.")
        point = []
        for name, variable in self.variables.items():
            try:
                point.append(variable.encode(values[name]))
            except MetanetError as error:
                raise MetanetError(f"{name} does not fit {variable!r:.80}. {error}") from None
        return point

    def facts(self) -> list[Any]:
        """What tells it from another space. An object's repr may hold its address, so its name stands for it."""
        return [
            (name, [*map(_lasting, variable.options)] if isinstance(variable, Choice) else variable)
            for name, variable in self.variables.items()
        ]


def _lasting(option: Any) -> Any:
    if isinstance(option, list | tuple):
        return [*map(_lasting, option)]
    is_plain = option is None or isinstance(option, str | int | float | np.generic)
    return option if is_plain else getattr(option, "__qualname__", type(option).__qualname__)
