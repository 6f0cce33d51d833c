"""Plain gradient descent, as in Bullinaria and AlYahya, "Artificial Bee Colony Training of Neural Networks"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import metanet
from metanet import MetanetError, Vector, setting
from metanet_gradient.descent import Descent


@dataclass
class Backprop(Descent):
    """Backpropagation: gradient descent at a fixed learning rate, in batch or online.

    Source: Bullinaria and AlYahya, "Artificial Bee Colony Training of Neural Networks". `rate` is one number, or a
    list with one for each layer of a network. It starts in ±`init_range`: by default the problem's range, or else
    ±0.03. There is no momentum.

    Left open by the source: `mode` is "batch", one step an epoch, unless it is set to "online", one step a row in a
    fresh random order each epoch. The rate multiplies the gradient of the loss as it is reported: a sum over rows, not
    halved. The source tunes the rate for each data set, from 1e-6 to the default here, 0.01. An online epoch costs one
    gradient, and one evaluation to score it. It restarts from a random point if it diverges or stops moving.

    Attributes:
        rate: The learning rate, or one for each layer.
        mode: Whether a step follows each epoch or each row.
    """

    rate: float | Sequence[float] = setting(0.01, above=0)
    mode: str = setting("batch", choices=("batch", "online"))

    default_range = 0.03

    def setup(self) -> None:
        super().setup()
        if self.mode == "online" and not isinstance(self.problem.source, metanet.NeuralNetProblem):
            raise MetanetError("backprop(mode='online') needs a NeuralNetProblem, which has rows to visit.")
        self.rates = self._rate_of_each_weight()

    def _rate_of_each_weight(self) -> Vector:
        if not isinstance(self.rate, Sequence):
            return np.full(self.problem.dim, float(self.rate))
        source = self.problem.source
        layers = source.architecture.layer_slices if isinstance(source, metanet.NeuralNetProblem) else []
        if not layers or len(layers) != len(self.rate):
            raise MetanetError(
                f"rate lists {len(self.rate)} rates, one a layer; this problem has {len(layers)} layers."
            )
        return np.repeat(np.array(self.rate, dtype=np.float64), [layer.stop - layer.start for layer in layers])

    def begin(self) -> None:
        self._visit(self.x, epochs=0)

    def step(self) -> None:
        before = self.x
        if self.mode == "online":
            network: Any = self.problem.source
            after = network.online_epoch(before.copy(), self.rates, self.rng.permutation(network.rows))
            # A row at a time cannot use SIMD. Saying so keeps validation as frequent as it should be.
            self.problem.charge(0, extra_work=64 * network.costs.evaluation)
        else:
            after = before - self.rates * self.slopes
        self._visit(after, epochs=1)
        if self.x.tobytes() == before.tobytes():
            self.restart()

    def _visit(self, x: Vector, epochs: int) -> None:
        self.x = x
        if self.mode == "online":
            self.f = float(self.problem.evaluate(x)[0])
            self.owe(1 + epochs * (self.problem.source.gradient_cost or 1))
        else:
            self.f, self.slopes = self.gradient(x)
        if not math.isfinite(self.f):
            self.restart()
