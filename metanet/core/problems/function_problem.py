"""A user's own function as a problem."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import (
    Points,
    Values,
    Vector,
    as_constraints,
    as_numbers,
    as_points,
    as_rows,
    as_value,
    as_vector,
    stack_constraints,
)
from metanet.core.problems.problem import KEYED_METHODS, Problem
from metanet.core.problems.space import Choice, Integer, Space, Variable
from metanet.core.problems.user_function import Function, UserFunction
from metanet.core.support.errors import MetanetError
from metanet.core.support.signatures import accepts, has_parameter
from metanet.core.support.workers import Workers, spread


class FunctionProblem(Problem):
    """Minimizes `function(x)`. It is called once for each evaluation of the budget, on its own copy of `x`.

    Args:
        function: Takes a vector and returns a number. With `space`, it takes the variables by name.
        dim: The length of the vector.
        bounds: Hard limits, (low, high), each a number or one a coordinate.
        init_range: Where to start looking, for an unbounded problem.
        integers: The indices of the coordinates that are whole numbers.
        space: In place of `dim` and `bounds`: a dict of names and their `Real`, `Integer` or `Choice`.
        constraints: A function, or a list of them, that is called like `function` and right after it. A point is
            feasible if all the numbers returned are 0 or less.
        maximize: Higher values are better. With several objectives, it may list one for each.
        noisy: One point gets different values. Each function with a parameter `key` is given the generation's.
        objectives: How many numbers `function` returns.
        vectorized: The function and the constraints take (n, dim), or an array a name, and return n rows.
        gradient: Takes one vector and returns the gradient. A value with its gradient counts as one evaluation.
        residuals: Takes one vector and returns the terms whose squares add up to the value. `lm` calls it in place
            of `function`, once a first point has shown that they do.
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
        maximize: bool | Sequence[bool] | None = None,
        noisy: bool | None = None,
        objectives: int | None = None,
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
        # What is not given stays as the class declares it.
        declared = {"maximize": maximize, "noisy": noisy, "objectives": objectives, "name": name}
        vars(self).update({option: value for option, value in declared.items() if value is not None})
        if len(self.signs) > 1:
            _refuse_beside("objectives", {"gradient": gradient, "residuals": residuals})
        elif self.signs[0] < 0:
            _refuse_beside("maximize", {"residuals": residuals})

        self.vectorized, self.function = vectorized, function
        listed = [] if constraints is None else _listed(constraints)
        self._constraints = [self._wrap("constraints", each, vectorized) for each in listed]
        self._gradient = None if gradient is None else self._wrap("gradient", gradient, False)
        self._residuals = None if residuals is None else self._wrap("residuals", residuals, False)
        for method, given in (("gradient", gradient), ("residuals", residuals), ("constraints", listed or None)):
            if given is None:
                self.withdraw(getattr(FunctionProblem, method))

    @property
    def function(self) -> Function:
        return self._function.function

    @function.setter
    def function(self, function: Function) -> None:
        self._function = self._wrap("function", function, self.vectorized)
        self.is_compiled = self._function.is_compiled

    def evaluate(
        self, candidates: ArrayLike, cutoff: object = None, workers: Workers | None = None, key: int = 0
    ) -> Values:
        points, width = as_points(candidates, self.dim), self.objectives
        if self.is_compiled:
            rows = self._function.compiled_rows(points, width, workers)
            if rows is not None:
                return rows if width > 1 else rows[:, 0]
        if not self.vectorized:
            values = np.array(spread(partial(self._value, key=key), points.copy(), workers))
            return values if width == 1 else values.reshape(-1, width)
        if workers is None:
            return self._values(points, key)
        return np.concatenate([*workers.map(partial(self._values, key=key), workers.split(points))])

    def constraints(self, candidates: Points, workers: Workers | None = None, key: int = 0) -> Points:
        if not self._constraints:
            return super().constraints(candidates)
        points = as_points(candidates, self.dim)
        if self.vectorized:
            return self._constraints_at(points, key)
        if len(points) > 1 and len(self._constraints) == 1 and self._constraints[0].is_compiled:
            width = len(self._constraints_at(points[0], key))
            rows = self._constraints[0].compiled_rows(points, width, workers) if width else None
            if rows is not None:
                return rows
        return stack_constraints(spread(partial(self._constraints_at, key=key), points, workers))

    def assess(self, candidates: Points, **options: Any) -> tuple[Any, Any]:
        workers = options.get("workers")
        if not self._constraints or self.is_compiled or (self.vectorized and workers is None):
            return super().assess(candidates, **options)
        # A constraint may read what the function has just computed, so each piece goes through both in turn.
        points = as_points(candidates, self.dim)
        pieces = workers.split(points) if workers is not None and self.vectorized else points[:, None]
        results = spread(partial(super().assess, key=options.get("key", 0)), pieces, workers)
        values, constraints = zip(*results, strict=True)
        return np.concatenate(values), stack_constraints(constraints)

    def assess_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Any]:
        if not self.inherits(FunctionProblem, method):
            return super().assess_derivative(method, x, options, key)
        # The derivative comes last, since finite differences would run the model at other points.
        values, constraints = self.assess(x[None].copy(), key=key)
        derivative = self._gradient if method == "gradient" else self._residuals
        assert derivative is not None
        return (values, derivative.call(x.copy(), key)), constraints

    def gradient(self, x: Vector, key: int = 0) -> tuple[float, Vector]:
        if self._gradient is None:
            return super().gradient(x)
        x = as_vector(x, self.dim)
        return self._value_at(x, key), as_numbers(self._gradient.call(x.copy(), key), self.dim, "The gradient")

    def residuals(self, x: Vector, key: int = 0) -> tuple[float, Vector]:
        if self._residuals is None:
            return super().residuals(x)
        x = as_vector(x, self.dim)
        return self._value_at(x, key), as_numbers(self._residuals.call(x.copy(), key), None, "residuals")

    def point_function(self) -> Function | None:
        if self.vectorized or not self.inherits(FunctionProblem, "evaluate", "constraints", "assess"):
            return None
        if self._constraints:
            return self._assess_point
        return self.function if self._function.takes_one_vector and not self.takes_key else self._function.call

    def residual_function(self) -> Function | None:
        if self._residuals is None or not self.is_plain or not self.inherits(FunctionProblem, "evaluate", "residuals"):
            return None
        return self._residuals.function

    def assess_is_outdated(self) -> bool:
        return not self.inherits(FunctionProblem, "assess") and super().assess_is_outdated()  # Ours calls them.

    def compiled_address(self) -> int | None:
        return self._function.address() if self.inherits(FunctionProblem, "evaluate", "evaluate_one") else None

    def agrees_with_evaluate(self, method: str) -> bool:
        return self.inherits(FunctionProblem, method)

    @property
    def leaves_points_alone(self) -> bool:
        return self.is_compiled or type(self) is FunctionProblem

    @property
    def takes_key(self) -> bool:
        if self._function.takes_key and not accepts(self.evaluate, "key"):
            raise MetanetError(
                f"{type(self).__name__}.evaluate must take `key` and pass it on. "
                "Otherwise the noisy function gets the same key in every call."
            )
        if self.noisy and self.space is None and has_parameter(self.function, "key") and not self._function.takes_key:
            raise MetanetError("Give noisy=True to FunctionProblem's constructor, so that the function gets its key.")
        functions = self._function, self._gradient, self._residuals, *self._constraints
        if any(function is not None and function.takes_key for function in functions):
            return True
        overridden = [method for method in KEYED_METHODS if not self.inherits(FunctionProblem, method)]
        return self.noisy and any(self.takes(method, "key") for method in overridden)

    def _wrap(self, label: str, function: Function, vectorized: bool) -> UserFunction:
        return UserFunction(label, function, self.space, vectorized, self.noisy)

    def _value(self, x: Vector, key: int) -> Any:
        """The function may keep or change `x`."""
        return as_value(self._function.call(x, key), self.objectives)

    def _values(self, points: Points, key: int) -> Values:
        returned = self._function.call(points.copy(), key)
        if self.objectives == 1:
            return as_numbers(returned, len(points), "The vectorized function")
        return as_rows(returned, len(points), self.objectives, "The vectorized function")

    def _value_at(self, x: Vector, key: int) -> float:
        if type(self).evaluate is FunctionProblem.evaluate and not self.vectorized:
            return as_value(self._function.call(x.copy(), key), 1)
        options: dict[str, Any] = {"key": key} if self.noisy and accepts(self.evaluate, "key") else {}
        return as_numbers(self.evaluate(x[None].copy(), **options), 1, "evaluate").item()

    def _constraints_at(self, x: np.ndarray, key: int) -> np.ndarray:
        """The numbers of all the constraints, for one point or, if vectorized, for a batch."""
        count = len(x) if self.vectorized else None
        parts = [as_constraints(constraint.call(x.copy(), key), count) for constraint in self._constraints]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def _assess_point(self, x: Vector, key: int = 0) -> tuple[Any, Vector]:
        return self._value(x.copy(), key), self._constraints_at(x, key)


def _refuse_beside(option: str, others: dict[str, Any]) -> None:
    for name, value in others.items():
        if value is not None:
            raise MetanetError(f"{name}= cannot go with {option}=.")


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
