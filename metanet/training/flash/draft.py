"""A float ReLU network before it is quantized, with the curvatures that guide pruning and rounding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.encoding.split import Split
from metanet.network.architecture import OUTPUTS, Array, Network
from metanet.training.losses import row_losses

# A network is surer of its training rows than it will be of new ones, so its logits are divided by this.
_TEMPERATURE = 2.0
# This share of the mean curvature is added to every row's, so that no row counts for nothing.
_CURVATURE_FLOOR = 0.02


@dataclass(frozen=True, eq=False)
class Draft:
    """A network that reads only some of the encoded inputs, and its training rows.

    Attributes:
        places: The indices of the inputs that it reads. `rows` holds only those columns.
    """

    network: Network
    places: NDArray[np.intp]
    rows: Split

    def with_weights(self, weights: Array) -> "Draft":
        return replace(self, network=Network(self.network.architecture, weights))

    def with_layers(self, layers: list[Array], inputs: Any) -> "Draft":
        """A draft with new layers. `inputs` says which of the present inputs they read."""
        architecture = replace(self.network.architecture, sizes=(len(inputs), *map(len, layers)))
        rows = replace(self.rows, x=np.ascontiguousarray(self.rows.x[:, inputs]))
        return Draft(Network(architecture, np.concatenate(layers, axis=None)), self.places[inputs], rows)

    @cached_property
    def signals(self) -> list[Array]:
        """The forward pass: each layer's input, (rows, inputs), and last the output layer's sums."""
        signals = [self.rows.x.astype(np.float64)]
        for depth, layer in enumerate(self.network.layers, 1):
            sums = signals[-1] @ layer[:, :-1].T + layer[:, -1]
            signals.append(np.maximum(sums, 0) if depth < len(self.network.layers) else sums)
        return signals

    @cached_property
    def curvatures(self) -> list[Array]:
        """For each layer, the Gauss-Newton curvature of each row's loss in each unit's sum: (rows, units)."""
        layers, classifies = self.network.layers, self.rows.y.ndim == 1
        outputs = self._outputs()
        by_layer = [outputs * (1 - outputs) if classifies else np.full(outputs.shape, 2.0)]
        for depth in range(len(layers) - 1, 0, -1):
            weights = layers[depth][:, :-1]
            if classifies and depth == len(layers) - 1:
                # Raising every logit alike changes nothing, so it is the variance of a unit's weights that counts.
                curvature = np.maximum(outputs @ weights**2 - (outputs @ weights) ** 2, 0)
            else:
                curvature = by_layer[0] @ weights**2
            by_layer.insert(0, curvature * (self.signals[depth] > 0))
        row_weights = 1 if self.rows.weight is None else self.rows.weight[:, None]
        return [(each + _CURVATURE_FLOOR * each.mean(axis=0) + 1e-12) * row_weights for each in by_layer]

    @property
    def loss(self) -> float:
        """The summed squared error, or the summed cross-entropy at `_TEMPERATURE`."""
        return float(row_losses(self._outputs(), self.rows, "cross_entropy").sum())

    def row_shares(self, depth: int) -> Array:
        """Each row's share of a layer's curvature. For a classifier, the rows near a class boundary have most."""
        totals = self.curvatures[depth].sum(axis=1)
        return totals / totals.sum()

    @cached_property
    def input_scaling(self) -> tuple[Array, Array]:
        """Each input's centre and spread, with the rows weighted by `row_shares`."""
        x, shares = self.signals[0], self.row_shares(0)
        centre = shares @ x
        return centre, spread_of(x - centre, shares)

    def _outputs(self) -> Array:
        sums = self.signals[-1]
        return OUTPUTS["softmax"](sums / _TEMPERATURE) if self.rows.y.ndim == 1 else sums


def spread_of(signal: Array, shares: Array) -> Array:
    """Each column's weighted root mean square, but at least 1/100 of its largest size, so that it fits an int16."""
    spread = np.maximum(np.sqrt(shares @ signal**2), np.abs(signal).max(axis=0) / 100)
    return np.where(spread > 1e-30, spread, 1.0)
