"""What a policy sees and does."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from metanet.control.simulator import numbers_in
from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Array


@dataclass(frozen=True)
class Interface:
    """How observations become a network's inputs, and its outputs an action.

    Attributes:
        observations: How many numbers the network is given.
        first_state: If not None, an observation is one whole number from this on, and sets one of those inputs to 1.
        choices: If not 0, an action is one whole number from `first_choice` on.
        low: Otherwise it is an array of this `shape`, between `low` and `high`, which are flat.
        names: Where an observation is a dict, its keys, in the order in which the network is given them.
    """

    observations: int
    first_state: int | None = None
    choices: int = 0
    first_choice: int = 0
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    shape: tuple[int, ...] = ()
    action_type: Literal["float16", "float32", "float64"] = "float32"
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        ranges = len(self.low) == len(self.high) == math.prod(self.shape) > 0
        if not (self.choices > 0 or (ranges and all(map(_is_range, self.low, self.high)))):
            raise MetanetError(f"Each action needs a finite range, low to high; got {self.low} to {self.high}.")

    @property
    def outputs(self) -> int:
        return self.choices or len(self.low)

    @cached_property
    def middle_and_reach(self) -> tuple[Array, Array]:
        return np.add(self.high, self.low) / 2, np.subtract(self.high, self.low) / 2

    def flat(self, observation: Any) -> list[Any]:
        """An observation's numbers, in the network's order."""
        if self.names and isinstance(observation, dict):
            by_name = {str(name): value for name, value in observation.items()}
            if by_name.keys() != set(self.names):
                raise MetanetError(f"An observation has the keys {list(self.names)} here; got {list(by_name)}.")
            observation = [by_name[name] for name in self.names]
        return numbers_in(observation)

    def inputs(self, observation: Any) -> Array:
        given = observation if isinstance(observation, np.ndarray) else self.flat(observation)
        numbers = np.array(given, dtype=np.float64).reshape(-1)
        if self.first_state is not None:
            states = range(self.first_state, self.first_state + self.observations)
            if len(numbers) != 1 or not numbers[0].is_integer() or int(numbers[0]) not in states:
                raise MetanetError(f"An observation is a whole number from {states[0]} to {states[-1]} here.")
            return 1.0 * (np.arange(self.observations) == numbers - self.first_state)
        if len(numbers) != self.observations:
            raise MetanetError(f"An observation has {self.observations} numbers here; this one has {len(numbers)}.")
        return numbers

    def action(self, sums: Array) -> Any:
        """The choice with the largest sum, or each sum's tanh stretched over its range, flat and in float64."""
        if self.choices:
            return self.first_choice + int(sums.argmax())
        middle, reach = self.middle_and_reach
        return middle + reach * np.tanh(sums)


def _is_range(low: float, high: float) -> bool:
    return -math.inf < low <= high < math.inf
