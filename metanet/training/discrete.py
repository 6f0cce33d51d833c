"""Fits a network that has no gradient: train a smooth surrogate, convert it, then hill-climb on the true objective."""

from dataclasses import replace
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network import costs
from metanet.network.architecture import Array, Network
from metanet.network.grid import Grid
from metanet.network.problem import NeuralNetProblem
from metanet.training.budget import Cost, TrainingBudget
from metanet.training.candidate import Candidate
from metanet.training.fitter import Fitter
from metanet.training.losses import row_losses
from metanet.training.rows import Rows, for_raw_inputs, for_scaled_inputs

# For each stage of gradual rounding, the share of each layer's weights that are frozen on the grid.
_FROZEN_SHARES = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85)
_ITERATIONS_PER_STAGE = 30


class DiscreteFitter(Fitter):
    """For step units, weights of a few bits, and losses without a gradient, such as the error rate.

    `requested` is the problem with the user's activation, bits and loss. `loss` is that loss as they gave it.
    """

    method = "The network was trained smooth, converted, then searched by hill_climb on the true objective."

    def __init__(self, budget: TrainingBudget, requested: NeuralNetProblem, loss: Any) -> None:
        self.objective = requested.objective
        if self.objective.is_smooth:
            surrogate_loss = self.objective.name
        else:
            surrogate_loss = "cross_entropy" if self.objective.classes else "sse"
        super().__init__(budget, requested.data, surrogate_loss)
        self.true_loss, self._data = loss, requested.data
        self.has_step_units = requested.architecture.activation == "step"
        self.bits = None if requested.weight_grid is None else requested.weight_grid.bits
        #: For each fitted network, what it was before its hill climb.
        self.before_climb: dict[Network, Network] = {}
        #: For each fitted network, its value of the true objective on the rows that it was fitted on.
        self.training_values: dict[Network, float] = {}

    def adapt(self, candidates: list[Candidate]) -> list[Candidate]:
        if self.bits is not None:  # A scaling cannot be folded into weights that must stay on a grid.
            candidates = [replace(candidate, scaling="none") for candidate in candidates]
        with_hidden_layer = [candidate for candidate in candidates if candidate.hidden]
        if self.has_step_units and with_hidden_layer:
            # A cap makes sigmoid units saturate, so that little changes when they become steps.
            caps = (2.0, 1.0, None) if self.objective.classes else (0.5, None)
            scaling = candidates[0].scaling
            candidates = [
                replace(candidate, activation="sigmoid", cap=cap, scaling=scaling)
                for cap in caps
                for candidate in with_hidden_layer
            ]
        return [replace(candidate, sweeps=20) for candidate in candidates]

    def variations(self, leader: Candidate) -> list[Candidate]:
        return [replace(leader, sweeps=min(5 * leader.sweeps, 500)), replace(leader, sweeps=2)]

    def cost(self, candidate: Candidate, rows: int, fits: int = 1) -> Cost:
        rounding_iterations = 0 if self.bits is None else len(_FROZEN_SHARES) * _ITERATIONS_PER_STAGE
        smooth = self._lbfgs_cost(replace(candidate, iterations=candidate.iterations + rounding_iterations), rows, fits)
        climb = self._climb_cost(candidate, rows)
        return Cost(smooth.work + fits * climb.work, smooth.evaluations + fits * climb.evaluations)

    def fit(self, candidate: Candidate, rows: Rows, repeat: int = 0, start: Network | None = None) -> Network:
        smooth = super().fit(candidate, self._class_weighted(rows), repeat)
        grid = None if self.bits is None else Grid.fitted(smooth.architecture, self.bits, smooth.weights)
        self.latest = candidate, self._convert_at_once(smooth, grid)
        if grid is None:
            data, centre, scale = rows.scaled(candidate.scaling)
            x0 = for_scaled_inputs(smooth.architecture, smooth.weights, centre, scale)
        else:
            data, centre, scale = rows.data, np.zeros(1), np.ones(1)
            x0 = self._round_gradually(candidate, rows, smooth.weights, grid)
        # A penalty has the scale of a summed loss, not of an error rate.
        penalties = candidate.penalties if self.objective.is_smooth else {}
        problem = self._true_problem(data, candidate, grid, **penalties)
        algorithm = "hill_climb(step=0.3)" if grid is None else "hill_climb"
        key, cost = (rows.name, candidate, x0), self._climb_cost(candidate, len(rows))
        best = self.budget.run_fit(key, problem, x0, algorithm, cost)

        def as_network(point: Vector) -> Network:
            architecture = problem.architecture
            return Network(architecture, for_raw_inputs(architecture, problem.network(point).weights, centre, scale))

        network = as_network(best)
        self.before_climb[network] = as_network(x0)
        self.training_values[network] = float(problem.evaluate(best)[0])
        return network

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        if self.objective.is_smooth:
            # A hill climb leaves a network over-confident, which cross-entropy would punish more than its mistakes.
            return float(row_losses(outputs, held_out, "sse").mean())
        problem = self._true_problem(self._data, candidate, None)
        losses = [problem.loss_on(split, network.weights) for network, split in zip(networks, splits, strict=True)]
        return float(np.mean(losses))

    def _convert_at_once(self, smooth: Network, grid: Grid | None) -> Network:
        """Rounds the weights and turns sigmoids into steps, with no retraining: the model of a run that ends early."""
        architecture = replace(smooth.architecture, activation="step") if self.has_step_units else smooth.architecture
        return Network(architecture, smooth.weights if grid is None else grid.snap(smooth.weights))

    def _round_gradually(self, candidate: Candidate, rows: Rows, weights: Vector, grid: Grid) -> Vector:
        """Freezes the weights on the grid in stages, largest first. After each, the rest retrain to make up for it."""
        architecture = self.architecture(candidate)
        data = self._class_weighted(rows).data
        stage_cost = self._lbfgs_cost(replace(candidate, iterations=_ITERATIONS_PER_STAGE), len(rows))
        frozen = architecture.connections == 0  # the biases
        for share in _FROZEN_SHARES:
            sizes_by_layer = architecture.layers(np.abs(weights) / grid.steps)
            frozen_by_layer = architecture.layers(frozen)  # type: ignore[arg-type]
            for sizes, is_frozen in zip(sizes_by_layer, frozen_by_layer, strict=True):
                is_frozen[sizes > np.quantile(sizes, 1 - share)] = True
            # Equal bounds hold a frozen weight in place.
            low, high = (np.where(frozen, grid.snap(weights), bound) for bound in grid.bounds)
            problem = self.problem(data, candidate, bounds=(low, high))
            x0 = np.clip(weights, low, high)
            weights = self.budget.run_fit((rows.name, candidate, x0), problem, x0, "lbfgs", stage_cost)
        return grid.snap(weights)

    def _true_problem(
        self, data: Dataset, candidate: Candidate, grid: Grid | None, **penalties: Any
    ) -> NeuralNetProblem:
        activation = "step" if self.has_step_units else candidate.activation
        bits: dict[str, Any] = {} if grid is None else {"bits": grid.bits, "scales": grid.steps}
        return NeuralNetProblem(data, candidate.hidden, activation=activation, loss=self.true_loss, **bits, **penalties)

    def _climb_cost(self, candidate: Candidate, rows: int) -> Cost:
        problem = self._true_problem(self._data, candidate, None)
        assert problem.costs is not None
        moves = max(2, round(candidate.sweeps * problem.dim))
        work_per_move = costs.search_step(problem.costs.move * rows / problem.rows)
        if not problem.is_compiled:
            work_per_move += costs.python_loss(problem.architecture, rows)
        return Cost(moves * work_per_move, moves)

    def _class_weighted(self, rows: Rows) -> Rows:
        return rows.weighted(self._class_weights(rows.data.train))

    def _class_weights(self, split: Split) -> Array | None:
        """Weights that make the surrogate loss favour the classes whose mistakes cost most in the true one."""
        if not self.objective.counts or self.objective.name == "error":
            return None
        totals = np.bincount(split.y, split.weight, self.objective.classes).astype(np.float64)
        mistakes = self.objective.mistake_costs(totals)
        if mistakes is None:
            return 1 / np.sqrt(np.maximum(totals, 1))
        extra_costs = np.maximum(mistakes - mistakes.diagonal()[:, None], 0)
        # A wrong answer is most often a common class, so each counts by its class's size.
        frequencies = totals * (1 - np.eye(len(totals))) + 1e-9
        return np.average(extra_costs, axis=1, weights=frequencies) + 1e-3 * mistakes.max()
