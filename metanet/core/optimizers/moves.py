"""Searches that change one coordinate at a time. On a network, such a move costs a fraction of an evaluation."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from metanet.core.optimizers.members import Members
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values, Vector
from metanet.core.problems.bounds import settle, small_move
from metanet.core.problems.problem import Problem

Loop = Callable[..., None]


class Moves:
    """Runs a search loop over members `x` with values `f`. It is compiled for a network or a numba function.

    The loop is a plain function, `loop(trial, accept, reset, cache, n, *state)`, that spends exactly `n` evaluations:

    - `trial(cache, member, index, value)` is the member's value if that one coordinate changed. It costs one.
    - `accept(cache)` makes the last trial real, in `x` and `f`. It is free.
    - `reset(cache, member, point)` replaces a member and returns its value. It costs one.

    `cache` is opaque. The loop may read `x` and `f`, and must be code that numba can compile.
    """

    transient: ClassVar[tuple[str, ...]] = ("low", "high", "grid", "whole")

    def __init__(self, tracker: Tracker, x: Points, f: Values) -> None:
        self.tracker, self.x, self.f = tracker, x, f
        self.low, self.high = tracker.box
        self.grid = np.zeros(tracker.dim) if tracker.source.grid is None else tracker.source.grid
        #: For each whole-number coordinate, how many other options it has if it is a choice, or else 0.
        self.whole = dict.fromkeys(tracker.source.integers.tolist(), 0.0)
        self.whole |= {index: self.high.item(index) for index in tracker.source.choices.tolist()}

    @staticmethod
    def over(tracker: Tracker, x: Points, f: Values) -> "Moves":
        """The fastest moves that the problem offers for these members, which must have been evaluated before `run`."""
        is_plain = tracker.judge is None and tracker.sign > 0
        return (is_plain and tracker.source.compiled_moves(tracker, x, f)) or Moves(tracker, x, f)

    def run(self, loop: Loop, n: int, *state: Any) -> None:
        """Calls the loop. `state` holds arrays, numbers and NumPy generators."""
        tracker = self.tracker
        if tracker.judge is None and (address := tracker.source.compiled_address()):
            from metanet.core.optimizers import compiled_moves

            if compiled_moves.run(tracker, address, self.x, self.f, loop, n, *state):
                return
        loop(self._trial, self._accept, self._reset, [], n, *state)

    def changed(self, member: int) -> None:
        """Notes that `x[member]` and `f[member]` were set outside the loop."""

    def _trial(self, last: list[Any], member: int, index: int, value: float) -> float:
        point = self.x[member]
        old = point.item(index)
        if self.whole and index in self.whole and abs(value - old) < 0.5:
            value = small_move(old, value, self.whole[index], self.tracker.spent)
        point[index] = value = settle(old, value, self.low.item(index), self.high.item(index), self.grid.item(index))
        try:
            outcome = self.tracker.evaluate_inside(point)
        finally:
            point[index] = old
        last[:] = member, index, value, outcome
        return outcome

    def _accept(self, last: list[Any]) -> None:
        member, index, self.x[member, index], self.f[member] = last

    def _reset(self, last: list[Any], member: int, point: Vector) -> float:
        self.x[member] = point
        self.f[member] = self.tracker.evaluate(self.x[member])[0]
        return self.f[member]


class MoveSearch(Members):
    """An optimizer made of one `Moves` loop. Call `scatter` in `setup`, and `self.moves.run` in `search`."""

    moves: Moves

    def scatter(self, size: int, own_range: float | None = None, default_range: float = 1.0) -> None:
        super().scatter(size, own_range, default_range)
        self.moves = Moves.over(self.problem, self.x, self.f)

    @abstractmethod
    def search(self, n: int) -> None:
        """Spends exactly `n` evaluations, once every member has a value."""

    def advance(self, n: int) -> None:
        n, tracker = self._score_first_members(n), self.problem
        while n and tracker.source.noisy:
            # One key holds from one scoring of the members to the next, so moves are compared on equal terms.
            if tracker.judge is not None and tracker.spent >= self._rescoring_at and not self._rescored:
                tracker.judge.draw_key()
            n = self._score_members_again(n)
            if step := min(n, max(0, self._rescoring_at - tracker.spent)):
                self.search(step)
                n -= step
        if n:
            self.search(n)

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
