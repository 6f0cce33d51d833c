"""Hill climbing on an integer network, in its own arithmetic: one weight moves at a time, and the size is a wall."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from metanet.network.architecture import OUTPUTS, Array
from metanet.network.integer import BIAS_INPUT, IntegerNetwork, activations, is_safe, weighted_sums
from metanet.network.packing import code_lengths
from metanet.training.flash.scales import Rounding

# A move is tried if a parabola through the loss promises a gain with this share of its curvature.
_HOPE = 0.5
# What a bit is worth at first, as a share of the usual curvature, and the most passes at each price.
_FIRST_PRICE, _SWEEPS = 0.03, 3


class Climb:
    """Lowers the summed cross-entropy or squared error, plus the `penalty` of each code."""

    def __init__(self, start: IntegerNetwork, rounding: Rounding, penalty: Callable[[Array], Array]) -> None:
        self.start, self.rounding, self.penalty, self.rows = start, rounding, penalty, rounding.draft.rows
        self.codes = start.weights.copy()
        self.layers = start.architecture.layers(self.codes)
        self.trials = 0
        self.row_weights = np.ones(len(self.rows)) if self.rows.weight is None else self.rows.weight.astype(np.float64)
        self.signals, self.sums = [np.asfortranarray(start.inputs.of_read(self.rows.x))], []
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
        """Yields before each trial. It ends when no promising move helps.

        While the size is at its limit, a bit has a price: weights that earn less give theirs up, and then as the price
        falls to nothing, those that gain most take them.
        """
        for price in self._first_price() * np.array([1, 0.5, 0.25, 0]):
            for _ in range(_SWEEPS):
                gained = False
                for index, change, rise in self._promising(price):
                    yield
                    gained |= self._try(index, change, rise)
                if not gained:
                    break

    def tune_biases(self, loss: Callable[[Array], float], trials: int) -> None:
        """Moves the outputs' biases, in at most so many `trials`, to lower any `loss` of what is added to `outputs`."""
        output, biases, unit_step = len(self.layers) - 1, self.layers[-1][:, -1], self.start.step * BIAS_INPUT
        first, last = biases.copy(), self.trials + trials
        lowest, reach = loss(0 * first), max(1, round(1 / unit_step))
        while reach and self.trials < last:
            before = lowest
            for unit, change in product(range(len(biases)), (reach, -reach)):
                if self.trials < last and self._is_allowed(output, unit, self.layers[-1].shape[1] - 1, change):
                    self.trials += 1
                    added = biases - first
                    added[unit] += change
                    if (value := loss(added * unit_step)) < lowest:
                        lowest = value
                        biases[unit] += change
            reach = reach if lowest < before else reach // 2
        self.sums[-1] += (biases - first) * BIAS_INPUT
        self.losses = self._losses(self.sums[-1], slice(None))

    def _first_price(self) -> float:
        is_tight = code_lengths(self.codes).sum() > 0.98 * self.rounding.room
        return is_tight * _FIRST_PRICE * float(np.median(self.rounding.curvature))

    def _promising(self, price: float) -> list[tuple[int, int, float]]:
        """Each weight's better move, best first, with what it adds to the penalty and the price of the bits."""
        slopes, changes = self._slopes(), np.array([[1], [-1]])
        moved = self.codes + changes
        rises = (
            self.penalty(moved) - self.penalty(self.codes) + price * (code_lengths(moved) - code_lengths(self.codes))
        )
        promised = rises + changes * slopes + _HOPE * self.rounding.curvature / 2
        sides, best = promised.argmin(axis=0), promised.min(axis=0)
        order = np.argsort(best, kind="stable")[: np.count_nonzero(best < 0)]
        return [(index, changes[sides[index], 0], rises[sides[index], index]) for index in order]

    def _slopes(self) -> Array:
        """The loss's gradient in the codes, as if nothing were rounded."""
        outputs, y = self.outputs, self.rows.y
        if y.ndim == 1:
            errors = OUTPUTS["softmax"](outputs)
            errors[np.arange(len(y)), y] -= 1
        else:
            errors = 2 * (outputs - y)
        errors, slopes = errors * self.row_weights[:, None] * self.start.step, []
        for depth in reversed(range(len(self.layers))):
            slopes.append(np.column_stack([errors.T @ self.signals[depth], BIAS_INPUT * errors.sum(axis=0)]))
            if depth:
                errors = (
                    errors @ self.layers[depth][:, :-1] * (self.signals[depth] > 0) / 2 ** self.start.shifts[depth - 1]
                )
        return np.concatenate(slopes[::-1], axis=None)

    def _try(self, index: int, change: int, rise: float) -> bool:
        """Keeps the move if the loss falls by more than `rise`."""
        self.trials += 1
        spans = self.start.architecture.layer_slices
        depth = next(depth for depth, span in enumerate(spans) if index < span.stop)
        unit, source = divmod(index - spans[depth].start, self.layers[depth].shape[1])
        if not self._is_allowed(depth, unit, source, change):
            return False
        signal = self.signals[depth]
        own = self.sums[depth][:, unit] + change * (signal[:, source] if source < signal.shape[1] else BIAS_INPUT)
        if depth == len(self.layers) - 1:
            rows = np.flatnonzero(own != self.sums[depth][:, unit])
            later = [self.sums[depth][rows]]
            later[0][:, unit] = own[rows]
        else:
            active = activations(own, self.start.shifts[depth])
            rows = np.flatnonzero(difference := active - self.signals[depth + 1][:, unit])
            later = [self.sums[depth + 1][rows] + np.outer(difference[rows], self.layers[depth + 1][:, unit])]
            for layer, shift in zip(self.layers[depth + 2 :], self.start.shifts[depth + 1 :], strict=True):
                later.append(weighted_sums(layer, activations(later[-1], shift)))
        losses = self._losses(later[-1], rows)
        if (losses - self.losses[rows]).sum() + rise > -1e-9:
            return False
        self.codes[index] += change
        self.losses[rows], self.sums[depth][:, unit] = losses, own
        if depth < len(self.layers) - 1:
            self.signals[depth + 1][:, unit] = active
        for place, sums in enumerate(later, len(self.layers) - len(later)):
            self.sums[place][rows] = sums
            if place < len(self.start.shifts):
                self.signals[place + 1][rows] = activations(sums, self.start.shifts[place])
        return True

    def _is_allowed(self, depth: int, unit: int, source: int, change: int) -> bool:
        weights = self.layers[depth][unit].copy()
        index = self.start.architecture.layer_slices[depth].start + unit * len(weights) + source
        weights[source] += change
        low, high = self.rounding.limits
        longer = code_lengths(weights[source]) - code_lengths(self.codes[index])
        fits = longer <= 0 or code_lengths(self.codes).sum() + longer <= self.rounding.room
        return bool(fits and low[index] <= weights[source] <= high[index] and is_safe(weights))

    def _losses(self, sums: Array, rows: np.ndarray | slice) -> Array:
        # Output by output, not row by row: NumPy is slow along a short last axis.
        outputs, y = np.multiply(sums.T, self.start.step, order="C"), self.rows.y[rows]
        if y.ndim > 1:
            return ((outputs - y.T) ** 2).sum(axis=0) * self.row_weights[rows]
        outputs -= outputs.max(axis=0)
        return (np.log(np.exp(outputs).sum(axis=0)) - outputs[y, np.arange(len(y))]) * self.row_weights[rows]
