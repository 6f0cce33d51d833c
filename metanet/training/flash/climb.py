"""Hill climbing on an integer network, in its own arithmetic. One code moves by 1 at a time, within the size limit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from metanet.network.architecture import OUTPUTS, Array
from metanet.network.integer import BIAS_INPUT, IntegerNetwork, activations, is_safe, weighted_sums
from metanet.network.packing import code_lengths
from metanet.training.flash.quantizer import Quantizer

# A move is tried if a quadratic model of the loss predicts a gain. The model has this share of the curvature.
_CURVATURE_SHARE = 0.5
# The first price of a bit, as a share of the median curvature.
_FIRST_PRICE = 0.03
_SWEEPS_PER_PRICE = 3


class Climb:
    """Lowers the summed cross-entropy or squared error on the draft's rows, plus the `penalty` of each code.

    It caches each layer's inputs (`signals`) and `sums`, and each row's loss, so a move computes only what it changes.
    """

    def __init__(self, start: IntegerNetwork, quantizer: Quantizer, penalty: Callable[[Array], Array]) -> None:
        self.start, self.quantizer, self.penalty = start, quantizer, penalty
        self.rows = quantizer.draft.rows
        self.codes = start.weights.copy()
        self.layers = start.architecture.layers(self.codes)
        self.trials = 0
        self.row_weights = np.ones(len(self.rows)) if self.rows.weight is None else self.rows.weight.astype(np.float64)
        self.signals = [np.asfortranarray(start.inputs.of_read(self.rows.x))]
        self.sums: list[Array] = []
        for depth, layer in enumerate(self.layers):
            self.sums.append(weighted_sums(layer, self.signals[depth]))
            if depth < len(start.shifts):
                self.signals.append(activations(self.sums[depth], start.shifts[depth]))
        self.losses = self._losses(self.sums[-1], slice(None))

    @property
    def network(self) -> IntegerNetwork:
        return replace(self.start, weights=self.codes.copy())

    @property
    def outputs(self) -> Array:
        """Each row's logits, or standardised outputs."""
        return self.sums[-1] * self.start.step

    @property
    def value(self) -> float:
        return float(self.losses.sum() + self.penalty(self.codes).sum())

    def moves(self) -> Iterator[None]:
        """Runs the climb, and yields before each trial so that the caller can stop it. Ends when no move helps.

        If the codes nearly fill the flash, each bit is given a price, so that weights of little use free theirs.
        The price then falls to 0, and the weights that gain most take those bits.
        """
        for price in self._first_price() * np.array([1, 0.5, 0.25, 0]):
            for _ in range(_SWEEPS_PER_PRICE):
                improved = False
                for index, change, charge in self._promising_moves(price):
                    yield
                    improved |= self._try_move(index, change, charge)
                if not improved:
                    break

    def tune_biases(self, loss: Callable[[Array], float], trials: int) -> None:
        """A compass search on the output biases, of at most `trials` steps. `loss` takes an offset for each output."""
        depth = len(self.layers) - 1
        biases, bias_column = self.layers[depth][:, -1], self.layers[depth].shape[1] - 1
        original, last_trial = biases.copy(), self.trials + trials
        offset_per_code = self.start.step * BIAS_INPUT
        lowest = loss(0 * original)
        step = max(1, round(1 / offset_per_code))
        while step and self.trials < last_trial:
            before = lowest
            for unit, change in product(range(len(biases)), (step, -step)):
                if self.trials < last_trial and self._is_allowed(depth, unit, bias_column, change):
                    self.trials += 1
                    changes = biases - original
                    changes[unit] += change
                    value = loss(changes * offset_per_code)
                    if value < lowest:
                        lowest = value
                        biases[unit] += change
            if not lowest < before:
                step //= 2
        self.sums[-1] += (biases - original) * BIAS_INPUT
        self.losses = self._losses(self.sums[-1], slice(None))

    def _first_price(self) -> float:
        is_nearly_full = code_lengths(self.codes).sum() > 0.98 * self.quantizer.total_bits
        return _FIRST_PRICE * float(np.median(self.quantizer.curvature)) if is_nearly_full else 0.0

    def _promising_moves(self, price: float) -> list[tuple[int, int, float]]:
        """The moves that are predicted to help, best first, as (index of the code, change, charge).

        The charge is what a move adds to the penalty and to the price of the bits.
        """
        changes = np.array([[1], [-1]])
        moved = self.codes + changes
        extra_bits = code_lengths(moved) - code_lengths(self.codes)
        charges = self.penalty(moved) - self.penalty(self.codes) + price * extra_bits
        predicted = charges + changes * self._gradient() + _CURVATURE_SHARE * self.quantizer.curvature / 2
        sides, best = predicted.argmin(axis=0), predicted.min(axis=0)
        order = np.argsort(best, kind="stable")[: np.count_nonzero(best < 0)]
        return [(index, changes[sides[index], 0], charges[sides[index], index]) for index in order]

    def _gradient(self) -> Array:
        """The loss's gradient in the codes, as if nothing were rounded."""
        outputs, y = self.outputs, self.rows.y
        if y.ndim == 1:
            errors = OUTPUTS["softmax"](outputs)
            errors[np.arange(len(y)), y] -= 1
        else:
            errors = 2 * (outputs - y)
        errors = errors * self.row_weights[:, None] * self.start.step
        by_layer = []
        for depth in reversed(range(len(self.layers))):
            by_layer.append(np.column_stack([errors.T @ self.signals[depth], BIAS_INPUT * errors.sum(axis=0)]))
            if depth:
                is_active = self.signals[depth] > 0
                errors = errors @ self.layers[depth][:, :-1] * is_active / 2 ** self.start.shifts[depth - 1]
        return np.concatenate(by_layer[::-1], axis=None)

    def _try_move(self, index: int, change: int, charge: float) -> bool:
        """Keeps the move if the loss falls by more than `charge`."""
        self.trials += 1
        spans = self.start.architecture.layer_slices
        depth = next(depth for depth, span in enumerate(spans) if index < span.stop)
        unit, source = divmod(index - spans[depth].start, self.layers[depth].shape[1])
        if not self._is_allowed(depth, unit, source, change):
            return False

        # `new_sums` holds the sums of each later layer, or of the output layer itself, for the `rows` that change.
        signal, is_output = self.signals[depth], depth == len(self.layers) - 1
        source_values = signal[:, source] if source < signal.shape[1] else BIAS_INPUT
        unit_sums = self.sums[depth][:, unit] + change * source_values
        if is_output:
            rows = np.flatnonzero(unit_sums != self.sums[depth][:, unit])
            new_sums = [self.sums[depth][rows]]
            new_sums[0][:, unit] = unit_sums[rows]
        else:
            unit_signal = activations(unit_sums, self.start.shifts[depth])
            difference = unit_signal - self.signals[depth + 1][:, unit]
            rows = np.flatnonzero(difference)
            new_sums = [self.sums[depth + 1][rows] + np.outer(difference[rows], self.layers[depth + 1][:, unit])]
            for layer, shift in zip(self.layers[depth + 2 :], self.start.shifts[depth + 1 :], strict=True):
                new_sums.append(weighted_sums(layer, activations(new_sums[-1], shift)))
        losses = self._losses(new_sums[-1], rows)
        if (losses - self.losses[rows]).sum() + charge > -1e-9:
            return False

        self.codes[index] += change
        self.losses[rows] = losses
        self.sums[depth][:, unit] = unit_sums
        if not is_output:
            self.signals[depth + 1][:, unit] = unit_signal
        for later, sums in enumerate(new_sums, start=len(self.layers) - len(new_sums)):
            self.sums[later][rows] = sums
            if later < len(self.start.shifts):
                self.signals[later + 1][rows] = activations(sums, self.start.shifts[later])
        return True

    def _is_allowed(self, depth: int, unit: int, source: int, change: int) -> bool:
        """Whether the changed code would fit in the flash, stay within its limits, and overflow no sum."""
        unit_codes = self.layers[depth][unit].copy()
        index = self.start.architecture.layer_slices[depth].start + unit * len(unit_codes) + source
        unit_codes[source] += change
        low, high = self.quantizer.limits
        extra_bits = code_lengths(unit_codes[source]) - code_lengths(self.codes[index])
        fits = extra_bits <= 0 or code_lengths(self.codes).sum() + extra_bits <= self.quantizer.total_bits
        return bool(fits and low[index] <= unit_codes[source] <= high[index] and is_safe(unit_codes))

    def _losses(self, sums: Array, rows: np.ndarray | slice) -> Array:
        # Output by output, not row by row: NumPy is slow along a short last axis.
        outputs, y = np.multiply(sums.T, self.start.step, order="C"), self.rows.y[rows]
        if y.ndim > 1:
            return ((outputs - y.T) ** 2).sum(axis=0) * self.row_weights[rows]
        outputs -= outputs.max(axis=0)
        return (np.log(np.exp(outputs).sum(axis=0)) - outputs[y, np.arange(len(y))]) * self.row_weights[rows]
