"""A search space of named variables, each of which a search sees as one coordinate.

Every kind of variable has `encode`, from a value to its coordinate; `decode`, from a coordinate to the nearest valid
value; and `ends`, the coordinate's bounds.
"""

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
    """A number from `low` to `high`. With `log`, it is searched on a logarithmic scale."""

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
        value = 10**coordinate if self.log else coordinate
        return float(min(max(value, self.low), self.high))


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
        # Identity first: options such as 1 and True are equal, and arrays cannot be compared with ==.
        for index, option in enumerate(self.options):
            if option is value:
                return index
        if value not in self.options:
            raise MetanetError(f"{value!r:.80} is not among its options.")
        return self.options.index(value)

    def decode(self, coordinate: float) -> Any:
        index = min(max(round(coordinate), 0), len(self.options) - 1)
        return self.options[index]


Variable = Real | Integer | Choice


def _check_range(variable: Real | Integer, kind: type) -> None:
    for end in ("low", "high"):
        settings.check(f"{type(variable).__name__}'s {end}", getattr(variable, end), kind)
    if variable.low > variable.high:
        raise MetanetError(f"{variable} must have low <= high.")


class Space:
    """Converts between points and dicts of values. Each variable has one coordinate, in the order given."""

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
        pairs = zip(self.variables.items(), x.tolist(), strict=True)
        return {name: variable.decode(coordinate) for (name, variable), coordinate in pairs}

    def columns(self, points: Points) -> dict[str, np.ndarray]:
        """Decodes many points, as an array of values for each name. A `Choice` gives an array of objects."""
        dtypes = {Real: np.float64, Integer: np.int64, Choice: object}
        return {
            name: np.fromiter(map(variable.decode, column), dtypes[type(variable)], len(column))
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
        """A description of the space that is the same in every process, for the problem's fingerprint."""
        facts: list[Any] = []
        for name, variable in self.variables.items():
            description = _stable_form(variable.options) if isinstance(variable, Choice) else variable
            facts.append((name, description))
        return facts


def _stable_form(option: Any) -> Any:
    """A plain value as it is, and any other object by its name or its class's, since its repr may hold an address."""
    if isinstance(option, list | tuple):
        return [_stable_form(item) for item in option]
    if option is None or isinstance(option, str | int | float | np.generic):
        return option
    return getattr(option, "__qualname__", type(option).__qualname__)
