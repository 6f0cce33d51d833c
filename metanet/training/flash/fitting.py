"""One integer network within a number of bytes: the step that `auto` repeats when it is given `flash`."""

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
from metanet.training.discrete import DiscreteFitter
from metanet.training.fitting import Candidate, Fitter, Rows, rescaled
from metanet.training.flash.draft import Draft
from metanet.training.flash.scales import Rounding
from metanet.training.flash.search import Climb
from metanet.training.flash.shrinking import shrunk
from metanet.training.ledger import Ledger
from metanet.training.report import loss_of_sums, row_losses

# A draft is fitted again after each of these steps, and has its final size one step before the last.
_SHRINKING_STEPS = 5
# The shares of the weights that are whole numbers while the others make up for their rounding.
_ROUNDED_SHARES = (0.3, 0.55, 0.75, 0.9)
_BIAS_TRIALS = 30
#: Shrinking takes time with the cube of the inputs, so a first fit cuts them to this many.
_MOST_INPUTS = 512


@dataclass(frozen=True)
class FlashCandidate(Candidate):
    """`hidden` is the width that it starts from, and `iterations` are those of each step.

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
    """Its networks are `IntegerNetwork`s of at most `flash` bytes."""

    method = "The network was trained smooth, shrunk, rounded, then searched in its own integer arithmetic."

    def __init__(self, ledger: Ledger, template: NeuralNetProblem, loss: Any) -> None:
        super().__init__(ledger, template, loss)
        assert ledger.request.flash is not None
        self.flash, self.classifies = ledger.request.flash, self.objective.classes > 0
        self.smooth = Fitter(ledger, template.data, "cross_entropy" if self.classifies else "sse")

    def room(self, sizes: tuple[int, ...]) -> int:
        """The bits that are left for the weights of layers of these sizes."""
        return bits_within(self.flash, sizes, self.classifies)

    def cost(self, candidate: Any, rows: int, fits: int = 1) -> tuple[float, int]:
        first = self.architecture(candidate)
        # Most steps are on a network that has shrunk, but how far is not known yet.
        read = min(first.sizes[0], _MOST_INPUTS, max(8, self.room(first.sizes) // first.sizes[1]))
        later, steps = replace(first, sizes=(read, *first.sizes[1:])), _SHRINKING_STEPS + len(_ROUNDED_SHARES) / 2
        iteration = costs.lbfgs_iteration(first, rows) + steps * costs.lbfgs_iteration(later, rows)
        work = candidate.iterations * iteration + (_SHRINKING_STEPS + 2) * _handling(later, rows)
        tuning = 0 if self.objective.is_smooth else _BIAS_TRIALS * first.sizes[-1]
        return fits * work, fits * (round(GRADIENT_COST * candidate.iterations * (1 + steps)) + tuning)

    def fit(self, candidate: Any, rows: Rows, repeat: Any = 0, start: Network | None = None) -> Network:
        return self.rounded(candidate, rows, repeat).network

    def rounded(self, candidate: FlashCandidate, rows: Rows, repeat: Any = 0) -> Climb:
        """An integer network, ready to be searched."""
        plain, rows = rows.data.train, rows.weighted(self._class_weights(rows.data.train))
        first = Candidate(candidate.hidden, "relu", candidate.penalty, candidate.level, candidate.iterations)
        draft = _first_draft(self.smooth.fit(first, rows, repeat), rows)
        try:
            for steps_left in reversed(range(_SHRINKING_STEPS)):
                draft = self._refitted(candidate, rows, self._shrunk(candidate, draft, max(1, steps_left)))
            climb = self._to_integers(candidate, rows, self._within_flash(candidate, draft))
        except BaseException:
            if self.latest is None:  # A run that is cut short still ends with a network that fits.
                rounding = self._rounding(self._within_flash(candidate, draft))
                self.latest = candidate, rounding.network(rounding.codes(rounding.weights), self._inputs)
            raise
        self.tune_biases(climb, plain)
        self.latest = candidate, climb.network
        return climb

    def tune_biases(self, climb: Climb, rows: Split) -> None:
        """Suits the outputs' biases to a loss that counts, or to the user's own."""
        trials = _BIAS_TRIALS * self._outputs
        if not self.objective.is_smooth and self.ledger.affords(0, trials, self.ledger.overrun(np.inf)):
            before = climb.trials
            climb.tune_biases(loss_of_sums(climb.outputs, rows, self._data, self.objective), trials)
            self.ledger.count(climb.trials - before, trials * costs.python_loss(climb.start.architecture, len(rows)))

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        if self.objective.is_smooth:
            return float(row_losses(outputs, held_out, "sse").mean())
        losses = [
            loss_of_sums(Model([network], self._data.encoding).sums(rows.x), rows, self._data, self.objective)(0)
            for network, rows in zip(networks, splits, strict=True)
        ]
        return float(np.mean(losses))

    def _shrunk(self, candidate: FlashCandidate, draft: Draft, steps: int) -> Draft:
        """The first of so many equal steps to the weights that fit. One that the penalty holds at 0 takes 1 bit."""
        shape, weights = draft.network.architecture, draft.network.weights
        bits_each = min(candidate.bits_each, 1.25 + 1.5 * candidate.bits_each * np.mean(weights != 0))
        share = min(1, max(1, self.room(shape.sizes)) / bits_each / shape.dim)
        self.ledger.count(0, _handling(shape, len(draft.rows)))
        return shrunk(draft, shape.dim * share ** (1 / steps), keep_units=self.ledger.request.hidden is not None)

    def _within_flash(self, candidate: FlashCandidate, draft: Draft) -> Draft:
        shape = draft.network.architecture
        return draft if 1.25 * shape.dim <= self.room(shape.sizes) else self._shrunk(candidate, draft, 1)

    def _refitted(self, candidate: FlashCandidate, rows: Rows, draft: Draft) -> Draft:
        shape, (centre, scale) = draft.network.architecture, _scaling(draft, rows, candidate.focus)
        problem = self._smooth_problem(candidate, draft, centre, scale)
        start = rescaled(shape, draft.network.weights, -centre / scale, 1 / scale)
        found = self._descend(candidate, problem, start, candidate.iterations)
        return draft.with_weights(rescaled(shape, found, centre, scale))

    def _to_integers(self, candidate: FlashCandidate, rows: Rows, draft: Draft) -> Climb:
        shape, rounding = draft.network.architecture, self._rounding(draft)
        self.ledger.count(0, 2 * _handling(shape, len(draft.rows)))
        centre, scale = _scaling(draft, rows, candidate.focus)
        problem = self._smooth_problem(candidate, draft, centre, scale)
        # From weights on centred inputs to those that the penalty is on.
        factors = np.ones(shape.dim)
        shape.layers(factors)[0][:, :-1] = scale
        steps, (lowest, highest) = rounding.scales.steps * factors, rounding.limits
        weights, fixed = rounding.weights * factors, np.zeros(shape.dim, bool)
        for share in _ROUNDED_SHARES:
            codes = rounding.codes(weights / factors, fixed)
            # Those nearest to their code go first, and the biases last.
            order = np.lexsort((np.abs(weights / steps - codes), shape.connections == 0, ~fixed))
            fixed[order[: round(share * shape.connections.sum())]] = True
            problem.bounds = np.where(fixed, codes, lowest) * steps, np.where(fixed, codes, highest) * steps
            weights = self._descend(
                candidate, problem, weights.clip(*problem.bounds), max(1, candidate.iterations // 2)
            )
        network = rounding.network(rounding.codes(weights / factors, fixed), self._inputs)
        power, sizes = 1 if candidate.penalty == "l1" else 2, steps * shape.connections
        return Climb(
            network, rounding, lambda codes: candidate.penalties[candidate.penalty] * np.abs(codes * sizes) ** power
        )

    def _rounding(self, draft: Draft) -> Rounding:
        return Rounding(draft, self.room(draft.network.architecture.sizes), self.bits)

    def _smooth_problem(self, candidate: Candidate, draft: Draft, centre: Array, scale: Array) -> NeuralNetProblem:
        x = inputs.standardised(draft.rows.x, centre.astype(np.float32), scale.astype(np.float32))
        data = Rows("draft", self._data, replace(draft.rows, x=x)).data
        return self.smooth.problem(data, replace(candidate, hidden=draft.network.architecture.sizes[1:-1]), None)

    def _descend(self, candidate: Candidate, problem: NeuralNetProblem, start: Vector, iterations: int) -> Vector:
        work = iterations * costs.lbfgs_iteration(problem.architecture, problem.rows)
        key = candidate, problem.rows, start, problem.bounds
        return self.ledger.run(key, (problem, start), "lbfgs", GRADIENT_COST * iterations, work)


def _first_draft(network: Network, rows: Rows) -> Draft:
    """Of a very wide table, it reads only the inputs that move the first layer most."""
    layers, split, (centre, deviation, _, _) = network.layers, rows.data.train, rows.statistics
    effects = np.linalg.norm(layers[0][:, :-1], axis=0) * deviation
    places, unread = map(np.sort, np.split(np.argsort(-effects, kind="stable"), [_MOST_INPUTS]))
    first = np.column_stack([layers[0][:, places], layers[0][:, -1] + layers[0][:, unread] @ centre[unread]])
    shape: Architecture = replace(network.architecture, sizes=(len(places), *network.architecture.sizes[1:]))
    x = np.concatenate([split.x[start : start + 256][:, places] for start in range(0, len(split), 256)])
    return Draft(Network(shape, np.concatenate([first, *layers[1:]], axis=None)), places, replace(split, x=x))


def _scaling(draft: Draft, rows: Rows, focus: float) -> tuple[Array, Array]:
    """The centres and scales of the inputs that the penalty is for. A sharp threshold then needs no large weight."""
    (centre, spread), (_, _, span, is_flag) = draft.input_scaling, rows.statistics
    scale = np.where((is_flag & (span > 0))[draft.places], span[draft.places], spread)
    # As in automatic relevance determination: the less an input is used, the more its weights cost.
    use = np.linalg.norm(draft.network.layers[0][:, :-1] * scale, axis=0) + 1e-9
    return centre, scale / (use / np.average(use, weights=use) + 0.02) ** focus


def _handling(shape: Architecture, rows: int) -> float:
    """Nominal microseconds in NumPy, to take a draft's measure and make a problem of it."""
    return 1500 + rows * (0.012 * sum(shape.sizes) + 2e-5 * shape.sizes[0] ** 2) + 1e-3 * shape.sizes[0] ** 3
