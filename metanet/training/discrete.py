"""Fitting what has no gradient: train a smooth network, convert it, then search on the true objective."""

from dataclasses import replace
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.data.encoding.split import Split
from metanet.network import costs
from metanet.network.architecture import Array, Network
from metanet.network.grid import Grid
from metanet.network.problem import NeuralNetProblem
from metanet.training.fitting import Candidate, Fitter, Rows, rescaled
from metanet.training.ledger import Ledger
from metanet.training.report import row_losses

# The shares of each layer's weights, largest first, that are on the grid while the others make up for their rounding.
_ROUNDED_SHARES = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85)
_ITERATIONS_PER_SHARE = 30


class DiscreteFitter(Fitter):
    """For step units, weights of a few bits, and losses that count. `template` is the problem asked for."""

    method = "The network was trained smooth, converted, then searched by hill_climb on the true objective."

    def __init__(self, ledger: Ledger, template: NeuralNetProblem, loss: Any) -> None:
        objective = self.objective = template.objective
        stand_in = objective.name if objective.is_smooth else "cross_entropy" if objective.classes else "sse"
        super().__init__(ledger, template.data, stand_in)
        self.true_loss, self._data = loss, template.data
        self.has_steps = template.architecture.activation == "step"
        self.bits = None if template.weight_grid is None else template.weight_grid.bits
        #: For each searched network: its form before the search, and its final training objective.
        self.converted: dict[Network, Network] = {}
        self.objectives: dict[Network, float] = {}

    def adapt(self, kinds: list[Candidate]) -> list[Candidate]:
        if self.bits is not None:  # A scaling cannot be folded into weights that must stay on a grid.
            kinds = [replace(kind, scaling="none") for kind in kinds]
        if self.has_steps:
            caps = (2.0, 1.0, None) if self.objective.classes else (0.5, None)
            kinds = [
                replace(kind, activation="sigmoid", cap=cap, scaling=kinds[0].scaling)
                for cap in caps
                for kind in kinds
                if kind.hidden
            ] or kinds
        return [replace(kind, sweeps=20) for kind in kinds]

    def variations(self, leader: Candidate) -> list[Candidate]:
        return [replace(leader, sweeps=min(5 * leader.sweeps, 500)), replace(leader, sweeps=2)]

    def cost(self, candidate: Candidate, rows: int, fits: int = 1) -> tuple[float, int]:
        rounding = 0 if self.bits is None else len(_ROUNDED_SHARES) * _ITERATIONS_PER_SHARE
        work, evaluations = super().cost(replace(candidate, iterations=candidate.iterations + rounding), rows, fits)
        search_work, moves = self._search_cost(candidate, rows)
        return work + fits * search_work, evaluations + fits * moves

    def fit(self, candidate: Candidate, rows: Rows, repeat: Any = 0, start: Network | None = None) -> Network:
        smooth = super().fit(candidate, rows.weighted(self._class_weights(rows.data.train)), repeat)
        grid = None if self.bits is None else Grid.fitted(smooth.architecture, self.bits, smooth.weights)
        self.latest = candidate, self._convert(smooth, grid)
        if grid is None:
            data, centre, scale = rows.scaled(candidate.scaling)
            weights = rescaled(smooth.architecture, smooth.weights, -centre / scale, 1 / scale)
        else:
            data, centre, scale = rows.data, np.zeros(1), np.ones(1)
            weights = self._round_gradually(candidate, rows, smooth.weights, grid)
        # A penalty has the scale of a summed loss, not of an error rate.
        problem = self._problem(data, candidate, grid, **(candidate.penalties if self.objective.is_smooth else {}))
        work, moves = self._search_cost(candidate, len(rows))
        algorithm = "hill_climb(step=0.3)" if grid is None else "hill_climb"
        found = self.ledger.run((rows.name, candidate, weights), (problem, weights), algorithm, moves, work)
        converted, network = (
            Network(problem.architecture, rescaled(problem.architecture, problem.network(x).weights, centre, scale))
            for x in (weights, found)
        )
        self.converted[network], self.objectives[network] = converted, float(problem.evaluate(found)[0])
        return network

    def _convert(self, smooth: Network, grid: Grid | None) -> Network:
        """A smooth network by plain rounding and thresholds, for a run that ends before any search does."""
        architecture, weights = smooth.architecture, smooth.weights if grid is None else grid.snap(smooth.weights)
        return Network(replace(architecture, activation="step") if self.has_steps else architecture, weights)

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        if self.objective.is_smooth:
            # A searched network is over-confident, which cross-entropy would punish more than its mistakes.
            return float(row_losses(outputs, held_out, "sse").mean())
        problem = self._problem(self._data, candidate, None)
        return float(
            np.mean([problem.loss_on(split, network.weights) for network, split in zip(networks, splits, strict=True)])
        )

    def _problem(self, data: Any, candidate: Candidate, grid: Grid | None, **penalties: Any) -> NeuralNetProblem:
        activation = "step" if self.has_steps else candidate.activation
        bits: dict[str, Any] = {} if grid is None else {"bits": grid.bits, "scales": grid.steps}
        return NeuralNetProblem(data, candidate.hidden, activation=activation, loss=self.true_loss, **bits, **penalties)

    def _search_cost(self, candidate: Candidate, rows: int) -> tuple[float, int]:
        problem = self._problem(self._data, candidate, None)
        assert problem.costs is not None
        moves = max(2, round(candidate.sweeps * problem.dim))
        python = 0 if problem.is_compiled else costs.python_loss(problem.architecture, rows)
        return moves * (costs.search_step(problem.costs.move * rows / problem.rows) + python), moves

    def _class_weights(self, split: Split) -> Array | None:
        """Weights that lean the smooth stand-in towards the classes whose mistakes cost most."""
        if not self.objective.counts or self.objective.name == "error":
            return None
        totals = np.bincount(split.y, split.weight, self.objective.classes).astype(np.float64)
        mistakes = self.objective.mistake_costs(totals)
        if mistakes is None:
            return 1 / np.sqrt(np.maximum(totals, 1))
        # A mistake is most often the choice of a common class.
        others = totals * (1 - np.eye(len(totals))) + 1e-9
        regret = np.average(np.maximum(mistakes - mistakes.diagonal()[:, None], 0), axis=1, weights=others)
        return regret + 1e-3 * mistakes.max()

    def _round_gradually(self, candidate: Candidate, rows: Rows, weights: Vector, grid: Grid) -> Vector:
        architecture, stage = self.architecture(candidate), replace(candidate, iterations=_ITERATIONS_PER_SHARE)
        data = rows.weighted(self._class_weights(rows.data.train)).data
        fixed = architecture.connections == 0
        for share in _ROUNDED_SHARES:
            sizes = np.abs(weights) / grid.steps
            for layer, is_fixed in zip(architecture.layers(sizes), architecture.layers(fixed), strict=True):  # type: ignore[arg-type]
                is_fixed[:] = np.logical_or(is_fixed, layer > np.quantile(layer, 1 - share))
            low, high = (np.where(fixed, grid.snap(weights), side) for side in grid.bounds)
            problem, start = self.problem(data, candidate, bounds=(low, high)), np.clip(weights, low, high)
            work, evaluations = super().cost(stage, len(rows))
            weights = self.ledger.run((rows.name, candidate, start), (problem, start), "lbfgs", evaluations, work)
        return grid.snap(weights)
