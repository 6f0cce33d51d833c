"""Points in the forms that DEAP's operators take. Importing this imports DEAP."""

from array import array
from typing import Any

import numpy as np
from deap import base

from metanet import Points, Values


class Loss(base.Fitness):
    weights = (-1.0,)

    def __init__(self, wvalues: tuple[float, ...] = ()) -> None:
        self.wvalues = wvalues  # DEAP's own constructor checks `weights` each time, at ten times the cost.


class Packed(array):  # type: ignore[type-arg]
    """Copies as fast as a NumPy array, but its slices are copies, as DEAP's crossovers need."""

    __slots__ = ("fitness", "score")
    fitness: Loss
    score: tuple[float, ...]  # The fitness's values, which a tournament compares without a call into Python.


class Listed(list[float]):
    fitness: Loss


class Arrayed(np.ndarray):
    """Its slices are copies. DEAP's crossovers swap slices, and with views both children would get the same genes."""

    fitness: Loss

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return item.copy() if isinstance(index, slice) else item


def make(kind: type, genes: Any, wvalues: tuple[float, ...]) -> Any:
    """An individual of this kind with its own copy of `genes`, a NumPy array or another individual."""
    individual: Any
    if kind is Packed:
        individual = Packed("d", genes if type(genes) is Packed else genes.tobytes())
        individual.score = wvalues
    elif kind is Listed:
        individual = Listed(genes if isinstance(genes, list) else genes.tolist())
    else:
        individual = np.array(genes).view(Arrayed)
    individual.fitness = Loss(wvalues)
    return individual


def clone(individual: Any) -> Any:
    return make(type(individual), individual, individual.fitness.wvalues)


def from_points(kind: type, x: Points, f: Values) -> list[Any]:
    return [make(kind, point, (-value,)) for point, value in zip(x, f.tolist(), strict=True)]


def as_rows(individuals: list[Any]) -> Points:
    if type(individuals[0]) is Packed:
        return np.frombuffer(bytearray().join(individuals)).reshape(len(individuals), -1)
    return np.array(individuals, dtype=np.float64)
