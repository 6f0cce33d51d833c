"""Fits one integer network within a number of bytes. This is the step that `auto` repeats when it is given `flash`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.data.encoding import inputs
from metanet.data.encoding.split import Split
from metanet.network import costs
from metanet.network.architecture import Architecture, Array, Network
from metanet.network.model import Model
from metanet.network.packing import bits_within
from metanet.network.problem import GRADIENT_COST, NeuralNetProblem
from metanet.training.budget import Cost, TrainingBudget
from metanet.training.candidate import Candidate
from metanet.training.discrete import DiscreteFitter
from metanet.training.fitter import Fitter
from metanet.training.flash.climb import Climb
from metanet.training.flash.draft import Draft
from metanet.training.flash.quantizer import Quantizer
from metanet.training.flash.shrinking import shrunk
from metanet.training.losses import loss_of_sums, row_losses
from metanet.training.rows import Rows, for_raw_inputs, for_scaled_inputs

# A draft is retrained after each of these steps, and has its final size one step before the last.
_SHRINKING_STEPS = 5
# For each stage of gradual rounding, the share of the weights that are frozen at whole numbers.
_FROZEN_SHARES = (0.3, 0.55, 0.75, 0.9)
# For each output, the moves that `tune_biases` may try.
_BIAS_TRIALS = 30
# Shrinking takes time with the cube of the inputs, so the first draft keeps only this many.
_MOST_INPUTS = 512


@dataclass(frozen=True)
class FlashCandidate(Candidate):
    """`hidden` is the shape before shrinking, and `iterations` are those of each retraining.

    Attributes:
        focus: From 0 to 1, how much more the penalty weighs on inputs that are little used. It drives them out.
        bits_each: The bits that are planned for a weight, on average. With more, fewer weights fit.
    """

    activation: str = "relu"
    penalty: str = "l2"
    iterations: int = 60
    focus: float = 0.0
    bits_each: float = 2.5

    def __str__(self) -> str:
        return f"{super().__str__()}, focus {self.focus:g}, {self.bits_each:.2g} bits planned for a weight"


class FlashFitter(DiscreteFitter):
    """Fits `IntegerNetwork`s of at most `flash` bytes."""

    method = "The network was trained smooth, shrunk, rounded, then searched in its own integer arithmetic."

    def __init__(self, budget: TrainingBudget, requested: NeuralNetProblem, loss: Any) -> None:
        super().__init__(budget, requested, loss)
        assert budget.request.flash is not None
        self.flash, self.classifies = budget.request.flash, self.objective.classes > 0
        self.smooth_fitter = Fitter(budget, requested.data, "cross_entropy" if self.classifies else "sse")

    def bits_for_weights(self, sizes: tuple[int, ...]) -> int:
        """The bits of flash that are left beside the code for layers of these sizes."""
        return bits_within(self.flash, sizes, self.classifies)

    def cost(self, candidate: Any, rows: int, fits: int = 1) -> Cost:
        full = self.architecture(candidate)
        # Most retraining is of a shrunk network, whose inputs can only be estimated here.
        inputs_kept = min(full.sizes[0], _MOST_INPUTS, max(8, self.bits_for_weights(full.sizes) // full.sizes[1]))
        small = replace(full, sizes=(inputs_kept, *full.sizes[1:]))
        retrainings = _SHRINKING_STEPS + len(_FROZEN_SHARES) / 2  # a stage of rounding has half the iterations
        per_iteration = costs.lbfgs_iteration(full, rows) + retrainings * costs.lbfgs_iteration(small, rows)
        work = candidate.iterations * per_iteration + (_SHRINKING_STEPS + 2) * _overhead(small, rows)
        evaluations = round(GRADIENT_COST * candidate.iterations * (1 + retrainings))
        if not self.objective.is_smooth:
            evaluations += _BIAS_TRIALS * full.sizes[-1]
        return Cost(fits * work, fits * evaluations)

    def fit(self, candidate: Any, rows: Rows, repeat: int = 0, start: Network | None = None) -> Network:
        return self.fit_for_climb(candidate, rows, repeat).network

    def fit_for_climb(self, candidate: FlashCandidate, rows: Rows, repeat: int = 0) -> Climb:
        """Trains, shrinks and rounds a network. Returns a hill climb that is ready to start from it."""
        weighted = self._class_weighted(rows)
        first = Candidate(candidate.hidden, "relu", candidate.penalty, candidate.level, candidate.iterations)
        draft = _first_draft(self.smooth_fitter.fit(first, weighted, repeat), weighted)
        try:
            for steps_left in reversed(range(_SHRINKING_STEPS)):
                smaller = self._shrink(candidate, draft, max(1, steps_left))
                draft = self._retrain(candidate, weighted, smaller)
            climb = self._quantize_gradually(candidate, weighted, self._shrink_to_fit(candidate, draft))
        except BaseException:
            if self.latest is None:  # A run that is cut short still ends with a network that fits.
                quantizer = self._quantizer(self._shrink_to_fit(candidate, draft))
                self.latest = candidate, quantizer.network(quantizer.codes(quantizer.weights), self._inputs)
            raise
        self.tune_biases(climb, rows.data.train)
        self.latest = candidate, climb.network
        return climb

    def tune_biases(self, climb: Climb, rows: Split) -> None:
        """If the true loss has no gradient, moves the outputs' biases to lower it. All else used a surrogate loss."""
        trials = _BIAS_TRIALS * self._outputs
        if self.objective.is_smooth or not self.budget.affords(Cost(evaluations=trials), self.budget.overrun(np.inf)):
            return
        trials_before = climb.trials
        climb.tune_biases(loss_of_sums(climb.outputs, rows, self._data, self.objective), trials)
        work = trials * costs.python_loss(climb.start.architecture, len(rows))
        self.budget.spend(Cost(work, climb.trials - trials_before))

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        if self.objective.is_smooth:
            return float(row_losses(outputs, held_out, "sse").mean())
        losses = []
        for network, split in zip(networks, splits, strict=True):
            sums = Model([network], self._data.encoding).sums(split.x)
            losses.append(loss_of_sums(sums, split, self._data, self.objective)(0))
        return float(np.mean(losses))

    def _shrink(self, candidate: FlashCandidate, draft: Draft, steps: int) -> Draft:
        """Shrinks the draft by a factor that, applied `steps` times, would make it fit in the flash."""
        shape, weights = draft.network.architecture, draft.network.weights
        # A weight that the penalty holds at 0 takes only 1 bit, so a sparse network needs fewer than planned.
        bits_each = min(candidate.bits_each, 1.25 + 1.5 * candidate.bits_each * np.mean(weights != 0))
        share_that_fits = min(1, max(1, self.bits_for_weights(shape.sizes)) / bits_each / shape.dim)
        self.budget.spend(Cost(work=_overhead(shape, len(draft.rows))))
        most_weights = shape.dim * share_that_fits ** (1 / steps)
        return shrunk(draft, most_weights, keep_units=self.budget.request.hidden is not None)

    def _shrink_to_fit(self, candidate: FlashCandidate, draft: Draft) -> Draft:
        """Shrinks the draft in one step, if it has fewer than 1.25 bits for each weight."""
        shape = draft.network.architecture
        return draft if 1.25 * shape.dim <= self.bits_for_weights(shape.sizes) else self._shrink(candidate, draft, 1)

    def _retrain(self, candidate: FlashCandidate, rows: Rows, draft: Draft) -> Draft:
        shape = draft.network.architecture
        centre, scale = _input_scaling(draft, rows, candidate.focus)
        problem = self._smooth_problem(candidate, draft, centre, scale)
        x0 = for_scaled_inputs(shape, draft.network.weights, centre, scale)
        weights = self._run_lbfgs(candidate, problem, x0, candidate.iterations)
        return draft.with_weights(for_raw_inputs(shape, weights, centre, scale))

    def _quantize_gradually(self, candidate: FlashCandidate, rows: Rows, draft: Draft) -> Climb:
        """Freezes the weights at their codes in stages. After each, the rest retrain to make up for it."""
        shape, quantizer = draft.network.architecture, self._quantizer(draft)
        self.budget.spend(Cost(work=2 * _overhead(shape, len(draft.rows))))
        centre, scale = _input_scaling(draft, rows, candidate.focus)
        problem = self._smooth_problem(candidate, draft, centre, scale)
        # The quantizer's weights are for centred inputs. Times these factors, they are for the problem's scaled ones.
        factors = np.ones(shape.dim)
        shape.layers(factors)[0][:, :-1] = scale
        weights, steps = quantizer.weights * factors, quantizer.scales.steps * factors
        lowest, highest = quantizer.limits
        frozen, is_bias = np.zeros(shape.dim, bool), shape.connections == 0
        for share in _FROZEN_SHARES:
            codes = quantizer.codes(weights / factors, frozen)
            # Those already frozen come first, then those nearest to their code, and the biases last.
            order = np.lexsort((np.abs(weights / steps - codes), is_bias, ~frozen))
            frozen[order[: round(share * shape.connections.sum())]] = True
            problem.bounds = np.where(frozen, codes, lowest) * steps, np.where(frozen, codes, highest) * steps
            x0 = weights.clip(*problem.bounds)
            weights = self._run_lbfgs(candidate, problem, x0, max(1, candidate.iterations // 2))
        network = quantizer.network(quantizer.codes(weights / factors, frozen), self._inputs)
        penalised_steps = steps * shape.connections
        power = 1 if candidate.penalty == "l1" else 2

        def penalty(codes: Array) -> Array:
            return candidate.strength * np.abs(codes * penalised_steps) ** power

        return Climb(network, quantizer, penalty)

    def _quantizer(self, draft: Draft) -> Quantizer:
        return Quantizer(draft, self.bits_for_weights(draft.network.architecture.sizes), self.bits)

    def _smooth_problem(self, candidate: Candidate, draft: Draft, centre: Array, scale: Array) -> NeuralNetProblem:
        x = inputs.standardised(draft.rows.x, centre.astype(np.float32), scale.astype(np.float32))
        data = Rows("draft", self._data, replace(draft.rows, x=x)).data
        hidden = draft.network.architecture.sizes[1:-1]
        return self.smooth_fitter.problem(data, replace(candidate, hidden=hidden), bounds=None)

    def _run_lbfgs(self, candidate: Candidate, problem: NeuralNetProblem, x0: Vector, iterations: int) -> Vector:
        cost = Cost(iterations * costs.lbfgs_iteration(problem.architecture, problem.rows), GRADIENT_COST * iterations)
        key = candidate, problem.rows, x0, problem.bounds
        return self.budget.run_fit(key, problem, x0, "lbfgs", cost)


def _first_draft(network: Network, rows: Rows) -> Draft:
    """The network as a draft. Of more than `_MOST_INPUTS` inputs, it keeps those that move the first layer most."""
    first, *later_layers = network.layers
    effects = np.linalg.norm(first[:, :-1], axis=0) * rows.statistics.deviation
    order = np.argsort(-effects, kind="stable")
    kept, dropped = np.sort(order[:_MOST_INPUTS]), np.sort(order[_MOST_INPUTS:])
    biases = first[:, -1] + first[:, dropped] @ rows.statistics.centre[dropped]
    weights = np.concatenate([np.column_stack([first[:, kept], biases]), *later_layers], axis=None)
    shape = replace(network.architecture, sizes=(len(kept), *network.architecture.sizes[1:]))
    split = rows.data.train
    # In blocks, so that sparse inputs are never dense all at once.
    x = np.concatenate([split.x[start : start + 256][:, kept] for start in range(0, len(split), 256)])
    return Draft(Network(shape, weights), kept, replace(split, x=x))


def _input_scaling(draft: Draft, rows: Rows, focus: float) -> tuple[Array, Array]:
    """The inputs' centres and scales for retraining. They decide how much the penalty weighs on each input.

    They come from the rows near a class boundary, so that a sharp threshold needs no large weight.
    """
    centre, spread = draft.input_scaling
    span = rows.statistics.span[draft.places]
    scale = np.where(rows.statistics.is_binary[draft.places] & (span > 0), span, spread)
    # As in automatic relevance determination: the less an input is used, the more its weights cost.
    use = np.linalg.norm(draft.network.layers[0][:, :-1] * scale, axis=0) + 1e-9
    relevance = use / np.average(use, weights=use) + 0.02
    return centre, scale / relevance**focus


def _overhead(shape: Architecture, rows: int) -> float:
    """The nominal microseconds in NumPy around one retraining, for the draft's curvatures and a new problem."""
    return 1500 + rows * (0.012 * sum(shape.sizes) + 2e-5 * shape.sizes[0] ** 2) + 1e-3 * shape.sizes[0] ** 3
