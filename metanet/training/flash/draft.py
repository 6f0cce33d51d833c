"""A smooth ReLU network on its way to a chip, and how much each of its parts matters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.encoding.split import Split
from metanet.network.architecture import OUTPUTS, Array, Network
from metanet.training.report import row_losses

# A network is surer of the rows that it learnt from than it will be of new ones, so its logits are divided by this.
_SOFTENING = 2.0
# The share of the mean curvature that every row is given, so that no row counts for nothing.
_FLOOR = 0.02


@dataclass(frozen=True, eq=False)
class Draft:
    """`network` reads the encoded inputs at `places`, and `rows` holds just those."""

    network: Network
    places: NDArray[np.intp]
    rows: Split

    def with_weights(self, weights: Array) -> "Draft":
        return replace(self, network=Network(self.network.architecture, weights))

    def with_layers(self, layers: list[Array], inputs: Any) -> "Draft":
        """Other layers, which read these of its `inputs`."""
        architecture = replace(self.network.architecture, sizes=(len(inputs), *map(len, layers)))
        rows = replace(self.rows, x=np.ascontiguousarray(self.rows.x[:, inputs]))
        return Draft(Network(architecture, np.concatenate(layers, axis=None)), self.places[inputs], rows)

    @cached_property
    def signals(self) -> list[Array]:
        """What each layer is given, (rows, inputs), and last the output sums."""
        signals = [self.rows.x.astype(np.float64)]
        for depth, layer in enumerate(self.network.layers, 1):
            sums = signals[-1] @ layer[:, :-1].T + layer[:, -1]
            signals.append(np.maximum(sums, 0) if depth < len(self.network.layers) else sums)
        return signals

    @cached_property
    def curvatures(self) -> list[Array]:
        """For each layer, the Gauss-Newton curvature of each row's loss in each unit's sum: (rows, units)."""
        layers, sums = self.network.layers, self.signals[-1]
        classifies = self.rows.y.ndim == 1
        shares = OUTPUTS["softmax"](sums / _SOFTENING) if classifies else np.full(sums.shape, 2.0)
        found = [shares * (1 - shares) if classifies else shares]
        for depth in range(len(layers) - 1, 0, -1):
            weights = layers[depth][:, :-1]
            if classifies and len(found) == 1:  # Raising every logit alike changes nothing.
                spread = np.maximum(shares @ weights**2 - (shares @ weights) ** 2, 0)
            else:
                spread = found[0] @ weights**2
            found.insert(0, spread * (self.signals[depth] > 0))
        weight = 1 if self.rows.weight is None else self.rows.weight[:, None]
        return [(each + _FLOOR * each.mean(axis=0) + 1e-12) * weight for each in found]

    @property
    def loss(self) -> float:
        """The summed cross-entropy or squared error, as it might be on new rows."""
        sums = self.signals[-1]
        outputs = OUTPUTS["softmax"](sums / _SOFTENING) if self.rows.y.ndim == 1 else sums
        return float(row_losses(outputs, self.rows, "cross_entropy").sum())

    def row_shares(self, depth: int) -> Array:
        """How much each row matters to a layer. They add up to 1."""
        totals = self.curvatures[depth].sum(axis=1)
        return totals / totals.sum()

    @cached_property
    def input_scaling(self) -> tuple[Array, Array]:
        """Each input's centre and spread among the rows that matter: for a classifier, those near a boundary."""
        x, shares = self.signals[0], self.row_shares(0)
        centre = shares @ x
        return centre, spread_of(x - centre, shares)


def spread_of(signal: Array, shares: Array) -> Array:
    """Each column's root mean square, but no less than a hundredth of its reach, which must also fit an int16."""
    spread = np.maximum(np.sqrt(shares @ signal**2), np.abs(signal).max(axis=0) / 100)
    return np.where(spread > 1e-30, spread, 1.0)
