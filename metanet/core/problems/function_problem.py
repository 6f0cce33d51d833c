"""A user's own function as a problem."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Points, Values, Vector, as_limits, as_numbers, as_points, as_rows
from metanet.core.problems.calling import each_value, spread
from metanet.core.problems.problem import Problem
from metanet.core.problems.space import Choice, Integer, Space, Variable
from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import Kernel
from metanet.core.support.workers import Workers

Function = Callable[..., Any]


class FunctionProblem(Problem):
    """Minimizes `function(x)`. It is called once for each evaluation of the budget, on its own copy of `x`.

    Args:
        function: Takes a vector and returns a number. With `space`, it takes the variables by name.
        dim: The length of the vector.
        bounds: Hard limits, (low, high), each a number or one a coordinate.
        init_range: Where to start looking, for an unbounded problem.
        integers: The indices of the coordinates that are whole numbers.
        space: In place of `dim` and `bounds`: a dict of names and their `Real`, `Integer` or `Choice`.
        constraints: A function, or a list of them, that is called like `function`. A point is feasible if all the
            numbers returned are 0 or less.
        maximize: Higher values are better. With several objectives, it may list one for each.
        noisy: One point gets different values. If `function` has a parameter `key`, it is given the generation's.
        objectives: How many numbers `function` returns.
        vectorized: The function and the constraints take (n, dim), or an array a name, and return n rows.
        gradient: Takes one vector and returns the gradient. A value with its gradient counts as one evaluation.
        residuals: Takes one vector and returns the terms whose squares add up to the value, for `lm`.
        name: Names the problem in studies and checkpoints. Give one to a noisy function, which rescoring cannot tell.
    """

    def __init__(
        self,
        function: Function,
        dim: int | None = None,
        bounds: Any = None,
        *,
        init_range: Any = None,
        integers: Any = None,
        space: Mapping[str, Variable] | None = None,
        constraints: Function | Sequence[Function] | None = None,
        maximize: bool | Sequence[bool] = False,
        noisy: bool = False,
        objectives: int = 1,
        vectorized: bool = False,
        gradient: Callable[[Vector], ArrayLike] | None = None,
        residuals: Callable[[Vector], ArrayLike] | None = None,
        name: str | None = None,
    ) -> None:
        if space is not None:
            vector = {"dim": dim, "bounds": bounds, "init_range": init_range, "integers": integers}
            _refuse_beside("space", vector | {"gradient": gradient, "residuals": residuals})
            self.space = Space(space)
            dim, bounds = len(space), [variable.ends for variable in space.values()]
            integers, self.choices = self.space.indices(Integer | Choice), np.array(self.space.indices(Choice), np.intp)
        elif dim is None or isinstance(dim, Mapping):
            raise MetanetError("FunctionProblem needs dim, the length of the vector, or else space={...}.")
        super().__init__(dim, bounds, init_range, integers=integers)
        self.function, self.vectorized, self.name = function, vectorized, name
        self.maximize, self.noisy, self.objectives = maximize, noisy, objectives
        if len(self.signs) > 1 or self.signs[0] < 0:
            several = {"gradient": gradient} if objectives > 1 else {}
            _refuse_beside("objectives" if several else "maximize", several | {"residuals": residuals})
        self._gradient, self._residuals = gradient, residuals
        self._constraints = [] if constraints is None else _listed(constraints)
        optional = ("gradient", gradient or abs), ("residuals", residuals or abs)
        for label, given in (("function", function), *optional, *(("constraints", g) for g in self._constraints)):
            if not callable(given):
                sign = " that returns numbers, all 0 or less where a point is feasible" * (label == "constraints")
                raise MetanetError(f"{label} must be a function{sign}, not {given!r:.80}.")
        self._keyed = noisy and "key" not in (space or ()) and "key" in _signature(function).parameters
        if type(self).evaluate is FunctionProblem.evaluate:
            self.takes_key = self._keyed
        self._takes_vectors = space is None and not vectorized
        self.is_compiled = self._takes_vectors and not self._keyed and _is_numba(function)
        self._require_callable_with("function", function, self._keyed)
        for constraint in self._constraints:
            self._require_callable_with("constraints", constraint, False)
        for method, given in (("gradient", gradient), ("residuals", residuals), ("constraints", self._constraints)):
            if not given:
                self.withdraw(getattr(FunctionProblem, method))

    def evaluate(
        self, candidates: ArrayLike, cutoff: object = None, workers: Workers | None = None, key: int = 0
    ) -> Values:
        points = as_points(candidates, self.dim)
        if (
            self.is_compiled
            and (rows := self._compiled_rows(self.function, points, self.objectives, workers)) is not None
        ):
            return rows if self.objectives > 1 else rows[:, 0]
        points = points.copy()
        if not self.vectorized:
            is_plain = workers is None and self.space is None and not self._keyed and self.objectives == 1
            values = each_value(
                self.function if is_plain else partial(self._value, key=key), points, workers, self._read
            )
            return values if self.objectives == 1 else values.reshape(-1, self.objectives)
        if workers is not None:
            pieces = _pieces(points, workers)
            return np.concatenate([*spread(partial(FunctionProblem.evaluate, self, key=key), pieces, workers)])
        values = self._call(self.function, points, key if self._keyed else None)
        if self.objectives == 1:
            return as_numbers(values, len(points), "The vectorized function")
        return as_rows(values, len(points), self.objectives, "The vectorized function")

    def evaluate_one(self, x: Vector) -> float:
        if type(self).evaluate is not FunctionProblem.evaluate:
            return super().evaluate_one(x)
        if self.vectorized:
            values = self._call(self.function, x[None].copy(), 0 if self._keyed else None)
            return as_numbers(values, 1, "The function").item()
        return self._value(x.copy())

    def constraints(self, candidates: Points, workers: Workers | None = None) -> Points:
        if not self._constraints:
            return super().constraints(candidates)
        points = as_points(candidates, self.dim)
        if self._takes_vectors and len(points) > 1 and len(self._constraints) == 1 and _is_numba(self._constraints[0]):
            width = len(self._limits(points[0]))
            if width and (table := self._compiled_rows(self._constraints[0], points, width, workers)) is not None:
                return table
        pieces: Any = points if not self.vectorized else [points] if workers is None else _pieces(points, workers)
        rows = [*spread(self._limits, pieces, workers)]
        if len(counts := {row.shape[-1] for row in rows}) > 1:
            raise MetanetError(
                f"constraints must return as many numbers each time, not {min(counts)} or {max(counts)}."
            )
        return np.concatenate(rows) if self.vectorized else np.array(rows)

    def assess(self, candidates: Points, **options: Any) -> tuple[Any, Any]:
        if (
            "workers" not in options
            or not self._constraints
            or type(self).constraints is not FunctionProblem.constraints
        ):
            return super().assess(candidates, **options)
        limits = self.constraints(candidates, options["workers"])
        return self.evaluate(candidates, **options), limits

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        if self._gradient is None:
            return super().gradient(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(self._gradient(np.array(x)), self.dim, "The gradient")

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        if self._residuals is None:
            return super().residuals(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(self._residuals(np.array(x)), None, "residuals")

    def compiled_address(self) -> int | None:
        is_own = (
            type(self).evaluate is FunctionProblem.evaluate and type(self).evaluate_one is FunctionProblem.evaluate_one
        )
        return _address(self.function) if self.is_compiled and is_own else None

    def _compiled_rows(self, function: Any, points: Points, width: int, workers: Workers | None) -> Points | None:
        """None if any point failed. Python then goes through the batch again, and raises the function's own error."""
        if not (address := _address(function)) or (workers is not None and workers.executor):
            return None
        rows, fill = np.empty((len(points), width)), _compiled_function().fill_rows
        if workers is None:
            return rows if fill(address, points, rows) == len(rows) else None
        pairs = zip(_pieces(points, workers), _pieces(rows, workers), strict=True)
        return rows if sum(workers.map(lambda pair: fill(address, *pair), pairs)) == len(rows) else None

    def _call(self, function: Function, x: np.ndarray, key: int | None = None) -> Any:
        keyed = {} if key is None else {"key": key}
        if self.space is None:
            return function(x, **keyed)
        return function(**(self.space.columns(x) if self.vectorized else self.space.decode(x)), **keyed)

    def _value(self, x: Vector, key: int = 0) -> Any:
        if self.space is None and not self._keyed:
            value = self.function(x)
        else:
            value = self._call(self.function, x, key if self._keyed else None)
        return value if isinstance(value, float) and self.objectives == 1 else self._read(value)

    def _read(self, value: Any) -> Any:
        if self.objectives > 1:
            return as_numbers(value, self.objectives, f"With objectives={self.objectives}, the function")
        if len(numbers := as_numbers(value, None, "The function")) != 1:
            hint = f" For several objectives, give objectives={len(numbers)}." * (len(numbers) > 1)
            raise MetanetError(f"The function must return 1 number, but returned {len(numbers)}.{hint}")
        return numbers[0]

    def _limits(self, x: np.ndarray) -> np.ndarray:
        """The constraints of one point or, if vectorized, of a batch."""
        count = len(x) if self.vectorized else None
        parts = [as_limits(self._call(constraint, x.copy()), count) for constraint in self._constraints]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def _require_callable_with(self, label: str, function: Function, keyed: bool) -> None:
        if self.space is not None:
            try:
                _signature(function).bind(**dict.fromkeys([*self.space.variables, *["key"] * keyed]))
            except TypeError as error:
                names = ", ".join(f"{name}=" for name in self.space.variables)
                raise MetanetError(f"The space calls {label}({names}), which it cannot take: {error}.") from None


def _refuse_beside(option: str, others: dict[str, Any]) -> None:
    for name, value in others.items():
        if value is not None:
            raise MetanetError(f"{name}= cannot go with {option}=.")


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _signature(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # Compiled code may not say what it takes.
        return inspect.signature(lambda *args, **keywords: None)


def _is_numba(function: Any) -> bool:
    return hasattr(function, "py_func") and not internals.options_of(function).get("forceobj")


@cache
def _compiled_function() -> Any:
    from metanet.core.problems import compiled_function  # It imports numba.

    return compiled_function


def _address(function: Any) -> int | None:
    wrapper = _compiled_function().wrapper_of(function.current() if isinstance(function, Kernel) else function)
    return wrapper and wrapper.address


def _pieces(points: Points, workers: Workers) -> list[Points]:
    return np.array_split(points, len(points) if workers.executor else min(workers.threads, len(points)))
