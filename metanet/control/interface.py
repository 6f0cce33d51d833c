"""A task's observation and action spaces, and how they map to a network's inputs and outputs."""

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

    The names of the fields are written into policy files and fingerprints.

    Attributes:
        observations: The number of inputs that an observation becomes.
        first_state: For a discrete observation, its lowest value; the inputs are then one-hot. Otherwise None.
        choices: For a discrete action, how many values it has. Otherwise 0.
        first_choice: A discrete action's lowest value.
        low: A continuous action's lower bounds, flattened.
        high: Its upper bounds.
        shape: Its shape as an array.
        action_type: The dtype of that array.
        names: For an observation that is a dict, its keys in the order of the inputs.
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
        if self.choices > 0:
            return
        has_every_bound = len(self.low) == len(self.high) == math.prod(self.shape) > 0
        if not has_every_bound or not all(map(_is_range, self.low, self.high)):
            raise MetanetError(f"Each action needs a finite range, low to high; got {self.low} to {self.high}.")

    @property
    def outputs(self) -> int:
        return self.choices or len(self.low)

    @cached_property
    def middle_and_reach(self) -> tuple[Array, Array]:
        """The midpoint and the half-width of each action's range."""
        return np.add(self.high, self.low) / 2, np.subtract(self.high, self.low) / 2

    def flat(self, observation: Any) -> list[Any]:
        """An observation's numbers, in the order of the network's inputs."""
        if self.names and isinstance(observation, dict):
            by_name = {str(name): value for name, value in observation.items()}
            if by_name.keys() != set(self.names):
                raise MetanetError(f"An observation has the keys {list(self.names)} here; got {list(by_name)}.")
            observation = [by_name[name] for name in self.names]
        return numbers_in(observation)

    def inputs(self, observation: Any) -> Array:
        """An observation as the network's inputs, before any scaling."""
        given = observation if isinstance(observation, np.ndarray) else self.flat(observation)
        numbers = np.array(given, dtype=np.float64).reshape(-1)
        if self.first_state is not None:
            return self._one_hot(numbers, self.first_state)
        if len(numbers) != self.observations:
            raise MetanetError(f"An observation has {self.observations} numbers here; this one has {len(numbers)}.")
        return numbers

    def action(self, sums: Array) -> Any:
        """The action for the output units' weighted sums.

        A discrete one is the choice with the largest sum. A continuous one is each sum's tanh stretched over its
        range, as a flat float64 array.
        """
        if self.choices:
            return self.first_choice + int(sums.argmax())
        middle, reach = self.middle_and_reach
        return middle + reach * np.tanh(sums)

    def _one_hot(self, numbers: Array, first_state: int) -> Array:
        states = range(first_state, first_state + self.observations)
        if len(numbers) != 1 or not numbers[0].is_integer() or int(numbers[0]) not in states:
            raise MetanetError(f"An observation is a whole number from {states[0]} to {states[-1]} here.")
        inputs = np.zeros(self.observations)
        inputs[int(numbers[0]) - first_state] = 1.0
        return inputs


def _is_range(low: float, high: float) -> bool:
    return -math.inf < low <= high < math.inf
