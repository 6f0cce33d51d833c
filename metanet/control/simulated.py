"""A network that is scored by running it: a controller in a simulator, a player in a game."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from metanet.control.policy import Policy
from metanet.core.problems.arrays import Points, Values, Vector, as_numbers
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.network.architecture import Architecture, Network

ScoreFunction = Callable[[Network], float]


class SimulatedProblem(FunctionProblem):
    """Searches for the weights that a simulator scores best. `result.model` is a `Policy`, which can be saved.

    Args:
        sizes: The units in each layer, inputs first, such as (4, 8, 2).
        simulate: Takes a `Network`, which maps inputs to outputs when called, and returns its score. For a run to
            repeat, the same network must get the same score: fix the episodes' seeds.
        maximize: Whether a higher score is better.
        activation: That of the hidden units.
        output: That of the output units.
        validate: Scores a network on other episodes, outside the budget. `result.model` is then the best on those.
        bounds: Hard limits on the weights, (low, high).
        init_range: Where the weights start, in the same form.
        name: Names the problem in studies and checkpoints. Give one to a noisy simulator.
    """

    is_network = True

    def __init__(
        self,
        sizes: Sequence[int],
        simulate: ScoreFunction,
        *,
        maximize: bool = True,
        activation: str = "tanh",
        output: str = "linear",
        validate: ScoreFunction | None = None,
        bounds: Any = None,
        init_range: Any = None,
        name: str | None = None,
    ) -> None:
        if not callable(simulate) or not (validate is None or callable(validate)):
            raise MetanetError("simulate and validate must be functions that take a network and return its score.")
        self.architecture = Architecture(sizes, activation, output)  # type: ignore[arg-type]
        score, dim = partial(_score, simulate, self.architecture), self.architecture.dim
        super().__init__(score, dim, bounds, init_range=init_range, maximize=maximize, name=name)
        self._held_out: FunctionProblem | None = None
        if validate is None:
            self.withdraw(SimulatedProblem.validate)
        else:
            self._held_out = FunctionProblem(partial(_score, validate, self.architecture), dim, name=name)

    def validate(self, points: Points) -> tuple[Values, Values]:
        if not self._held_out:
            return super().validate(points)
        scores = self._held_out.evaluate(points)
        return scores, scores

    def model(self, x: Vector) -> Policy:
        return Policy(self.architecture, np.array(x, dtype=np.float64))

    def fingerprint(self) -> str:
        held_out = self._held_out.fingerprint() if self._held_out else False
        return digest(super().fingerprint(), self.architecture, self.signs.item(0), held_out)

    def declarations(self) -> dict[str, Any]:
        """Omits `maximize`, so that runs saved by 0.2.0 still match. The fingerprint covers it."""
        return {name: value for name, value in super().declarations().items() if name != "maximize"}


def _score(simulate: ScoreFunction, architecture: Architecture, weights: Vector) -> float:
    return as_numbers(simulate(Policy(architecture, weights)), 1, "The simulator")[0]
