"""One smooth network, fitted by L-BFGS: the step that `auto` repeats."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.data.dataset import Dataset
from metanet.data.encoding import inputs
from metanet.data.encoding.split import Split
from metanet.network import costs
from metanet.network.architecture import Architecture, Array, Network
from metanet.network.objective import Objective
from metanet.network.problem import GRADIENT_COST, NeuralNetProblem
from metanet.training.ledger import Ledger
from metanet.training.pruning import pruned
from metanet.training.report import row_losses

_LARGE_BYTES = 2**26


@dataclass(frozen=True)
class Candidate:
    """A kind of network and a way to fit it.

    Attributes:
        level: The penalty's strength is 10^(level/2).
        scaling: "numbers" standardises all inputs but two-valued ones, "all" those too, and "none" only centres them.
        cap: A limit on the output weights. It drives hidden units to saturate, with a wide margin.
        sweeps: One-weight moves for each weight, where a search follows the smooth fit.
    """

    hidden: tuple[int, ...]
    activation: str
    penalty: str
    level: int = 0
    iterations: int = 200
    scaling: str = "numbers"
    cap: float | None = None
    sweeps: float = 0

    @property
    def penalties(self) -> dict[str, Any]:
        return {self.penalty: 10 ** (self.level / 2)}

    def __str__(self) -> str:
        shape = f"{'+'.join(map(str, self.hidden))} {self.activation} units" if self.hidden else "no hidden layer"
        cap = "" if self.cap is None else f", output weights within ±{self.cap:g}"
        return f"{shape}, {self.penalty.upper()} {self.penalties[self.penalty]:.2g}{cap}"


class Rows:
    """Rows to fit on. `name` tells them from other subsets in a checkpoint."""

    def __init__(self, name: Any, data: Dataset, split: Split) -> None:
        nothing = split.take(slice(0, 0))
        self.name, self.data = (name, len(split)), replace(data, train=split, validation=nothing, test=nothing)
        self._scaled: dict[str, tuple[Dataset, Vector, Vector]] = {}
        self._weighted: Rows | None = None

    def __len__(self) -> int:
        return len(self.data.train)

    def scaled(self, scaling: str) -> tuple[Dataset, Vector, Vector]:
        """The rows with their inputs scaled, and the centres and scales.

        A penalty treats all weights alike, so it needs inputs of like size; but scaling a rare flag up inflates noise.
        """
        if scaling not in self._scaled:
            centre, deviation, span, is_flag = self.statistics
            scale = np.where(
                (span == 0) | (scaling == "none"), 1, np.where(is_flag & (scaling != "all"), span, deviation)
            )
            x = inputs.standardised(self.data.train.x, centre.astype(np.float32), scale.astype(np.float32))
            if 4 * x.size > _LARGE_BYTES:
                self._scaled.clear()
            self._scaled[scaling] = replace(self.data, train=replace(self.data.train, x=x)), centre, scale
        return self._scaled[scaling]

    def weighted(self, class_weights: Array | None) -> "Rows":
        """These rows, each weighted by its class as well."""
        if class_weights is not None and self._weighted is None:
            split = self.data.train
            weight = class_weights[split.y] * (1 if split.weight is None else split.weight)
            self._weighted = Rows(
                self.name, self.data, replace(split, weight=(weight / weight.mean()).astype(np.float32))
            )
            self._weighted.statistics = self.statistics
        return self._weighted or self

    def sample(self, count: int, rng: np.random.Generator) -> "Rows":
        if count >= len(self):
            return self
        return Rows("sample", self.data, self.data.train.take(np.sort(rng.choice(len(self), count, replace=False))))

    def pruned(self, network: Network) -> Network:
        centre, deviation, _, _ = self.statistics
        return pruned(network, centre, deviation)

    @cached_property
    def statistics(self) -> tuple[Vector, Vector, Vector, np.ndarray]:
        """Each input's centre, deviation and span, and whether it has only two values."""
        low, high, mean, deviation, is_flag = inputs.statistics(self.data.train.x)
        # Zeros are skipped by the kernels, so a sparse flag is not centred.
        centre = np.where(is_flag & (np.abs(mean) < 0.1 * (high - low)), 0, mean)
        return centre, deviation, (high - low).astype(np.float64), is_flag


class Fitter:
    """Fits candidates on a smooth `loss`. Networks come back for the unscaled inputs."""

    def __init__(self, ledger: Ledger, data: Dataset, loss: str) -> None:
        self.ledger, self.loss = ledger, loss
        #: The last network fitted, for a run that ends before it has anything better.
        self.latest: tuple[Candidate, Network] | None = None
        self._inputs, self._outputs = data.inputs, data.outputs
        self._output = Objective.read(loss, len(data.encoding.classes)).output

    def architecture(self, candidate: Candidate) -> Architecture:
        return Architecture((self._inputs, *candidate.hidden, self._outputs), candidate.activation, self._output)

    def cost(self, candidate: Candidate, rows: int, fits: int = 1) -> tuple[float, int]:
        """Nominal microseconds, and evaluations."""
        per_iteration = costs.lbfgs_iteration(self.architecture(candidate), rows)
        return fits * candidate.iterations * per_iteration, fits * GRADIENT_COST * candidate.iterations

    def adapt(self, kinds: list[Candidate]) -> list[Candidate]:
        """The kinds of network to try, given the usual ones."""
        return kinds

    def variations(self, leader: Candidate) -> list[Candidate]:
        """Other ways to fit the leading candidate."""
        # Lightly penalised networks are poor alone, but differ most from each other, which an average rewards.
        return [replace(leader, level=leader.level - 2)]

    def problem(self, data: Dataset, candidate: Candidate, bounds: Any) -> NeuralNetProblem:
        hidden, activation = candidate.hidden, candidate.activation
        return NeuralNetProblem(
            data, hidden, activation=activation, loss=self.loss, bounds=bounds, **candidate.penalties
        )

    def fit(self, candidate: Candidate, rows: Rows, repeat: Any = 0, start: Network | None = None) -> Network:
        """A network from a random start, which `repeat` varies, or from `start`."""
        architecture = self.architecture(candidate)
        data, centre, scale = rows.scaled(candidate.scaling)

        key = replace(candidate, sweeps=0), rows.name, repeat, start and start.weights
        if start is None:
            x0, rng = np.zeros(architecture.dim), self.ledger.generator(key)
            for layer in architecture.layers(x0):
                layer[:, :-1] = rng.uniform(-1, 1, layer[:, :-1].shape) * np.sqrt(6 / sum(layer.shape))
        else:
            x0 = rescaled(architecture, start.weights, -centre / scale, 1 / scale)
        reach = np.full(architecture.dim, np.inf)
        architecture.layers(reach)[-1][:, :-1] = candidate.cap or np.inf
        problem = self.problem(data, candidate, (-reach, reach) if candidate.cap else None)
        work, evaluations = Fitter.cost(self, candidate, len(rows))
        found = self.ledger.run(key, (problem, x0.clip(-reach, reach)), "lbfgs", evaluations, work)
        self.latest = candidate, Network(architecture, rescaled(architecture, found, centre, scale))
        return self.latest[1]

    def held_out_loss(
        self, candidate: Candidate, networks: list[Network], splits: list[Split], outputs: Array, held_out: Split
    ) -> float:
        """What candidates are ranked by. The floor stops one confident mistake from deciding."""
        return float(row_losses(outputs, held_out, "cross_entropy", floor=1e-4).mean())


def rescaled(architecture: Architecture, weights: Vector, centre: Vector, scale: Vector) -> Vector:
    """Weights that do for x what `weights` do for (x − centre) / scale."""
    weights = weights.copy()
    first = architecture.layers(weights)[0]
    first[:, :-1] /= scale
    first[:, -1] -= (first[:, :-1] * centre).sum(axis=1)
    return weights
