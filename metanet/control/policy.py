"""A network that acts, and the shape that it is given."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from metanet.control.interface import Interface
from metanet.control.policy_file import read_policy, write_policy
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.network.architecture import Architecture, Array, Network, WeightsAndBiases, forward_pass

# On a small contiguous matrix this takes about half as long as `@`, which matters at every step of an episode.
_dot = np.ndarray.dot


@dataclass(frozen=True)
class Design:
    """A policy's shape. A recurrent one is also given its first hidden layer's activations of the step before."""

    interface: Interface
    hidden: tuple[int, ...]
    recurrent: bool

    @property
    def memory(self) -> int:
        return self.hidden[0] if self.recurrent else 0

    @cached_property
    def architecture(self) -> Architecture:
        return Architecture((self.interface.observations + self.memory, *self.hidden, self.interface.outputs), "tanh")

    def start_range(self) -> tuple[Array, Array]:
        """For each weight, a range in which a unit's sum is about as large as one of its inputs."""
        reach = np.empty(self.architecture.dim)
        for layer in self.architecture.layers(reach):
            layer[:] = math.sqrt(3 / layer.shape[1])
        return -reach, reach

    def policy(self, weights: Array, centre: Array, scale: Array) -> "Policy":
        """The policy for raw observations that does what `weights` do for scaled ones."""
        weights = np.array(weights, dtype=np.float64)
        first = self.architecture.layers(weights)[0]
        first[:, : len(scale)] /= scale
        first[:, -1] -= (first[:, : len(scale)] * centre).sum(axis=1)
        return Policy(self.architecture, weights, self.interface)


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Network):
    """Call it on an observation for the action, and call `reset` before each episode.

    Attributes:
        interface: What it observes and does. Without one, it maps inputs to outputs as any `Network` does.
        report: Plain data on how it was found and how good it is, which is saved with it.
        history: The learning curve, which is not.
    """

    interface: Interface | None = None
    report: dict[str, Any] = field(default_factory=dict)
    history: Any = None

    def __post_init__(self) -> None:
        if (interface := self.interface) is not None:
            hidden = self.architecture.sizes[1:-1]
            is_recurrent = bool(hidden) and self.architecture.sizes[0] > interface.observations
            if self.architecture != Design(interface, hidden, is_recurrent).architecture:
                raise MetanetError(f"A {self.architecture} network does not fit these observations and actions.")

    def __repr__(self) -> str:
        reward = f", reward {self.report['reward']:.5g}" if isinstance(self.report.get("reward"), float) else ""
        return f"<Policy: {self.architecture}{', recurrent' * bool(len(self.memory))}{reward}>"

    @cached_property
    def memory(self) -> Array:
        """A recurrent policy's first hidden layer at the last step. Otherwise it is empty."""
        return np.zeros(0 if self.interface is None else self.architecture.sizes[0] - self.interface.observations)

    def reset(self) -> None:
        """Forgets the episode so far."""
        self.memory[:] = 0

    def __call__(self, observation: Any) -> Any:
        """The action, as Gymnasium's `env.step` takes it: an int, or an array."""
        if (interface := self.interface) is None:
            return super().__call__(observation)
        if not np.isfinite(inputs := interface.inputs(observation)).all():
            raise MetanetError(f"A policy cannot act on an observation that is not finite: {inputs}.")
        action = self.act(inputs)
        return action if interface.choices else action.astype(interface.action_type).reshape(interface.shape)

    def act(self, inputs: Array) -> Any:
        """The action for an observation that `Interface.inputs` has already converted. Nothing is checked."""
        assert self.interface is not None
        memory = None
        if len(self.memory):
            memory = self.memory
            inputs = np.concatenate([inputs, memory])
        sums = forward_pass(self._contiguous_layers, np.tanh, inputs, memory, _dot)
        return self.interface.action(sums)

    def save(self, path: PathLike) -> None:
        """Writes one safetensors file, which `load_model` opens. If that fails, any file that was there stays whole."""
        write_policy(path, self, self.interface, self.report)

    def export(self, path: PathLike) -> None:
        """Writes C, with a header beside it, if `path` ends in .c; or ONNX, from `observation` to `action`."""
        from metanet.interop.exporting import export_policy

        export_policy(self, self.interface, path)

    @cached_property
    def _contiguous_layers(self) -> list[WeightsAndBiases]:
        return [(weights.copy(), biases.copy()) for weights, biases in self._weights_and_biases]


def load_policy(path: PathLike) -> Policy:
    return read_policy(path, Policy)
