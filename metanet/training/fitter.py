"""Fits one differentiable network by L-BFGS. This is the step that `auto` repeats."""

from dataclasses import replace
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network import costs
from metanet.network.architecture import Architecture, Array, Network
from metanet.network.objective import Objective
from metanet.network.problem import GRADIENT_COST, NeuralNetProblem
from metanet.training.budget import Cost, TrainingBudget
from metanet.training.candidate import Candidate
from metanet.training.losses import row_losses
from metanet.training.rows import Rows, for_raw_inputs, for_scaled_inputs


class Fitter:
    """Fits candidates on a differentiable `loss`. It fits on scaled inputs, and returns networks for the raw ones."""

    def __init__(self, budget: TrainingBudget, data: Dataset, loss: str) -> None:
        self.budget, self.loss = budget, loss
        #: The last network fitted. It becomes the model if the run ends before there is a better one.
        self.latest: tuple[Candidate, Network] | None = None
        self._inputs, self._outputs = data.inputs, data.outputs
        self._output = Objective.read(loss, len(data.encoding.classes)).output

    def architecture(self, candidate: Candidate) -> Architecture:
        return Architecture((self._inputs, *candidate.hidden, self._outputs), candidate.activation, self._output)

    def cost(self, candidate: Candidate, rows: int, fits: int = 1) -> Cost:
        """The cost of calling `fit` this many times, on this many rows."""
        return self._lbfgs_cost(candidate, rows, fits)

    def adapt(self, candidates: list[Candidate]) -> list[Candidate]:
        """Lets a subclass change the recipe's first candidates to suit its way of fitting."""
        return candidates

    def variations(self, leader: Candidate) -> list[Candidate]:
        """Other ways to fit the best candidate so far."""
        # Lightly penalised networks are poor alone, but differ most from each other, which helps an ensemble.
        return [replace(leader, level=leader.level - 2)]

    def problem(self, data: Dataset, candidate: Candidate, bounds: Any) -> NeuralNetProblem:
        hidden, activation = candidate.hidden, candidate.activation
        return NeuralNetProblem(
            data, hidden, activation=activation, loss=self.loss, bounds=bounds, **candidate.penalties
        )

    def fit(self, candidate: Candidate, rows: Rows, repeat: int = 0, start: Network | None = None) -> Network:
        """Trains a network from `start`, or else from random weights, which differ for each `repeat`."""
        architecture = self.architecture(candidate)
        data, centre, scale = rows.scaled(candidate.scaling)
        # Candidates that differ only in the hill climb that follows share this fit.
        key = replace(candidate, sweeps=0), rows.name, repeat, None if start is None else start.weights
        if start is None:
            x0 = _glorot_weights(architecture, self.budget.generator(key))
        else:
            x0 = for_scaled_inputs(architecture, start.weights, centre, scale)
        bounds = None
        if candidate.cap:
            largest = np.full(architecture.dim, np.inf)
            architecture.layers(largest)[-1][:, :-1] = candidate.cap
            bounds, x0 = (-largest, largest), x0.clip(-largest, largest)
        problem = self.problem(data, candidate, bounds)
        weights = self.budget.run_fit(key, problem, x0, "lbfgs", self._lbfgs_cost(candidate, len(rows)))
        network = Network(architecture, for_raw_inputs(architecture, weights, centre, scale))
        self.latest = candidate, network
        return network

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        """The loss that ranks candidates in cross-validation.

        Args:
            networks: One for each fold.
            splits: Each fold's held-out rows.
            outputs: The networks' outputs on those rows, joined.
            held_out: Those rows, joined.
        """
        # The floor on probabilities stops one confident mistake from deciding.
        return float(row_losses(outputs, held_out, "cross_entropy", floor=1e-4).mean())

    def _lbfgs_cost(self, candidate: Candidate, rows: int, fits: int = 1) -> Cost:
        iterations = fits * candidate.iterations
        return Cost(iterations * costs.lbfgs_iteration(self.architecture(candidate), rows), GRADIENT_COST * iterations)


def _glorot_weights(architecture: Architecture, rng: np.random.Generator) -> Vector:
    """Glorot's uniform initialisation, with biases of 0."""
    weights = np.zeros(architecture.dim)
    for layer in architecture.layers(weights):
        layer[:, :-1] = rng.uniform(-1, 1, layer[:, :-1].shape) * np.sqrt(6 / sum(layer.shape))
    return weights
