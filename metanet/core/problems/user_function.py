"""Calling one of the functions that a user gave to `FunctionProblem`."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Points
from metanet.core.problems.space import Space
from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import Kernel
from metanet.core.support.signatures import has_parameter, signature_of
from metanet.core.support.workers import Workers

Function = Callable[..., Any]
_CONSTRAINTS_RETURN = " that returns numbers, all 0 or less where a point is feasible"


class UserFunction:
    """Passes `x` as the function wants it: as a vector, a batch or named variables, and with the key if it takes one.

    `label` is the argument that it was given as.
    """

    def __init__(self, label: str, function: Function, space: Space | None, vectorized: bool, noisy: bool) -> None:
        if not callable(function):
            returning = _CONSTRAINTS_RETURN if label == "constraints" else ""
            raise MetanetError(f"{label} must be a function{returning}, not {function!r:.80}.")
        self.function, self.space, self.vectorized = function, space, vectorized
        variables = [] if space is None else list(space.variables)
        self.takes_key = noisy and "key" not in variables and has_parameter(function, "key")
        #: Whether `function(x)` is the whole call, for one point.
        self.takes_one_vector = space is None and not vectorized and not self.takes_key
        self.is_compiled = self.takes_one_vector and _is_numba(function)
        if space is not None:
            self._require_parameters(label, variables)

    def call(self, x: np.ndarray, key: int = 0) -> Any:
        if self.space is None:
            return self.function(x, key=key) if self.takes_key else self.function(x)
        variables = self.space.columns(x) if self.vectorized else self.space.decode(x)
        return self.function(**variables, key=key) if self.takes_key else self.function(**variables)

    def address(self) -> int | None:
        """Where compiled code can call it, if it can."""
        if not self.is_compiled:
            return None
        function = self.function.current() if isinstance(self.function, Kernel) else self.function
        return _wrapper_and_address(function)[1]

    def compiled_rows(self, points: Points, width: int, workers: Workers | None) -> Points | None:
        """Each point's `width` numbers, from compiled code. None if that cannot call it, or if any point failed.

        The caller then goes through the batch in Python, which raises the function's own error.
        """
        address = self.address()
        if address is None or (workers is not None and workers.executor):
            return None
        rows, fill = np.empty((len(points), width)), _compiled_function().fill_rows
        if workers is None:
            filled = fill(address, points, rows)
        else:
            pairs = zip(workers.split(points), workers.split(rows), strict=True)
            filled = sum(workers.map(lambda pair: fill(address, *pair), pairs))
        return rows if filled == len(rows) else None

    def _require_parameters(self, label: str, variables: list[str]) -> None:
        passed = [*variables, "key"] if self.takes_key else variables
        try:
            signature_of(self.function).bind(**dict.fromkeys(passed))
        except TypeError as error:
            names = ", ".join(f"{name}=" for name in variables)
            raise MetanetError(f"The space calls {label}({names}), which it cannot take: {error}.") from None


def _is_numba(function: Any) -> bool:
    return hasattr(function, "py_func") and not internals.options_of(function).get("forceobj")


@lru_cache(maxsize=64)
def _wrapper_and_address(function: Any) -> tuple[Any, int | None]:
    """The address holds for as long as the wrapper is kept."""
    wrapper = _compiled_function().wrapper_of(function)
    return wrapper, None if wrapper is None else wrapper.address


@cache
def _compiled_function() -> Any:
    from metanet.core.problems import compiled_function  # It imports numba.

    return compiled_function
