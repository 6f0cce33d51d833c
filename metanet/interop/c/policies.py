"""A policy as C, in floats."""

from metanet.control.interface import Interface
from metanet.core.support.files import PathLike
from metanet.interop.c.models import FLOAT_FRAMES
from metanet.interop.c.writing import write_pair
from metanet.network.architecture import Network


def write_policy(network: Network, interface: Interface | None, path: PathLike) -> None:
    """Without an `interface`, the observation is the network's inputs and the action is its outputs."""
    inputs, *units = network.architecture.sizes
    observations = inputs if interface is None else interface.observations
    write_pair(
        path,
        "policy.c",
        "policy.h",
        networks=[network],
        interface=interface,
        observations=observations,
        memory=inputs - observations,
        first_state=interface and interface.first_state,
        choices=interface and interface.choices,
        ram=FLOAT_FRAMES + 4 * (inputs + 2 * max(units)),
    )
