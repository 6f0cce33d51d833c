"""Quantization: chooses a draft's scales, and rounds its weights to whole numbers, called codes, within a size in bits.

For a given size, the loss rises least if one step of any weight raises it alike. So each signal is scaled to the same
spread, and a unit with more curvature gets finer steps. That leaves one number, the resolution, to set the size.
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
from metanet.training.flash.draft import Draft, spread_of
from metanet.training.rows import for_scaled_inputs

# While the resolution is being chosen, the squared rounding error, in steps, that is worth accepting to save a bit.
_BIT_PRICE = 0.1
# The highest resolution is that at which rounding every weight raises the loss by about this share.
_HARMLESS_RISE = 0.003
# The most that the sizes of a unit's codes are planned to add up to. Twice this still cannot overflow its sum.
_PLANNED_TOTAL = 30_000
_BISECTIONS = 14


@dataclass(frozen=True, eq=False)
class Scales:
    """A weight on centred inputs is its code times its entry in `steps`. The rest is as in `IntegerNetwork`."""

    steps: Array
    gains: Array
    shifts: tuple[int, ...]
    step: float


class Quantizer:
    """Rounds the weights of one draft to codes that take `total_bits` in all, and at most `bits` each."""

    def __init__(self, draft: Draft, total_bits: int, bits: int | None) -> None:
        self.draft, self.architecture = draft, draft.network.architecture
        self.total_bits, self.bits = total_bits, bits
        self.centre, _ = draft.input_scaling
        #: The draft's weights, for centred inputs.
        self.weights = for_scaled_inputs(
            self.architecture, draft.network.weights, self.centre, np.ones_like(self.centre)
        )
        self._signals = [draft.signals[0] - self.centre, *draft.signals[1:-1]]
        self._spreads = [spread_of(signal, draft.row_shares(depth)) for depth, signal in enumerate(self._signals)]
        self._peaks = [signal.max(axis=0) + 1e-30 for signal in self._signals]
        self._curvatures = [each.sum(axis=0) for each in draft.curvatures]
        self.scales = self._finest_that_fit()

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and highest code of each weight. `bits` does not limit the biases."""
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

    def codes(self, weights: Array, frozen: Any = False) -> Array:
        """Rounds weights for centred inputs to their nearest codes.

        If those take too many bits, the weights that matter least get shorter codes, and the `frozen` ones last of all.
        """
        exact = np.clip(weights / self.scales.steps, *self.limits)
        importance = np.clip(self.curvature / np.median(self.curvature), 0.1, 10) * np.where(frozen, 1e3, 1)
        # No signal may overflow a sum, however far the weights have moved since the scales were set.
        for layer in self.architecture.layers(exact):
            totals = np.abs(layer).sum(axis=1, keepdims=True) + layer.shape[1]
            layer *= np.minimum(1, 2 * _PLANNED_TOTAL / totals)
        nearest = np.round(exact)
        if self._fits(nearest):
            return nearest
        # Bisect for the lowest price of a bit at which the codes fit.
        low, high = 1e-3, 1e13
        best = np.zeros(len(exact))
        for _ in range(_BISECTIONS):
            price = np.sqrt(low * high)
            codes = _rounded_at_price(exact, price / importance)
            if self._fits(codes):
                best, high = codes, price
            else:
                low = price
        return best

    def network(self, codes: Array, width: int) -> IntegerNetwork:
        """`width` is the number of encoded inputs, including those that the draft does not read."""
        inputs = IntegerInputs(width, self.draft.places, self.centre, self.scales.gains)
        return IntegerNetwork(self.architecture, codes, inputs, self.scales.shifts, self.scales.step)

    def _fits(self, codes: Array) -> bool:
        return code_lengths(codes).sum() <= self.total_bits

    def _finest_that_fit(self) -> Scales:
        """Bisects for the highest resolution at which the draft's codes fit."""
        high = np.sqrt(self.architecture.dim / (24 * _HARMLESS_RISE * self.draft.loss + 1e-9))
        low = high * 1e-5
        for _ in range(_BISECTIONS):
            resolution = np.sqrt(low * high)
            exact = self.weights / self._scales(resolution).steps
            if self._fits(_rounded_at_price(exact, _BIT_PRICE)):
                low = resolution
            else:
                high = resolution
        return self._scales(low)

    def _scales(self, resolution: float) -> Scales:
        """Works forward through the layers.

        A signal's gain is its integer value over its float value, and a unit's scale is the same for its sum.
        """
        steps, shifts = np.empty(self.architecture.dim), []
        gains = input_gains = BIAS_INPUT / self._spreads[0]
        layers = Network(self.architecture, self.weights).layers
        for depth, (layer, layer_steps) in enumerate(zip(layers, self.architecture.layers(steps), strict=True)):
            incoming = np.append(gains, BIAS_INPUT)
            wanted = BIAS_INPUT * resolution * np.sqrt(self._curvatures[depth])
            allowed = self._largest_scales(np.abs(layer) / incoming + 1e-30)
            if depth == len(layers) - 1:  # Outputs are compared with each other, so they share a scale.
                scale = np.full(len(layer), min(np.sqrt(np.mean(wanted**2)), allowed.min()))
            else:
                scale, shift = self._hidden_scales(depth, wanted, allowed)
                gains = scale / 2**shift
                shifts.append(shift)
            layer_steps[:] = incoming / scale[:, None]
        return Scales(steps, input_gains, tuple(shifts), float(1 / scale[0]))

    def _hidden_scales(self, depth: int, wanted: Array, allowed: Array) -> tuple[Array, int]:
        """The scale of each unit of a hidden layer, and the layer's shift.

        A unit's scale sets the steps of both its incoming and its outgoing weights. It is the geometric mean of what
        each side wants, weighted by their numbers of weights.
        """
        wanted = np.minimum(wanted, allowed)
        wanted_gains = BIAS_INPUT / self._spreads[depth + 1]
        shift = int(np.clip(np.round(np.median(np.log2(wanted / wanted_gains))), 0, LARGEST_SHIFT))
        incoming, outgoing = self.architecture.sizes[depth] + 1, self.architecture.sizes[depth + 2]
        share = incoming / (incoming + outgoing)
        scale = wanted**share * (wanted_gains * 2**shift) ** (1 - share)
        within_int16 = HIGHEST * 2**shift / self._peaks[depth + 1]
        return np.minimum(scale, np.minimum(allowed, within_int16)), shift

    def _largest_scales(self, sizes: Array) -> Array:
        """The largest scale for each unit that keeps its codes within limits. `sizes` are the codes at a scale of 1."""
        finest = np.minimum(_PLANNED_TOTAL / sizes.sum(axis=1), LARGEST_WEIGHT / 2 / sizes.max(axis=1))
        if self.bits is None:
            return finest
        # With very few bits, it pays to clip the largest weights.
        return np.minimum(finest, 2 ** (self.bits - 1) / sizes[:, :-1].max(axis=1))


def _rounded_at_price(exact: Array, price: Array | float) -> Array:
    """Rounds to the nearest code, the next shorter one, or 0: whichever minimizes squared error + `price` × bits."""
    nearest = np.round(exact)
    power_of_two_below = np.ldexp(1.0, np.frexp(nearest)[1] - 1)
    shorter = np.sign(nearest) * np.floor(power_of_two_below - 0.5)
    options = np.array([nearest, shorter, np.zeros(len(exact))])
    totals = (options - exact) ** 2 + price * code_lengths(options)
    return np.choose(totals.argmin(axis=0), options)
