"""A network in which inputs, weights, sums and activations are all whole numbers, as a microcontroller runs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Array, Network

#: A bias is a weight on an input that is always this.
BIAS_INPUT = 128
LOWEST, HIGHEST = -(2**15), 2**15 - 1
#: A weight's code then fits the 16-bit `int` of an AVR.
LARGEST_WEIGHT = 2**14 - 1
LARGEST_SHIFT = 15
_LARGEST_SUM = 2**31 - 1


@dataclass(frozen=True, eq=False)
class IntegerInputs:
    """Of `width` encoded inputs, those at `places` are read: as (x − centre) · gain, rounded and kept within int16."""

    width: int
    places: NDArray[np.intp]
    centres: Array
    gains: Array

    def __post_init__(self) -> None:
        fit = self.places.ndim == 1 and self.places.shape == self.centres.shape == self.gains.shape
        if not (fit and self.places.dtype.kind == "i" and ((self.places >= 0) & (self.places < self.width)).all()):
            raise MetanetError("The inputs that are read must be among those that are encoded.")
        if not np.isfinite([self.centres, self.gains]).all():
            raise MetanetError("The inputs' scaling must be finite.")

    def __call__(self, x: ArrayLike) -> Array:
        return self.of_read(np.asarray(x)[..., self.places])

    def of_read(self, x: NDArray[Any]) -> Array:
        """For rows that hold only the inputs that are read. Halves round away from zero."""
        scaled = np.clip((x - self.centres) * self.gains, LOWEST, HIGHEST)
        return np.trunc(scaled + np.copysign(0.5, scaled))


@dataclass(frozen=True, eq=False)
class IntegerNetwork(Network):
    """`weights` are whole numbers, and no int16 inputs can take a sum out of int32.

    The arithmetic is done in float64, which is exact for whole numbers of that size in any order.

    Attributes:
        inputs: How encoded inputs become the `architecture`'s.
        shifts: A hidden unit gives its sum, or 0 if that is negative, shifted right by its layer's entry and held
            within int16.
        step: What 1 in an output's sum stands for: a logit, or a standardised target.
    """

    inputs: IntegerInputs
    shifts: tuple[int, ...]
    step: float

    def __post_init__(self) -> None:
        inputs, *hidden, _ = self.architecture.sizes
        if self.architecture.activation != "relu" or self.architecture.output not in ("softmax", "linear"):
            raise MetanetError("An integer network has relu units, and softmax or linear outputs.")
        if len(self.inputs.places) != inputs or len(self.shifts) != len(hidden):
            raise MetanetError("An integer network needs a scaling for each input and a shift for each hidden layer.")
        if not (all(0 <= shift <= LARGEST_SHIFT for shift in self.shifts) and 0 < self.step < np.inf):
            raise MetanetError("An integer network's shifts or step are out of range.")
        if (self.weights != np.round(self.weights)).any() or not all(is_safe(layer).all() for layer in self.layers):
            raise MetanetError("An integer network's weights must be whole numbers that cannot overflow a sum.")

    def integer_sums(self, inputs: ArrayLike) -> Array:
        """The output units' sums for int16 inputs, one row or many."""
        signal = np.asarray(inputs, dtype=np.float64)
        for depth, layer in enumerate(self.layers):
            signal = weighted_sums(layer, activations(signal, self.shifts[depth - 1]) if depth else signal)
        return signal

    def sums(self, inputs: ArrayLike) -> Array:
        return self.integer_sums(self.inputs(inputs)) * self.step


def weighted_sums(layer: Array, signal: Array) -> Array:
    return signal @ layer[:, :-1].T + BIAS_INPUT * layer[:, -1]


def activations(sums: Array, shift: int) -> Array:
    return np.clip(np.floor(sums * 2.0**-shift), 0, HIGHEST)


def is_safe(units: Array) -> Any:
    """For each unit's weights and bias, whether every partial sum fits int32, whatever int16 signals come in."""
    sizes = np.abs(units)
    reach = -LOWEST * sizes[..., :-1].sum(axis=-1) + BIAS_INPUT * sizes[..., -1]
    return (reach <= _LARGEST_SUM) & (sizes.max(axis=-1) <= LARGEST_WEIGHT)
