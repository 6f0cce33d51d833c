"""The rows that a network is fitted on, and the scaling of their inputs."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Vector
from metanet.data.dataset import Dataset
from metanet.data.encoding import inputs
from metanet.data.encoding.split import Split
from metanet.network.architecture import Architecture, Array, Network
from metanet.training.pruning import pruned

# Of inputs larger than this, only one scaled copy is cached.
_LARGE_BYTES = 2**26


class InputStatistics(NamedTuple):
    """Each array has an entry for each input. `span` is its largest value less its smallest."""

    centre: Vector
    deviation: Vector
    span: Vector
    is_binary: NDArray[np.bool_]


class Rows:
    """A subset of the rows, as the training split of a `Dataset` whose other splits are empty.

    `name` goes into the seed of each fit on these rows, and into its key in a checkpoint.
    """

    def __init__(self, name: Any, data: Dataset, split: Split) -> None:
        empty = split.take(slice(0, 0))
        self.name = name, len(split)
        self.data = replace(data, train=split, validation=empty, test=empty)
        self._scaled: dict[str, tuple[Dataset, Vector, Vector]] = {}
        self._weighted: Rows | None = None

    def __len__(self) -> int:
        return len(self.data.train)

    def scaled(self, scaling: str) -> tuple[Dataset, Vector, Vector]:
        """The data with each input x as (x − centre) / scale, the centres, and the scales. See `Candidate.scaling`.

        A penalty treats all weights alike, so it needs inputs of like size. But standardising a binary input that is
        seldom set inflates its noise.
        """
        if scaling not in self._scaled:
            centre, deviation, span, is_binary = self.statistics
            scale = np.where(is_binary & (scaling != "all"), span, deviation)
            scale = np.where((span == 0) | (scaling == "none"), 1, scale)
            x = inputs.standardised(self.data.train.x, centre.astype(np.float32), scale.astype(np.float32))
            if 4 * x.size > _LARGE_BYTES:
                self._scaled.clear()
            self._scaled[scaling] = replace(self.data, train=replace(self.data.train, x=x)), centre, scale
        return self._scaled[scaling]

    def weighted(self, class_weights: Array | None) -> "Rows":
        """These rows, with each one's weight multiplied by its class's. The first weights given are cached."""
        if class_weights is not None and self._weighted is None:
            split = self.data.train
            weight = class_weights[split.y] * (1 if split.weight is None else split.weight)
            weight = (weight / weight.mean()).astype(np.float32)
            self._weighted = Rows(self.name, self.data, replace(split, weight=weight))
            self._weighted.statistics = self.statistics
        return self._weighted or self

    def sample(self, count: int, rng: np.random.Generator) -> "Rows":
        if count >= len(self):
            return self
        chosen = np.sort(rng.choice(len(self), count, replace=False))
        return Rows("sample", self.data, self.data.train.take(chosen))

    def pruned(self, network: Network) -> Network:
        """The network without the hidden units that have no effect on inputs like these."""
        return pruned(network, self.statistics.centre, self.statistics.deviation)

    @cached_property
    def statistics(self) -> InputStatistics:
        low, high, mean, deviation, is_binary = inputs.statistics(self.data.train.x)
        # The kernels skip zeros, so a binary input that is mostly 0 is not centred.
        centre = np.where(is_binary & (np.abs(mean) < 0.1 * (high - low)), 0, mean)
        return InputStatistics(centre, deviation, (high - low).astype(np.float64), is_binary)


def for_raw_inputs(architecture: Architecture, weights: Vector, centre: Vector, scale: Vector) -> Vector:
    """Converts weights for the inputs (x − centre) / scale into weights that give the same outputs for x."""
    weights = weights.copy()
    first = architecture.layers(weights)[0]
    first[:, :-1] /= scale
    first[:, -1] -= (first[:, :-1] * centre).sum(axis=1)
    return weights


def for_scaled_inputs(architecture: Architecture, weights: Vector, centre: Vector, scale: Vector) -> Vector:
    """The inverse of `for_raw_inputs`."""
    return for_raw_inputs(architecture, weights, -centre / scale, 1 / scale)
