"""Taking inputs and hidden units out of a network, first those whose work the others can best take over."""

from itertools import pairwise

import numpy as np

from metanet.network.architecture import Array
from metanet.training.flash.draft import Draft

# A rise in the summed loss that no row would notice.
_NEGLIGIBLE = 1e-3


class _Sources:
    """What feeds one layer. As in Optimal Brain Surgeon, one that goes is replaced by its regression on the rest."""

    def __init__(self, draft: Draft, depth: int) -> None:
        signal, shares = draft.signals[depth], draft.row_shares(depth)
        self.mean = shares @ signal
        centred = signal - self.mean
        covariance = (centred.T * shares) @ centred
        spread = np.sqrt(covariance.diagonal() + 1e-30)
        correlation = covariance / np.outer(spread, spread) + 0.02 * np.eye(len(spread))
        self.precision = np.linalg.inv(correlation) / np.outer(spread, spread)
        self.curvature = draft.curvatures[depth].sum(axis=0)
        self.layer = draft.network.layers[depth].copy()
        self.kept = np.ones(len(spread), bool)

    def harms(self) -> Array:
        """About how much the loss would rise without each source."""
        if self.kept.sum() == 1:
            return np.full(len(self.kept), np.inf)
        left_over = 1 / np.where(self.kept, self.precision.diagonal(), 1)
        return np.where(self.kept, self.curvature @ self.layer[:, :-1] ** 2 * left_over / 2, np.inf)

    def remove(self, source: int) -> None:
        column = self.precision[source] / self.precision[source, source]
        change = -np.outer(self.layer[:, source], column * self.kept)
        self.layer[:, :-1] += change
        self.layer[:, -1] -= change @ self.mean
        self.precision -= np.outer(self.precision[source], column)
        self.kept[source] = False


def shrunk(draft: Draft, weights: float, keep_units: bool) -> Draft:
    """The draft without what does nothing, and with at most so many `weights` if one source a layer is that few."""
    layers = [_Sources(draft, depth) for depth in range(len(draft.network.layers))]
    sizes = list(draft.network.architecture.sizes)
    while True:
        harms = [layer.harms() for layer in layers[: 1 if keep_units else None]]
        saved = [sizes[depth + 1] + (sizes[depth - 1] + 1 if depth else 0) for depth in range(len(harms))]
        depth = int(np.argmin([harm.min() / count for harm, count in zip(harms, saved, strict=True)]))
        source = int(harms[depth].argmin())
        fits = sum((inputs + 1) * units for inputs, units in pairwise(sizes)) <= weights
        if harms[depth][source] >= (_NEGLIGIBLE if fits else np.inf):
            break
        layers[depth].remove(source)
        if depth:
            layers[depth - 1].curvature[source] = 0
        sizes[depth] -= 1
    units = [*(layer.kept for layer in layers[1:]), np.ones(sizes[-1], bool)]
    left = [layer.layer[kept][:, np.append(layer.kept, True)] for layer, kept in zip(layers, units, strict=True)]
    return draft.with_layers(left, np.flatnonzero(layers[0].kept))
