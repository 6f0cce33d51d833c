"""A policy as one safetensors file: each layer's weights and biases, with the interface and report as metadata."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from metanet.control.interface import Interface
from metanet.core.support.archive import load_archive, require_replaceable, save_archive
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.network.architecture import Network
from metanet.network.model_file import Activations, network_tensors, plain_data, stored_network

VERSION = 1
Loaded = TypeVar("Loaded")


class _PolicyMetadata(msgspec.Struct, forbid_unknown_fields=True):
    activations: Activations
    interface: Interface | None
    report: dict[str, Any]


def write_policy(path: PathLike, network: Network, interface: Interface | None, report: dict[str, Any]) -> None:
    require_replaceable(path, "policy")
    activations = Activations(network.architecture.activation, network.architecture.output)
    metadata = _PolicyMetadata(activations, interface, report)
    record = msgspec.to_builtins(metadata, enc_hook=plain_data)
    save_archive(path, "policy", VERSION, record, network_tensors("network", network))


def read_policy(path: PathLike, build: Callable[..., Loaded]) -> Loaded:
    """Reads the file and returns `build(architecture, weights, interface, report)`."""
    _, record, tensors = load_archive(path, "policy", VERSION)
    try:
        metadata = msgspec.convert(record, _PolicyMetadata)
        network = stored_network("network", metadata.activations, tensors)
        return build(network.architecture, network.weights, metadata.interface, metadata.report)
    except (ValueError, KeyError, msgspec.ValidationError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise MetanetError(f"The policy {path} is damaged: {cause}.") from error
