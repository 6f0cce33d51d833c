"""Prunes the hidden units that a penalty has switched off, so that a model predicts faster."""

from dataclasses import replace

import numpy as np

from metanet.network.architecture import ACTIVATIONS, Array, Network

_NEGLIGIBLE = 1e-3


def pruned(network: Network, centre: Array, deviation: Array) -> Network:
    """Removes the units that hardly move the next layer while each input stays within `deviation` of its `centre`."""
    layers = [layer.copy() for layer in network.layers]
    activation = ACTIVATIONS[network.architecture.activation]
    for depth in range(len(layers) - 1):
        layer, following = layers[depth], layers[depth + 1]
        centre = activation(layer[:, :-1] @ centre + layer[:, -1])
        # No activation is steeper than 1, so a unit varies at most as much as its sum.
        deviation = np.abs(layer[:, :-1]) @ deviation
        effect = deviation * np.abs(following[:, :-1]).max(axis=0)
        kept = effect >= min(_NEGLIGIBLE, effect.max())
        # A removed unit is nearly constant, so its output moves into the next layer's biases.
        following[:, -1] += following[:, :-1][:, ~kept] @ centre[~kept]
        layers[depth], layers[depth + 1] = layer[kept], following[:, np.append(kept, True)]
        centre, deviation = centre[kept], deviation[kept]
    sizes = network.architecture.sizes[0], *map(len, layers)
    return Network(replace(network.architecture, sizes=sizes), np.concatenate([layer.ravel() for layer in layers]))
