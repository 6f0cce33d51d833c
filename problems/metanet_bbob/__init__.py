"""The 24 noiseless functions of BBOB (Hansen, Finck, Ros and Auger, 2009), computed by the `ioh` library."""

from numbers import Integral
from typing import Any

import metanet
from metanet import FunctionProblem, MetanetError, Points, Values

# Building a function takes time that grows with the cube of its dimension.
MOST_DIMENSIONS = 1_000


class Gap:
    """A function's height above its optimum. Another process builds it anew, since `ioh` cannot pickle."""

    def __init__(self, function: int, dim: int, instance: int) -> None:
        self.identity = function, instance, dim
        try:
            import ioh
        except ImportError:
            raise MetanetError('The bbob problems need the ioh library: pip install "metanet-opt[bbob]".') from None
        self.function: Any = ioh.get_problem(*self.identity)
        self.lowest = self.function.optimum.y

    def __call__(self, x: Points) -> Values:
        return self.function(x) - self.lowest

    def __reduce__(self) -> tuple[Any, ...]:
        function, instance, dim = self.identity
        return Gap, (function, dim, instance)


def bbob(function: int = 1, dim: int = 10, instance: int = 1) -> FunctionProblem:
    """One of BBOB's 24 functions in ±5, less its optimal value. Needs the `bbob` extra.

    Each `instance` moves and rotates the function in another way.
    """
    limits = {"function": (function, 1, 24), "dim": (dim, 2, MOST_DIMENSIONS), "instance": (instance, 1, 100_000)}
    for name, (value, low, high) in limits.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or not low <= value <= high:
            raise MetanetError(f"bbob's {name} must be a whole number from {low} to {high:,}; got {value!r}.")
    name = f"bbob(function={function}, dim={dim}, instance={instance})"
    return FunctionProblem(Gap(function, dim, instance), dim, (-5, 5), vectorized=True, name=name)


@metanet.hookimpl
def register_problems(register: metanet.Register) -> None:
    register("bbob", bbob)
