"""Calling the problem: a batch at a time or a point at a time, with the noise key, and on any workers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from metanet.core.evaluation.batch import Batch
from metanet.core.evaluation.keys import Keys
from metanet.core.evaluation.outputs import Outputs, Returned
from metanet.core.problems.arrays import Points, Values, Vector, as_numbers
from metanet.core.support.errors import MetanetError
from metanet.core.support.state import SavedState
from metanet.core.support.workers import Workers

Join = Callable[[list[Any]], Returned]
_RETURNS = {
    "gradient": ("value", "gradient"),
    "residuals": ("value", "residuals"),
    "normal_equations": ("value", "JᵀJ", "Jᵀr"),
}
_SEQUENCES = tuple, list
_NO_OPTIONS: dict[str, Any] = {}


class Evaluator:
    """Gives the problem each batch whole. `bool(workers)` changes during a run, so do not cache it."""

    saved = SavedState("doubt", "squares_add_up")

    def __init__(self, outputs: Outputs, keys: Keys, workers: Workers | None) -> None:
        self.outputs, self.keys, self.workers = outputs, keys, workers
        self.problem = problem = outputs.problem
        #: The method whose values have stood in for `evaluate`'s, or None. The run's answer is then checked.
        self.doubt: str | None = None
        self._residuals_alone = problem.residual_function()
        #: Whether the residuals' squares add up to the value, so that one call gives both. None until a point shows it.
        self.squares_add_up = False if self._residuals_alone is None else None
        self._gets_copies = not problem.leaves_points_alone
        self._takes_workers = problem.takes("evaluate", "workers")
        # A cutoff is passed only where scores equal values.
        self._takes_cutoff = problem.takes("evaluate", "cutoff") and problem.is_plain and problem.signs.item(0) > 0
        self._methods_seen: dict[str, tuple[bool, bool]] = {}

    def evaluate(self, points: Points, cutoff: Any) -> Batch:
        copies = points.copy() if self._gets_copies else points
        options = {"cutoff": cutoff} if cutoff is not None and self._takes_cutoff else self.keys.arguments
        if self.workers:
            if not self._takes_workers:
                task = partial(self.outputs.of_batch, options=self.keys.arguments)
                return self._collect(points, task, copies[:, None], self.outputs.join_batches, self.workers)
            options = options | {"workers": self.workers}
        values, constraints = self.outputs.of_batch(copies, options)
        return Batch(points, values, constraints, self.keys.key)

    def differentiate(self, points: Points, method: str) -> Batch:
        """One point's value from `gradient`, `residuals` or `normal_equations`, with all else that it returns."""
        takes_key, takes_workers = self._methods_seen.get(method) or self._inspect(method)
        options, key = (self.keys.arguments, self.keys.key) if takes_key else (_NO_OPTIONS, None)
        if self.workers and takes_workers:
            options = options | {"workers": self.workers}
        x = points[0].copy() if self._gets_copies else points[0]
        returned, constraints = self.outputs.of_derivative(method, x, options, self.keys.key)
        if not isinstance(returned, _SEQUENCES) or len(returned) != len(_RETURNS[method]):
            raise MetanetError(f"{method} must return ({', '.join(_RETURNS[method])}), but returned {returned!r:.80}.")
        value, values = returned[0], np.empty(1)
        values[0] = value if isinstance(value, float) else as_numbers(value, 1, method)[0]
        return Batch(points, values, constraints, key, returned)

    def residuals(self, points: Points, _: None) -> Batch:
        """As `differentiate`, but without a call for the value once the residuals are known to give it."""
        if self.squares_add_up and self._residuals_alone is not None:
            residuals = as_numbers(self._residuals_alone(points[0].copy()), None, "residuals")
            return Batch(points, np.array((_sum_of_squares(residuals),)), derivatives=(None, residuals))
        batch = self.differentiate(points, "residuals")
        if self.squares_add_up is None:
            total = _sum_of_squares(batch.derivatives[1])
            if 0 < total < math.inf:
                self.squares_add_up = math.isclose(batch.values.item(), total, rel_tol=1e-12)
            if self.squares_add_up:
                self.doubt = "the squares of residuals="
        return batch

    def validate(self, points: Points) -> list[Values]:
        _, takes_workers = self._methods_seen.get("validate") or self._inspect("validate")
        options = {"workers": self.workers} if takes_workers and self.workers else {}
        returned = self.problem.validate(points.copy() if self._gets_copies else points, **options)
        if not isinstance(returned, _SEQUENCES) or len(returned) != 2:
            raise MetanetError("validate must return a pair: each point's error, and each point's loss.")
        return [as_numbers(half, len(points), "Each half of validate") for half in returned]

    def function_for_moves(self) -> Callable[[Vector], Any]:
        """The quickest way to one point's value, for a loop that calls the problem itself."""
        if not self.problem.defines("evaluate_one"):
            return self.problem.point_function() or self.problem.evaluate_one
        self._note_values_from("evaluate_one")
        return self.problem.evaluate_one

    def _note_values_from(self, method: str) -> None:
        """Notes that this method of the problem gives values in place of `evaluate`."""
        if not self.problem.agrees_with_evaluate(method):
            self.doubt = f"{type(self.problem).__name__}.{method}"

    def _inspect(self, method: str) -> tuple[bool, bool]:
        """At a method's first use: whether it takes a key, and whether it takes workers."""
        if method in _RETURNS:
            self._note_values_from(method)
        # Without a key, `keys.arguments` is empty and safe to pass.
        takes_key = not self.keys.arguments or self.problem.takes(method, "key")
        self._methods_seen[method] = takes_key, self.problem.takes(method, "workers")
        return self._methods_seen[method]

    def _collect(
        self, points: Points, task: Callable[[Any], Any], items: Any, join: Join, workers: Workers | None
    ) -> Batch:
        """Runs the task on each item, one a point. If a call raises, the batch ends there and holds the error."""
        finished, error, read = [], None, self.outputs.read_point
        try:
            if workers is not None:
                for result in workers.map(task, items):
                    finished.append(result)
            else:
                for item in items:  # Not `map`, which would take a StopIteration from the function for its own end.
                    result = task(item)
                    finished.append(result if isinstance(result, float) else read(result))
        except BaseException as raised:
            if not finished:
                raise
            points, error = points[: len(finished)], raised
        values, constraints = join(finished)
        return Batch(points, values, constraints, self.keys.key, (), error)


class PointEvaluator(Evaluator):
    """Calls the problem's `point_function` on each point, so that an error or Ctrl-C loses no finished call."""

    def __init__(self, outputs: Outputs, keys: Keys, workers: Workers | None, function: Callable[..., Any]) -> None:
        super().__init__(outputs, keys, workers)
        self.function = function

    def evaluate(self, points: Points, cutoff: Any) -> Batch:
        function = partial(self.function, **self.keys.arguments) if self.keys.arguments else self.function
        workers = self.workers or None
        if workers is not None:  # It may return a buffer that its thread reuses, or a tensor that cannot be sent.
            function = partial(_call_and_read, function, self.outputs.read_point)
        return self._collect(points, function, points.copy(), self.outputs.join_points, workers)


class CompiledEvaluator(Evaluator):
    """For a numba function, whose batches run in compiled code. One that fails is repeated a point at a time."""

    def __init__(self, outputs: Outputs, keys: Keys, workers: Workers | None, function: Callable[..., Any]) -> None:
        super().__init__(outputs, keys, workers)
        self._by_point = PointEvaluator(outputs, keys, None, function)

    def evaluate(self, points: Points, cutoff: Any) -> Batch:
        try:
            return super().evaluate(points, cutoff)
        except Exception as error:
            failure = error
        batch = self._by_point.evaluate(points, cutoff)
        batch.error = batch.error or failure
        return batch


def _call_and_read(function: Callable[[Vector], Any], read: Callable[[Any], Any], x: Vector) -> Any:
    return read(function(x))


@np.errstate(over="ignore")
def _sum_of_squares(residuals: Vector) -> float:
    return float(np.add.reduce(residuals * residuals))
