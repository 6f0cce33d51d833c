"""The problems that the laws run on."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Values, Vector
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.problem import Problem
from metanet.core.running.result import Result

CENTRE = np.array([1.7, -2.3, 0.9, 3.1, -1.2, 2.6, -3.4, 0.4])


class Probe(FunctionProblem):
    """A sphere with its minimum off centre, a gradient and residuals. It logs each point and value.

    `distort(value, x, calls)` replaces the value, given the number of calls before this one.
    """

    def __init__(
        self,
        distort: Callable[[float, Vector, int], float] | None = None,
        dim: int = 5,
        bounds: Any = (-5, 5),
        init_range: Any = None,
        **kind: Any,
    ) -> None:
        self.distort, self.centre = distort, CENTRE[:dim]
        self.points: list[Vector] = []
        self.values: list[float] = []
        super().__init__(
            self._logged,
            dim,
            bounds,
            init_range=init_range,
            gradient=self._slope,
            residuals=self._offset,
            name="probe",
            **kind,
        )

    def residual_function(self) -> None:
        """Every evaluation must reach the log."""

    def sphere(self, x: Vector) -> float:
        offset = self._offset(x)
        return float(offset @ offset)

    def _offset(self, x: Vector) -> Vector:
        return x - self.centre

    def _slope(self, x: Vector) -> Vector:
        return 2 * self._offset(x)

    def _logged(self, x: Vector) -> float:
        value = self.sphere(x) if self.distort is None else self.distort(self.sphere(x), x, len(self.values))
        self.points.append(x)
        self.values.append(value)
        return value


class Valley(Probe):
    """Takes a gradient method hundreds of steps, where the sphere takes two, so a slip in resuming shows."""

    def _offset(self, x: Vector) -> Vector:
        z = x - self.centre
        return np.concatenate([z[1:] - z[:-1] ** 2, 0.01 * z])

    def _slope(self, x: Vector) -> Vector:
        z = x - self.centre
        floor = z[1:] - z[:-1] ** 2
        return 2e-4 * z + np.append(0, 2 * floor) - np.append(4 * z[:-1] * floor, 0)


class CutsOff(Valley):
    """Gives +inf for every value above its cutoff, as a network does."""

    def evaluate(self, candidates: ArrayLike, cutoff: Any = None, workers: object = None, key: int = 0) -> Values:
        values = super().evaluate(candidates)
        return values if cutoff is None else np.where(values > cutoff, np.inf, values)


class Noisy(Probe):
    """Its noise repeats for one key, so that runs on it can be compared bit for bit."""

    def __init__(self) -> None:
        super().__init__(noisy=True)
        self.keys: list[int] = []

    def _logged(self, x: Vector, key: int = 0) -> float:
        self.points.append(x)
        self.keys.append(key)
        self.values.append(self.sphere(x) + math.sin(key % 2**20 + 1e3 * x.sum()))
        return self.values[-1]


class TwoBowls(FunctionProblem):
    """Two objectives, a whole number and a constraint. It logs the objectives of each feasible point."""

    def __init__(self) -> None:
        self.calls = 0
        self.feasible: list[tuple[float, float]] = []
        super().__init__(self._logged, 5, (-5, 5), integers=[4], objectives=2, constraints=lambda x: x[0] - 1)

    def _logged(self, x: Vector) -> tuple[float, float]:
        values = float(np.sum((x - CENTRE[:5]) ** 2)), float(np.sum((x - CENTRE[:5] + 2) ** 2))
        self.calls += 1
        self.feasible += [values] if x[0] <= 1 else []
        return values


@cache
def network() -> Problem:
    """A 4-3-3 network on 48 training rows, with validation. It takes the compiled paths that functions never reach."""
    from metanet.data.dataset import Dataset
    from metanet.network.problem import NeuralNetProblem

    labels = np.arange(72) % 3
    x = np.random.default_rng(0).normal(size=(72, 4)) + 1.5 * np.eye(4)[labels]
    data = Dataset.from_arrays(x[:48], labels[:48], task="classification", validation=(x[48:], labels[48:]))
    return NeuralNetProblem(data, hidden=3)


def outcome(result: Result) -> tuple[Any, ...]:
    """What two runs must share to count as the same, bit for bit."""
    front = () if result.front is None else (result.front.x, result.front.f)
    arrays = result.x, np.array(result.f), result.chosen, *result.population, *front
    return result.evaluations, result.violation, *(array.tobytes() for array in arrays)
