"""A network's shape, and the network that a weight vector makes of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError, unknown_name

Array = NDArray[np.float64]
Hidden = int | Iterable[int] | None
#: A layer's weights, (units, inputs), and its biases, (units,).
WeightsAndBiases = tuple[Array, Array]


def _sigmoid(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * z)


def _softmax(z: Array) -> Array:
    powers = np.exp(z - z.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "step": lambda z: (z > 0).astype(z.dtype),
}
OUTPUTS: dict[str, Callable[[Array], Array]] = {**ACTIVATIONS, "softmax": _softmax, "linear": lambda z: z}


def default_hidden(outputs: int) -> int:
    """The hidden layer's width in `train` and `compare`, when an algorithm is named and `hidden` is not given."""
    return max(6, outputs)


def hidden_sizes(hidden: Hidden) -> tuple[int, ...]:
    """Reads `hidden=`: one width, several, or 0 or () for no hidden layer."""
    if not isinstance(hidden, Iterable) and hidden in (None, 0):
        return ()
    sizes = tuple(hidden) if isinstance(hidden, Iterable) else (hidden,)
    if not all(isinstance(size, Integral) and not isinstance(size, bool) and size > 0 for size in sizes):
        raise MetanetError(f"hidden must be a positive whole number, a list of them, or 0 for none; got {hidden!r}.")
    return tuple(int(size) for size in sizes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Architecture:
    """Units in each layer, inputs first, with the hidden and output activations.

    A weight vector runs layer by layer and unit by unit: a unit's incoming weights, then its bias.
    """

    sizes: tuple[int, ...]
    activation: str = "sigmoid"
    output: str = "linear"

    def __post_init__(self) -> None:
        if not isinstance(self.sizes, list | tuple) or len(self.sizes) < 2:
            raise MetanetError(f"sizes must list the inputs, any hidden layers and the outputs; got {self.sizes!r}.")
        if len(self.sizes) - 2 > limits.HIDDEN_LAYERS:
            raise MetanetError(f"A network can have at most {limits.HIDDEN_LAYERS} hidden layers.")
        object.__setattr__(self, "sizes", hidden_sizes(self.sizes))
        for kind, name, known in (("activation", self.activation, ACTIVATIONS), ("output", self.output, OUTPUTS)):
            if not isinstance(name, str) or name not in known:
                raise unknown_name(kind, name, known)

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @cached_property
    def layer_slices(self) -> list[slice]:
        """Where each layer lies in the weight vector."""
        counts = ((inputs + 1) * units for inputs, units in pairwise(self.sizes))
        return [slice(start, end) for start, end in pairwise(accumulate(counts, initial=0))]

    @property
    def dim(self) -> int:
        """The number of weights, biases included."""
        return self.layer_slices[-1].stop

    @property
    def connections(self) -> Array:
        """1 for each weight that joins two units, and 0 for each bias."""
        mask = np.ones(self.dim)
        for layer in self.layers(mask):
            layer[:, -1] = 0
        return mask

    def layers(self, weights: Array) -> list[Array]:
        """Views of a weight vector, each (units, inputs + 1) with the biases in the last column."""
        return [weights[span].reshape(units, -1) for span, units in zip(self.layer_slices, self.sizes[1:], strict=True)]


def forward_pass(
    layers: list[WeightsAndBiases],
    activation: Callable[[Array], Array],
    inputs: Array,
    first_hidden: Array | None = None,
    multiply: Callable[[Array, Array], Array] = np.matmul,
) -> Array:
    """The output units' weighted sums.

    Args:
        layers: From the first hidden layer to the output layer.
        activation: That of the hidden units.
        inputs: One example, (inputs,), or a column for each of several, (inputs, examples).
        first_hidden: An array that receives the first hidden layer's activations.
        multiply: The matrix product.
    """
    signal = inputs
    for depth, (weights, biases) in enumerate(layers):
        if depth > 0:
            signal = activation(signal)
            if first_hidden is not None and depth == 1:
                first_hidden[...] = signal
        signal = multiply(weights, signal)
        # Adding in place saves time on a batch, but costs time on one example.
        if signal.ndim == 1:
            signal = signal + biases
        else:
            signal += biases[:, None]
    return signal


@dataclass(frozen=True, eq=False)
class Network:
    """An architecture with its weights. Call it on one row of inputs, or on many."""

    architecture: Architecture
    weights: Array

    @cached_property
    def layers(self) -> list[Array]:
        """Each layer as (units, inputs + 1), with the biases in the last column."""
        return self.architecture.layers(np.asarray(self.weights, dtype=np.float64))

    def sums(self, inputs: ArrayLike) -> Array:
        """The output units' weighted sums. They still rank the classes where saturated outputs tie."""
        # A column for each example: NumPy is slow along a short last axis.
        columns = np.asarray(inputs, dtype=np.float64, order="F").T
        layers = [(layer[:, :-1], layer[:, -1]) for layer in self.layers]
        return forward_pass(layers, ACTIVATIONS[self.architecture.activation], columns).T

    def __call__(self, inputs: ArrayLike) -> Array:
        return OUTPUTS[self.architecture.output](self.sums(inputs))
