"""One-weight moves with the search loop compiled, around a numba function or a Python one.

`cache` holds the members `x`, their values `f`, a `table` with a column for each coordinate, and single `notes`.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numba
import numpy as np

from metanet.core.evaluation import landing
from metanet.core.evaluation.landing import HIGH, LOW, OTHERS, STEP
from metanet.core.optimizers.callback import Callback
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Values, Vector
from metanet.core.problems.compiled_function import call, call_back
from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.held_signals import HeldSignals
from metanet.core.support.jit import jit
from metanet.core.support.loops import Loop, LoopCompiler, NotCompilable, misuse_of

# The rows of `table` after those of `landing`: the point that the function is given, the best, and one that failed.
ARGUMENT, BEST_X, FAILED_X = range(4, 7)
# The notes on the function: its last value, its address (an int64), its kind, and the sign that makes lower better.
RETURNED, ADDRESS, IS_PYTHON, SIGN = range(4)
# Those on the run: the count, the most that is allowed, the best score, and why the function is no longer called.
SPENT, LIMIT, BEST_F, STOPPED, MISUSED = range(4, 9)
# Those on the last trial.
MEMBER, INDEX, LANDING, SCORE = range(9, 13)
FAILED, OVER_BUDGET = 1, 2

# The bits of a NaN that no arithmetic makes. If they are still there after a callback, the function raised.
_NO_VALUE = 0x7FF8_0000_0BAD_F00D
_CACHE = numba.typeof((np.empty((0, 0)), np.empty(0), np.empty((0, 0)), np.empty(0)))
# They allocate nothing, and counting references would take longer than the rest of a move.
_OPTIONS = internals.NO_REFERENCE_COUNTS
aim, settle = jit(landing.aim), jit(landing.settle)


def _copy_row(point: Vector, table: Points, row: int) -> None:
    for index in range(len(point)):
        table[row, index] = point[index]


copy_row = jit(_copy_row, inline="always", **_OPTIONS)


def _score(cache: Any, point: Vector) -> float:
    """The pipeline's steps for one point of a plain problem. After a failure, the loop runs out with no more calls."""
    _, _, table, notes = cache
    if not notes[STOPPED] and notes[SPENT] >= notes[LIMIT]:
        notes[STOPPED] = OVER_BUDGET
    if notes[STOPPED]:
        return np.inf
    copy_row(point, table, ARGUMENT)
    bits = notes.view(np.int64)
    if notes[IS_PYTHON]:
        bits[RETURNED] = _NO_VALUE
        call_back(bits[ADDRESS])
        has_value = bits[RETURNED] != _NO_VALUE
    else:
        has_value = call(bits[ADDRESS], table[ARGUMENT], notes[: RETURNED + 1])
    if not has_value:
        notes[STOPPED] = FAILED
        copy_row(point, table, FAILED_X)
        return np.inf
    notes[SPENT] += 1
    score = notes[SIGN] * notes[RETURNED]
    if np.isnan(score):
        return np.inf
    if not score >= notes[BEST_F]:  # The best is NaN while there is none.
        notes[BEST_F] = score
        copy_row(point, table, BEST_X)
    return score


score = jit(_score, inline="always", **_OPTIONS)


def _trial(cache: Any, member: int, index: int, value: float) -> float:
    x, _, table, notes = cache
    if not (-len(x) <= member < len(x) and -x.shape[1] <= index < x.shape[1]):
        notes[MISUSED] = True
        return np.inf
    old = x[member, index]
    value = aim(old, value, table[OTHERS, index], int(notes[SPENT]))
    x[member, index] = settle(old, value, table[LOW, index], table[HIGH, index], table[STEP, index])
    notes[MEMBER], notes[INDEX], notes[LANDING] = member, index, x[member, index]
    notes[SCORE] = score(cache, x[member])
    x[member, index] = old
    return notes[SCORE]


def _accept(cache: Any) -> None:
    x, f, _, notes = cache
    if np.isnan(notes[MEMBER]):
        notes[MISUSED] = True
    elif not notes[STOPPED]:
        member, index = int(notes[MEMBER]), int(notes[INDEX])
        x[member, index], f[member] = notes[LANDING], notes[SCORE]


def _reset(cache: Any, member: int, point: Vector) -> float:
    x, f, table, notes = cache
    if not -len(x) <= member < len(x) or len(point) != x.shape[1]:
        notes[MISUSED] = True
        return np.inf
    if notes[STOPPED]:
        return np.inf
    for index in range(len(point)):
        inside = np.fmin(np.fmax(point[index], table[LOW, index]), table[HIGH, index])
        is_whole = table[OTHERS, index] >= 0
        x[member, index] = np.rint(inside) + 0.0 if is_whole else inside
    f[member] = score(cache, x[member])
    return f[member]


_MOVES = (
    jit(_trial, numba.float64(_CACHE, numba.int64, numba.int64, numba.float64), **_OPTIONS),
    jit(_accept, numba.void(_CACHE), **_OPTIONS),
    jit(_reset, numba.float64(_CACHE, numba.int64, numba.float64[:]), **_OPTIONS),
)
# Around a Python function the loop keeps the GIL: taking it for each call would cost as much as a cheap function.
_AROUND_NUMBA, _AROUND_PYTHON = LoopCompiler(*_MOVES), LoopCompiler(*_MOVES, nogil=False)
_uncompilable: set[Loop] = set()


class CompiledMoves:
    """Runs loops for one tracker, and reports to it after each."""

    def __init__(self, tracker: Tracker, limits: Points) -> None:
        self.tracker, self.signals = tracker, HeldSignals()
        self.table = np.concatenate([limits, np.zeros((3, tracker.dim))])
        self.notes = np.zeros(SCORE + 1)
        self.notes[SIGN] = tracker.sign
        self.notes[IS_PYTHON] = tracker.source.compiled_address() is None
        self._run: Callable[..., None] = self._run_around_numba
        if self.notes[IS_PYTHON]:
            self._run = partial(self._run_around_python, tracker.evaluator.function_for_moves())

    def run(self, x: Points, f: Values, loop: Loop, n: int, state: tuple[Any, ...]) -> bool:
        """Returns False, with nothing spent, if numba cannot compile the loop."""
        if loop in _uncompilable:
            return False
        tracker, notes = self.tracker, self.notes
        best, budget = tracker.best, tracker.budget
        notes[SPENT], notes[LIMIT] = budget.spent, budget.limit
        notes[BEST_F] = np.nan if best is None else best.f
        notes[STOPPED], notes[MISUSED], notes[MEMBER] = False, False, np.nan
        try:
            self._run(loop, (x, f, self.table, notes), n, state)
        except NotCompilable:
            _uncompilable.add(loop)
            return False
        finally:
            tracker.record_moves(int(notes[SPENT]) - budget.spent, self.table[BEST_X], notes.item(BEST_F))
        if notes[STOPPED] == OVER_BUDGET:
            budget.require(1)
        if notes[MISUSED]:
            raise misuse_of(loop)
        return True

    def _run_around_numba(self, loop: Loop, cache: Any, n: int, state: tuple[Any, ...]) -> None:
        problem: Any = self.tracker.source
        # A function under `metanet.compiled` moves when a global that it reads has changed.
        self.notes.view(np.int64)[ADDRESS] = problem.compiled_address()
        _AROUND_NUMBA.run(loop, cache, n, state, self.signals)
        if self.notes[STOPPED] == FAILED:
            problem.evaluate_one(self.table[FAILED_X])  # From Python, it raises its own error.
            raise MetanetError("The function failed on a point, and then gave the same point a value.")

    def _run_around_python(self, function: Any, loop: Loop, cache: Any, n: int, state: tuple[Any, ...]) -> None:
        callback: Any = Callback(function, self.table[ARGUMENT], self.notes[: RETURNED + 1], self.signals.release)
        with closing(callback):
            self.notes.view(np.int64)[ADDRESS] = callback.address
            _AROUND_PYTHON.run(loop, cache, n, state, self.signals)
        if callback.errors:
            raise callback.errors[0]
        if self.notes[STOPPED] == FAILED:  # Only a second Ctrl-C can keep the first from being noted.
            raise KeyboardInterrupt
