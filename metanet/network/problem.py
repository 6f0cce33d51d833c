"""A network and a data set as a problem: weights in, training loss out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.optimizers.moves import Moves
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import FLOAT, Points, Values, Vector, as_numbers, as_points, as_vector
from metanet.core.problems.problem import Problem
from metanet.core.support import limits
from metanet.core.support.costs import Costs
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.core.support.workers import Workers, spread
from metanet.data.dataset import Dataset, Split
from metanet.network import costs
from metanet.network.architecture import OUTPUTS, Architecture, Hidden, Network, hidden_sizes
from metanet.network.grid import Grid
from metanet.network.kernels import backward
from metanet.network.kernels.batch import Scorer
from metanet.network.kernels.lanes import WIDTH
from metanet.network.kernels.layout import Layout, record_slots
from metanet.network.metrics import rmse_from_sse
from metanet.network.model import Model
from metanet.network.objective import Loss, Objective

#: In evaluations: a forward pass, and a backward pass of about twice that.
GRADIENT_COST = 3
# One-weight searches keep up to this many members when their cost is estimated.
_USUAL_MEMBERS = 15


class NeuralNetProblem(Problem):
    """Turns a weight vector into a network's loss on the training rows, and watches the validation rows.

    Args:
        data: A `Dataset`, or anything that `load_dataset` takes.
        hidden: The width of the hidden layer, a list of widths, or 0 for none.
        activation: Of the hidden units: "sigmoid", "tanh", "relu" or "step".
        loss: "sse" or "cross_entropy", summed over rows; "error", "balanced_error" or "f1" (as 1 − F1), as fractions;
            a matrix of costs, true classes down and predicted ones across, as a mean; or `function(targets, outputs)`.
        l1: Adds this times the sum of the weights' sizes. Biases are not penalised.
        l2: Adds this times the sum of the weights' squares.
        bits: Rounds weights to a grid of 2 to 8 bits.
        scales: The grid's step: one number, or for each layer a number or one for each unit. By default it spans ±4.
        bounds: Hard limits on the weights.
        init_range: Where searches start. By default each algorithm chooses.
    """

    is_network = True

    def __init__(
        self,
        data: Any,
        hidden: Hidden = 6,
        *,
        activation: str = "sigmoid",
        loss: Loss = "sse",
        l1: float = 0.0,
        l2: float = 0.0,
        bits: int | None = None,
        scales: Any = None,
        bounds: Any = None,
        init_range: Any = None,
    ) -> None:
        if not isinstance(data, Dataset):
            from metanet.data.loading import load_dataset

            data = load_dataset(data)
        self.data: Dataset = data
        self.rows = len(data.train)
        if not _weight(data.train):
            raise MetanetError(f"{data.name} has no training rows.")
        self.objective = Objective.read(loss, len(data.encoding.classes), l1, l2)
        self.architecture = Architecture(
            (data.inputs, *hidden_sizes(hidden), data.outputs), activation, self.objective.output
        )
        dim = self.architecture.dim
        limits.require_memory(200.0 * dim, f"A {self.architecture} network, with {dim:,} weights,")
        if bits is None and scales is not None:
            raise MetanetError("scales needs bits.")
        if bits is not None and bounds is not None:
            raise MetanetError("With bits, the grid sets the bounds: give scales instead.")
        self.weight_grid = None if bits is None else Grid.read(self.architecture, bits, scales)
        super().__init__(dim, bounds if self.weight_grid is None else self.weight_grid.bounds, init_range)
        self.grid = None if self.weight_grid is None else self.weight_grid.steps

        self.is_compiled = self.objective.function is None
        if not _weight(data.validation):
            self.withdraw(NeuralNetProblem.validate)
        self.costs = self._nominal_costs()
        has_steps = activation == "step" and len(self.architecture.sizes) > 2
        self._is_smooth = self.objective.is_smooth and bits is None and not has_steps
        if self._is_smooth:
            self.gradient_cost = GRADIENT_COST
        else:
            self.withdraw(NeuralNetProblem.gradient)
        if self._is_smooth and self.objective.name == "sse" and not l1:
            self.normal_equations_cost = max(GRADIENT_COST, dim * data.outputs // 2)
        else:
            self.withdraw(NeuralNetProblem.normal_equations)
        if self.is_compiled:
            # A one-weight move adds up in another order, which can also tip a row that lies on a threshold.
            self.tolerance = 1e-3 if self._is_smooth else 0.2
        self.l1_weights = l1 * self.architecture.connections if l1 else None

    def __repr__(self) -> str:
        shape = self.architecture
        return f"<NeuralNetProblem {self.data.name}: {shape}, {shape.activation}, {self.objective.name}>"

    def __getstate__(self) -> dict[str, Any]:
        # The tables hold addresses, which mean nothing in a copy.
        return {name: value for name, value in vars(self).items() if not isinstance(value, Scorer)}

    def evaluate(
        self, candidates: ArrayLike, cutoff: ArrayLike | None = None, workers: Workers | None = None
    ) -> Values:
        """Each weight vector's training loss, or +inf where it exceeds `cutoff`, one number or one a candidate."""
        points = as_points(candidates, self.dim)
        if self.weight_grid is not None:
            points = np.clip(points, *self.weight_grid.bounds)
        if self.objective.function is not None:
            return np.array(spread(self._penalised_function, points, workers))
        limit = None if cutoff is None else np.ascontiguousarray(cutoff, FLOAT)
        if limit is not None and (limit.ndim != 1 or len(limit) != len(points)):
            if limit.size != 1:
                raise MetanetError(f"cutoff must be one number, or one for each of {len(points)} candidates.")
            limit = np.full(len(points), limit.item())
        return self._training.score(points, limit, workers)[:, 0]

    def gradient(self, x: Vector, workers: Workers | None = None) -> tuple[float, Vector]:
        return backward.gradient(self._training.table, self._smooth_point(x), workers)

    def online_epoch(self, x: Vector, rates: ArrayLike, rows: ArrayLike) -> Vector:
        """`x` after a step of `rates` times each row's own gradient, for the training rows in the order given."""
        point, rates = self._smooth_point(x), np.broadcast_to(np.asarray(rates, dtype=np.float64), self.dim).copy()
        point = backward.online_epoch(self._training.table, point, rates, np.asarray(rows, dtype=np.intp))
        return point - rates * self._penalty_gradient(point)

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        if self.normal_equations_cost is None:
            raise MetanetError("A Jacobian needs a smooth network, the loss 'sse' and no l1 penalty.")
        point = self._smooth_point(x)
        curvature, pull = backward.normal_equations(self._training.table, point)
        curvature.flat[:: self.dim + 1] += self.objective.l2 * self.architecture.connections
        return float(self.evaluate(point[None])[0]), curvature, pull + self._penalty_gradient(point) / 2

    def point_function(self) -> Callable[[Vector], float] | None:
        if self.objective.function is None or not self.is_plain or not self.inherits(NeuralNetProblem, "evaluate"):
            return None
        return self._penalised_function

    def agrees_with_evaluate(self, method: str) -> bool:
        return self.inherits(NeuralNetProblem, "evaluate", method)

    def compiled_moves(self, tracker: Tracker, x: Points, f: Values) -> Moves | None:
        # The cached kernels know nothing of a subclass's own `evaluate`.
        if not self._can_cache(len(f)) or not self.inherits(NeuralNetProblem, "evaluate"):
            return None
        from metanet.network.cached_moves import CachedMoves

        return CachedMoves(tracker, x, f, self._training.table)

    def validate(self, points: Points, workers: Workers | None = None) -> tuple[Values, Values]:
        """Each point's validation error, and its validation loss.

        The error is the percentage of wrong rows, or the RMSE in the target's units. With a counted loss or the user's
        own, it is that loss. Several regression targets count alike: their standardised RMSE is scaled to their units.
        """
        if not _weight(self.data.validation):
            raise MetanetError(f"{self.data.name} has no validation rows.")
        points = self._as_run(as_points(points, self.dim))
        if self.objective.function is not None:
            losses = np.array([self._function(self._validation, self.data.validation, point) for point in points])
            return losses, losses
        scores = self._validation.score(points, None, workers)
        unknown = 0 * scores[:, 0]  # NaN for a point with a NaN weight, and otherwise 0
        if self.objective.classes:
            return scores[:, 1] + unknown, scores[:, 2]
        rmse = rmse_from_sse(scores[:, 2], _weight(self.data.validation), self.data.encoding.target_scale)
        return rmse + unknown, scores[:, 2]

    def loss_on(self, split: Split, x: Vector) -> float:
        """The loss on any rows, with no penalty and no tie-break. NaN if there are none."""
        if not _weight(split):
            return np.nan
        point = self._as_run(as_points(x, self.dim))
        scorer = (
            self._training if split is self.data.train else Scorer(Layout(split, self.architecture, self.objective))
        )
        if self.objective.function is not None:
            return self._function(scorer, split, point[0])
        return float(scorer.score(point)[0, 1 if self.objective.counts else 2])

    def network(self, x: ArrayLike) -> Network:
        """The network that a weight vector stands for, rounded to the grid if there is one."""
        return Network(self.architecture, self._as_run(as_points(x, self.dim))[0].copy())

    def model(self, x: Vector) -> Model:
        return Model([self.network(x)], self.data.encoding)

    def fingerprint(self) -> str:
        objective = self.objective
        splits = [(split.x, split.y, split.weight) for split in (self.data.train, self.data.validation)]
        loss = objective.name, float(objective.l1), float(objective.l2), objective.costs, objective.function and True
        return digest(self.architecture, loss, self.grid, self.bounds, self.init_range, splits)

    @cached_property
    def _training(self) -> Scorer:
        return Scorer(Layout(self.data.train, self.architecture, self.objective, self.grid))

    @cached_property
    def _validation(self) -> Scorer:
        as_percent = self.objective.is_smooth and self.objective.classes > 0
        objective = replace(self.objective, l1=0.0, l2=0.0, as_percent=as_percent)
        return Scorer(Layout(self.data.validation, self.architecture, objective))

    def _as_run(self, points: Points) -> Points:
        return points if self.weight_grid is None else self.weight_grid.snap(points)

    def _smooth_point(self, x: Vector) -> Vector:
        if not self._is_smooth:
            raise MetanetError("This network has no gradient: it has step units, a grid, or a loss that is not smooth.")
        return as_vector(x, self.dim)

    def _penalty_gradient(self, x: Vector) -> Vector:
        return self.architecture.connections * (self.objective.l1 * np.sign(x) + 2 * self.objective.l2 * x)

    def _function(self, scorer: Scorer, split: Split, x: Vector) -> float:
        """The user's loss: of class indices and probabilities, or of targets and outputs in their own units."""
        assert self.objective.function is not None
        targets, outputs = split.y.copy(), OUTPUTS[self.architecture.output](scorer.output_sums(x).astype(np.float64))
        if not self.objective.classes:
            encoding = self.data.encoding
            targets, outputs = (values * encoding.target_scale + encoding.target_mean for values in (targets, outputs))
        return as_numbers(self.objective.function(targets, outputs), 1, "The loss function")[0]

    def _penalised_function(self, x: Vector) -> float:
        value = self._function(self._training, self.data.train, x)
        if self.objective.l1 or self.objective.l2:
            sizes = np.abs(self._as_run(x)) * self.architecture.connections
            value += self.objective.l1 * sizes.sum() + self.objective.l2 * (sizes**2).sum()
        return value

    def _can_cache(self, members: int) -> bool:
        size = 4 * members * (self.rows + WIDTH) * record_slots(self.architecture)
        return self.objective.function is None and size <= limits.MOVE_CACHE_BYTES

    def _nominal_costs(self) -> Costs:
        shape = self.architecture
        evaluation = costs.evaluation(shape, self.rows)
        cached = costs.cached_move(shape, self.rows) if self._can_cache(_USUAL_MEMBERS) else evaluation
        return Costs(evaluation, min(cached, evaluation), costs.validation(shape, len(self.data.validation)))


def _weight(split: Split) -> float:
    return len(split) if split.weight is None else float(split.weight.sum())
