"""Structured pruning: removes whole inputs and hidden units, first those that the others can best replace."""

from itertools import pairwise

import numpy as np

from metanet.network.architecture import Array
from metanet.training.flash.draft import Draft

# A rise in the summed loss that no row would notice.
_NEGLIGIBLE = 1e-3


class _LayerPruner:
    """Removes a layer's sources, which are the inputs or hidden units that feed it.

    As in Optimal Brain Surgeon, a removed source is replaced by its linear regression on the rest.
    """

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

    def saliencies(self) -> Array:
        """About how much the loss would rise without each source. Infinite for one that is gone, or is the last."""
        if self.kept.sum() == 1:
            return np.full(len(self.kept), np.inf)
        residual_variance = 1 / np.where(self.kept, self.precision.diagonal(), 1)
        return np.where(self.kept, self.curvature @ self.layer[:, :-1] ** 2 * residual_variance / 2, np.inf)

    def remove(self, source: int) -> None:
        column = self.precision[source] / self.precision[source, source]
        change = -np.outer(self.layer[:, source], column * self.kept)
        self.layer[:, :-1] += change
        self.layer[:, -1] -= change @ self.mean
        self.precision -= np.outer(self.precision[source], column)
        self.kept[source] = False


def shrunk(draft: Draft, most_weights: float, keep_units: bool) -> Draft:
    """Prunes the draft down to `most_weights`, and further while that costs no loss. Each layer keeps one source.

    With `keep_units`, only inputs are removed.
    """
    pruners = [_LayerPruner(draft, depth) for depth in range(len(draft.network.layers))]
    sizes = list(draft.network.architecture.sizes)
    while True:
        saliencies = [pruner.saliencies() for pruner in (pruners[:1] if keep_units else pruners)]
        per_weight_saved = [each.min() / _weights_of_source(sizes, depth) for depth, each in enumerate(saliencies)]
        depth = int(np.argmin(per_weight_saved))
        source = int(saliencies[depth].argmin())
        is_small_enough = sum((inputs + 1) * units for inputs, units in pairwise(sizes)) <= most_weights
        if saliencies[depth][source] >= (_NEGLIGIBLE if is_small_enough else np.inf):
            break
        pruners[depth].remove(source)
        if depth:
            pruners[depth - 1].curvature[source] = 0
        sizes[depth] -= 1
    # A layer's units are the next layer's sources. All outputs stay.
    kept_units = [*(pruner.kept for pruner in pruners[1:]), np.ones(sizes[-1], bool)]
    layers = [
        pruner.layer[units][:, np.append(pruner.kept, True)] for pruner, units in zip(pruners, kept_units, strict=True)
    ]
    return draft.with_layers(layers, np.flatnonzero(pruners[0].kept))


def _weights_of_source(sizes: list[int], depth: int) -> int:
    """The weights that go with one source of a layer: those that leave it and, for a hidden unit, those that enter."""
    incoming = sizes[depth - 1] + 1 if depth else 0
    return sizes[depth + 1] + incoming
