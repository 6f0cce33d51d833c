"""A policy: a network that maps a task's observations to its actions."""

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
class PolicyShape:
    """Everything about a policy but its weights.

    A recurrent policy has extra inputs, its memory: the first hidden layer's activations at the previous step.
    """

    interface: Interface
    hidden: tuple[int, ...]
    recurrent: bool

    def __repr__(self) -> str:
        # `ControlProblem.fingerprint` hashes this text. If it changed, saved checkpoints and studies would be refused.
        return f"Design(interface={self.interface!r}, hidden={self.hidden!r}, recurrent={self.recurrent!r})"

    @property
    def memory_size(self) -> int:
        return self.hidden[0] if self.recurrent else 0

    @cached_property
    def architecture(self) -> Architecture:
        inputs = self.interface.observations + self.memory_size
        return Architecture((inputs, *self.hidden, self.interface.outputs), "tanh")

    def start_range(self) -> tuple[Array, Array]:
        """Each weight's initial range: LeCun's uniform one, which gives a unit's sum the variance of one input."""
        limit = np.empty(self.architecture.dim)
        for layer in self.architecture.layers(limit):
            layer[:] = math.sqrt(3 / layer.shape[1])
        return -limit, limit

    def policy(self, weights: Array, centre: Array, scale: Array) -> "Policy":
        """A policy for raw observations, from `weights` that expect (observation - centre) / scale.

        The scaling is folded into the first layer.
        """
        weights = np.array(weights, dtype=np.float64)
        first_layer = self.architecture.layers(weights)[0]
        observation_weights, biases = first_layer[:, : len(scale)], first_layer[:, -1]
        observation_weights /= scale
        biases -= (observation_weights * centre).sum(axis=1)
        return Policy(self.architecture, weights, self.interface)


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Network):
    """Call it on an observation for the action, and call `reset` before each episode.

    Attributes:
        interface: Its observation and action spaces. Without them, it maps inputs to outputs as any `Network` does.
        report: Plain data on how it was found and how good it is, which is saved with it.
        history: The learning curve. It is not saved.
    """

    interface: Interface | None = None
    report: dict[str, Any] = field(default_factory=dict)
    history: Any = None

    def __post_init__(self) -> None:
        if self.interface is None:
            return
        inputs, *hidden, _ = self.architecture.sizes
        is_recurrent = bool(hidden) and inputs > self.interface.observations
        if self.architecture != PolicyShape(self.interface, tuple(hidden), is_recurrent).architecture:
            raise MetanetError(f"A {self.architecture} network does not fit these observations and actions.")

    def __repr__(self) -> str:
        facts = [str(self.architecture)]
        if len(self.memory):
            facts.append("recurrent")
        if isinstance(self.report.get("reward"), float):
            facts.append(f"reward {self.report['reward']:.5g}")
        return f"<Policy: {', '.join(facts)}>"

    @cached_property
    def memory(self) -> Array:
        """A recurrent policy's first hidden activations at the previous step. Empty for any other policy."""
        if self.interface is None:
            return np.zeros(0)
        return np.zeros(self.architecture.sizes[0] - self.interface.observations)

    def reset(self) -> None:
        """Clears a recurrent policy's memory, for a new episode."""
        self.memory[:] = 0

    def __call__(self, observation: Any) -> Any:
        """The action, as Gymnasium's `env.step` takes it: an int, or an array."""
        interface = self.interface
        if interface is None:
            return super().__call__(observation)
        inputs = interface.inputs(observation)
        if not np.isfinite(inputs).all():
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
        return [(layer[:, :-1].copy(), layer[:, -1].copy()) for layer in self.layers]


def load_policy(path: PathLike) -> Policy:
    return read_policy(path, Policy)
