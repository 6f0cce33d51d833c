"""A model as one safetensors file: each layer's weights and biases, with the encoding and report as metadata."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
import numpy as np

from metanet.core.support.archive import load_archive, require_replaceable, save_archive
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.data.encoding.encoding import Encoding
from metanet.network.architecture import Architecture, Array, Network
from metanet.network.integer import IntegerInputs, IntegerNetwork

# Version 2 added a category's spellings, one-hot targets and integer networks; version 3, a number's unit and dates
# without a trend. Older versions read as they are.
VERSION = 3
Opened = TypeVar("Opened")
_INPUT_TENSORS = ("places", "centres", "gains")


class Activations(msgspec.Struct, forbid_unknown_fields=True):
    hidden: str
    output: str


class _Integer(msgspec.Struct, forbid_unknown_fields=True):
    shifts: tuple[int, ...]
    step: float


class _Content(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    networks: list[Activations]
    encoding: Encoding
    report: dict[str, Any]
    #: An integer network is always a model's only one.
    integer: _Integer | None = None


def write_model(path: PathLike, networks: Sequence[Network], encoding: Encoding, report: dict[str, Any]) -> None:
    """Replaces a model at `path` only once the new one is whole, and any other file never."""
    require_replaceable(path, "model")
    tensors: dict[str, Any] = {}
    for member, network in enumerate(networks):
        tensors |= network_tensors(f"network{member}", network)
    activations = [Activations(net.architecture.activation, net.architecture.output) for net in networks]
    content = _Content(activations, encoding, report)
    if isinstance(first := networks[0], IntegerNetwork):
        content.integer = _Integer(first.shifts, first.step)
        tensors = {name: tensor.astype(np.int16) for name, tensor in tensors.items()}
        for part in _INPUT_TENSORS:
            tensors[f"network0.inputs.{part}"] = np.ascontiguousarray(getattr(first.inputs, part))
    save_archive(path, "model", VERSION, msgspec.to_builtins(content, enc_hook=plain_data), tensors)


def read_model(path: PathLike, build: Callable[[list[Network], Encoding, dict[str, Any]], Opened]) -> Opened:
    """What `build` makes of the file's networks, encoding and report."""
    _, record, tensors = load_archive(path, "model", VERSION)
    try:
        content = msgspec.convert(record, _Content)
        networks = [
            stored_network(f"network{n}", activations, tensors) for n, activations in enumerate(content.networks)
        ]
        if (integer := content.integer) is not None:
            inputs = IntegerInputs(content.encoding.inputs, *(tensors[f"network0.inputs.{x}"] for x in _INPUT_TENSORS))
            networks = [
                IntegerNetwork(n.architecture, n.weights, inputs, integer.shifts, integer.step) for n in networks
            ]
        return build(networks, content.encoding, content.report)
    except (ValueError, KeyError, msgspec.ValidationError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise MetanetError(f"The model {path} is damaged: {cause}.") from error


def network_tensors(name: str, network: Network) -> dict[str, Array]:
    if not np.isfinite(network.weights).all():
        raise MetanetError("Cannot save a model whose weights are not finite.")
    tensors = {}
    for depth, layer in enumerate(network.layers):
        tensors[f"{name}.layer{depth}.weight"] = np.ascontiguousarray(layer[:, :-1])
        tensors[f"{name}.layer{depth}.bias"] = np.ascontiguousarray(layer[:, -1])
    return tensors


def stored_network(name: str, activations: Activations, tensors: dict[str, Array]) -> Network:
    layers: list[Array] = []
    while (layer := f"{name}.layer{len(layers)}") + ".weight" in tensors or not layers:
        layers.append(np.column_stack([tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]]).astype(np.float64))
    sizes = (layers[0].shape[1] - 1, *map(len, layers))
    weights = np.concatenate(layers, axis=None)
    if [part.shape for part in layers] != [(units, inputs + 1) for inputs, units in pairwise(sizes)]:
        raise ValueError("its layers do not fit together")
    if not np.isfinite(weights).all():
        raise ValueError("its weights are not finite")
    return Network(Architecture(sizes, activations.hidden, activations.output), weights)


def plain_data(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise MetanetError(f"A model's report must be plain data; it holds a {type(value).__name__}.")
