"""Searches that change one coordinate at a time. On a network, such a move costs a fraction of an evaluation."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from metanet.core.evaluation.landing import aim, settle
from metanet.core.optimizers.members import Members
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values, Vector
from metanet.core.problems.problem import Problem

Loop = Callable[..., None]
#: Around a Python function, a loop runs as Python for this many evaluations, so that a short run loads no compiler.
_INTERPRETED = 100


class Moves:
    """Runs a search loop over members `x` with values `f`. It is compiled, unless the problem has constraints or noise.

    The loop is a plain function, `loop(trial, accept, reset, cache, n, *state)`, that spends exactly `n` evaluations:

    - `trial(cache, member, index, value)` is the member's value if that one coordinate changed. It costs one.
    - `accept(cache)` makes the last trial real, in `x` and `f`. It is free.
    - `reset(cache, member, point)` replaces a member and returns its value. It costs one.

    `cache` is opaque. The loop may read `x` and `f`, and must be code that numba can compile.
    """

    transient: ClassVar[tuple[str, ...]] = ("limits", "low", "high", "grid", "others", "_may_compile", "_compiled")

    def __init__(self, tracker: Tracker, x: Points, f: Values) -> None:
        self.tracker, self.x, self.f = tracker, x, f
        self.limits = tracker.domain.move_limits()
        self.low, self.high, self.grid, self.others = self.limits
        problem, workers = tracker.source, tracker.workers
        # A compiled loop reports only when it ends, and calls the function in this process.
        needs_executor = workers is not None and workers.executor is not None and not problem.is_compiled
        self._may_compile = _is_simple(tracker) and not problem.is_interactive and not needs_executor
        self._compiled: Any = None

    @staticmethod
    def over(tracker: Tracker, x: Points, f: Values) -> "Moves":
        """The fastest moves that the problem offers for these members, which must have been evaluated before `run`."""
        is_minimized = _is_simple(tracker) and tracker.sign > 0
        problems_own = tracker.source.compiled_moves(tracker, x, f) if is_minimized else None
        return problems_own or Moves(tracker, x, f)

    def run(self, loop: Loop, n: int, *state: Any) -> None:
        """Calls the loop. `state` holds arrays, numbers and NumPy generators."""
        if self._may_compile and not self.interpreted_for():
            if self._compiled is None:
                from metanet.core.optimizers.compiled_moves import CompiledMoves  # It imports numba.

                self._compiled = CompiledMoves(self.tracker, self.limits)
            if self._compiled.run(self.x, self.f, loop, n, state):
                return
        loop(self._trial, self._accept, self._reset, [], n, *state)

    def interpreted_for(self) -> int:
        """How many evaluations remain before the loop may be compiled."""
        return 0 if self.tracker.source.is_compiled else max(0, _INTERPRETED - self.tracker.spent)

    def changed(self, member: int) -> None:
        """Notes that `x[member]` and `f[member]` were set outside the loop."""

    def _trial(self, last: list[Any], member: int, index: int, value: float) -> float:
        point = self.x[member].copy()
        old = point.item(index)
        value = aim(old, value, self.others.item(index), self.tracker.budget.spent)
        point[index] = settle(old, value, self.low.item(index), self.high.item(index), self.grid.item(index))
        score = self.tracker.evaluate(point).item()
        last[:] = member, point, score
        return score

    def _accept(self, last: list[Any]) -> None:
        member, point, score = last
        self.x[member], self.f[member] = point, score

    def _reset(self, last: list[Any], member: int, point: Vector) -> float:
        self.x[member] = point
        self.f[member] = self.tracker.evaluate(self.x[member])[0]
        return self.f[member]


def _is_simple(tracker: Tracker) -> bool:
    """Whether a compiled loop, which does not go through the pipeline, can do all that the pipeline would."""
    return tracker.source.is_plain and tracker.domain.limits_moves


class MoveSearch(Members):
    """An optimizer made of one `Moves` loop. Call `scatter` in `setup`, and `self.moves.run` in `search`."""

    moves: Moves
    changes_keys = True

    def scatter(self, size: int, own_range: float | None = None, default_range: float = 1.0) -> None:
        super().scatter(size, own_range, default_range)
        self.moves = Moves.over(self.problem, self.x, self.f)

    @abstractmethod
    def search(self, n: int) -> None:
        """Spends exactly `n` evaluations, once every member has a value."""

    def advance(self, n: int) -> None:
        n, tracker, renewal = self._score_first_members(n), self.problem, self._renewal
        while n:
            until_renewal = renewal.due_at - tracker.spent
            if until_renewal > 0:
                # The loop turns compiled at a fixed count, so that how a run is sliced changes nothing.
                step = min(n, until_renewal, self.moves.interpreted_for() or n)
                self.search(step)
            else:
                # One key holds from one renewal to the next, so that moves are compared on equal terms.
                if renewal.next_member == 0:
                    tracker.change_key()
                step = renewal.advance(tracker, self.x, self.f, n)
            n -= step

    def placed(self, member: int) -> None:
        self.moves.changed(member)

    def receive(self, population: Population) -> None:
        self.problem.receive(population)
        self.adopt(population)

    @property
    def population(self) -> Population:
        return self._scored_members().including(self.problem.best)  # The search may have walked away from it.

    def default_budget(self, problem: Problem) -> int:
        if problem.costs is None or problem.costs.move >= problem.costs.evaluation:
            return super().default_budget(problem)
        return min(2_000_000 + 5_000 * problem.dim, 100_000_000)
