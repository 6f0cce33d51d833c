"""Choosing the scales that turn a draft into whole numbers, and rounding it within a number of bits.

For a given size, the loss rises least if one step of any weight raises it alike. So each signal is scaled to the same
spread, each unit's sum is as fine as its curvature asks, and one number, the fineness, is left to set the size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metanet.network.architecture import Array, Network
from metanet.network.integer import (
    BIAS_INPUT,
    HIGHEST,
    LARGEST_SHIFT,
    LARGEST_WEIGHT,
    IntegerInputs,
    IntegerNetwork,
)
from metanet.network.packing import code_lengths
from metanet.training.fitting import rescaled
from metanet.training.flash.draft import Draft, spread_of

# What a bit is worth, in squared steps, when rounding sets the fineness.
_PRICE = 0.1
# No finer than this: rounding every weight then raises the loss by about this share.
_HARMLESS = 0.003
# The most that a unit's weights are planned to add up to. Twice this cannot overflow a sum.
_REACH = 30_000
_HALVINGS = 14


@dataclass(frozen=True, eq=False)
class Scales:
    """A weight on centred inputs is its code times its entry in `steps`. The rest is as in `IntegerNetwork`."""

    steps: Array
    gains: Array
    shifts: tuple[int, ...]
    step: float


class Rounding:
    """Rounds the weights of one draft, on centred inputs, to codes of `room` bits in all and at most `bits` each."""

    def __init__(self, draft: Draft, room: int, bits: int | None) -> None:
        self.draft, self.room, self.bits, self.architecture = draft, room, bits, draft.network.architecture
        self.centre, spread = draft.input_scaling
        self.weights = rescaled(self.architecture, draft.network.weights, -self.centre, np.ones(len(spread)))
        self._signals = [draft.signals[0] - self.centre, *draft.signals[1:-1]]
        self._spreads = [spread_of(signal, draft.row_shares(depth)) for depth, signal in enumerate(self._signals)]
        self._peaks = [signal.max(axis=0) + 1e-30 for signal in self._signals]
        self._curvatures = [each.sum(axis=0) for each in draft.curvatures]
        self.scales = self._finest_that_fit()

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and highest code of each weight. `bits` does not hold for biases."""
        high = np.full(self.architecture.dim, float(LARGEST_WEIGHT))
        if self.bits is None:
            return -high, high
        is_weight, half = self.architecture.connections > 0, 2 ** (self.bits - 1)
        return np.where(is_weight, -half, -high), np.where(is_weight, half - 1, high)

    @cached_property
    def curvature(self) -> Array:
        """The loss's second derivative in each code."""
        pairs = zip(self.draft.curvatures, self._signals, strict=True)
        layers = [np.column_stack([units.T @ signal**2, units.sum(axis=0)]) for units, signal in pairs]
        return np.concatenate(layers, axis=None) * self.scales.steps**2

    def codes(self, weights: Array, fixed: Any = False) -> Array:
        """The nearest codes that fit: as needed, those that matter least take a shorter one, the `fixed` last."""
        exact = np.clip(weights / self.scales.steps, *self.limits)
        stiffness = np.clip(self.curvature / np.median(self.curvature), 0.1, 10) * np.where(fixed, 1e3, 1)
        # No signal may overflow a sum, however far the weights have moved since the scales were set.
        for layer in self.architecture.layers(exact):
            layer *= np.minimum(1, 2 * _REACH / (np.abs(layer).sum(axis=1, keepdims=True) + layer.shape[1]))
        found = np.round(exact)
        if code_lengths(found).sum() <= self.room:
            return found
        low, high, found = 1e-3, 1e13, np.zeros(len(exact))
        for _ in range(_HALVINGS):
            price = np.sqrt(low * high)
            if code_lengths(trial := _priced(exact, price / stiffness)).sum() <= self.room:
                found, high = trial, price
            else:
                low = price
        return found

    def network(self, codes: Array, width: int) -> IntegerNetwork:
        """`width` counts the encoded inputs."""
        inputs = IntegerInputs(width, self.draft.places, self.centre, self.scales.gains)
        return IntegerNetwork(self.architecture, codes, inputs, self.scales.shifts, self.scales.step)

    def _finest_that_fit(self) -> Scales:
        high = np.sqrt(self.architecture.dim / (24 * _HARMLESS * self.draft.loss + 1e-9))
        low = high * 1e-5
        for _ in range(_HALVINGS):
            fineness = np.sqrt(low * high)
            fits = code_lengths(_priced(self.weights / self._scales(fineness).steps, _PRICE)).sum() <= self.room
            low, high = (fineness, high) if fits else (low, fineness)
        return self._scales(low)

    def _scales(self, fineness: float) -> Scales:
        steps, shifts = np.empty(self.architecture.dim), []
        gains = BIAS_INPUT / self._spreads[0]
        layers = Network(self.architecture, self.weights).layers
        for depth, (layer, layer_steps) in enumerate(zip(layers, self.architecture.layers(steps), strict=True)):
            incoming = np.append(gains, BIAS_INPUT)
            wanted = BIAS_INPUT * fineness * np.sqrt(self._curvatures[depth])
            allowed = self._finest_allowed(np.abs(layer) / incoming + 1e-30)
            if depth == len(layers) - 1:  # Outputs are compared with each other, so they share a scale.
                scale = np.full(len(layer), min(np.sqrt(np.mean(wanted**2)), allowed.min()))
            else:
                # A unit's scale sets the steps of its outgoing weights too, so it is a compromise between the two.
                wanted, onward = np.minimum(wanted, allowed), BIAS_INPUT / self._spreads[depth + 1]
                shift = int(np.clip(np.round(np.median(np.log2(wanted / onward))), 0, LARGEST_SHIFT))
                say = layer.shape[1] / (layer.shape[1] + len(layers[depth + 1]))
                scale = wanted**say * (onward * 2**shift) ** (1 - say)
                scale = np.minimum(scale, np.minimum(allowed, HIGHEST * 2**shift / self._peaks[depth + 1]))
                gains = scale / 2**shift
                shifts.append(shift)
            layer_steps[:] = incoming / scale[:, None]
        return Scales(steps, BIAS_INPUT / self._spreads[0], tuple(shifts), float(1 / scale[0]))

    def _finest_allowed(self, sizes: Array) -> Array:
        """The largest scale for each unit, whose codes are its `sizes` times that."""
        finest = np.minimum(_REACH / sizes.sum(axis=1), LARGEST_WEIGHT / 2 / sizes.max(axis=1))
        if self.bits is None:
            return finest
        # With very few bits, it pays to clip the largest weights.
        return np.minimum(finest, 2 ** (self.bits - 1) / sizes[:, :-1].max(axis=1))


def _priced(exact: Array, price: Array | float) -> Array:
    """The nearest code, the next shorter one, or 0: whichever has the least squared error plus `price` a bit."""
    nearest = np.round(exact)
    shorter = np.sign(nearest) * np.floor(np.ldexp(1.0, np.frexp(nearest)[1] - 1) - 0.5)
    options = np.array([nearest, shorter, np.zeros(len(exact))])
    return np.choose(((options - exact) ** 2 + price * code_lengths(options)).argmin(axis=0), options)
