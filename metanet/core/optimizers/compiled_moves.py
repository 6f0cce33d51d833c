"""One-weight moves on a numba function, with the search loop compiled around it.

`cache` holds the members `x`, their values `f`, a `table` with a column for each coordinate, and `notes`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems import bounds
from metanet.core.problems.arrays import Points, Values, Vector
from metanet.core.problems.compiled_function import call
from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import jit
from metanet.core.support.loops import LoopCompiler

LOW, HIGH, GRID, COPY, BEST_X, FAILED_X = range(6)
RETURNED, ADDRESS, SIGN, SPENT, BEST_F, MEMBER, INDEX, PLACE, VALUE, FAILED, MISUSED = range(11)
_CACHE = numba.typeof((np.empty((0, 0)), np.empty(0), np.empty((0, 0)), np.empty(0)))
# They allocate nothing, and counting references would take longer than the rest of a move.
_OPTIONS = internals.NO_REFERENCE_COUNTS
settle, small_move = jit(bounds.settle), jit(bounds.small_move)
_uncompilable: set[Callable[..., None]] = set()


def _score(cache: Any, point: Vector) -> float:
    _, _, table, notes = cache
    if notes[FAILED]:
        return np.inf
    copy = table[COPY]
    for index in range(len(point)):
        copy[index] = point[index]
    notes[FAILED] = not call(notes[ADDRESS:SIGN].view(np.int64)[0], copy, notes[:ADDRESS])
    value = notes[SIGN] * notes[RETURNED]
    if notes[FAILED] or not value >= notes[BEST_F]:
        kept = FAILED_X if notes[FAILED] else BEST_X if value == value else COPY
        for index in range(len(point)):
            table[kept, index] = point[index]
        notes[BEST_F] = value if kept == BEST_X else notes[BEST_F]
    notes[SPENT] += 1 - notes[FAILED]
    return value if value == value and not notes[FAILED] else np.inf


score = jit(_score, inline="always", **_OPTIONS)


def _trial(cache: Any, member: int, index: int, value: float) -> float:
    x, _, table, notes = cache
    if not (-len(x) <= member < len(x) and -x.shape[1] <= index < x.shape[1]):
        notes[MISUSED] = True
        return np.inf
    old = x[member, index]
    if table[GRID, index] and value == old:
        value = small_move(old, value, 0.0, int(notes[SPENT]))
    x[member, index] = notes[PLACE] = settle(old, value, table[LOW, index], table[HIGH, index], table[GRID, index])
    notes[MEMBER], notes[INDEX], notes[VALUE] = member, index, score(cache, x[member])
    x[member, index] = old
    return notes[VALUE]


def _accept(cache: Any) -> None:
    x, f, _, notes = cache
    if np.isnan(notes[MEMBER]):
        notes[MISUSED] = True
    elif not notes[FAILED]:
        x[int(notes[MEMBER]), int(notes[INDEX])], f[int(notes[MEMBER])] = notes[PLACE], notes[VALUE]


def _reset(cache: Any, member: int, point: Vector) -> float:
    x, f, table, notes = cache
    if not -len(x) <= member < len(x) or len(point) != x.shape[1]:
        notes[MISUSED] = True
        return np.inf
    for index in range(0 if notes[FAILED] else len(point)):
        inside = np.fmin(np.fmax(point[index], table[LOW, index]), table[HIGH, index])
        x[member, index] = np.rint(inside) + 0.0 if table[GRID, index] else inside
    if not notes[FAILED]:
        f[member] = score(cache, x[member])
    return f[member]


_LOOPS = LoopCompiler(
    jit(_trial, numba.float64(_CACHE, numba.int64, numba.int64, numba.float64), **_OPTIONS),
    jit(_accept, numba.void(_CACHE), **_OPTIONS),
    jit(_reset, numba.float64(_CACHE, numba.int64, numba.float64[:]), **_OPTIONS),
)


def run(tracker: Tracker, address: int, x: Points, f: Values, loop: Callable[..., None], n: int, *state: Any) -> bool:
    """Runs the loop on the function whose wrapper is at `address`. False if numba cannot compile the loop."""
    if loop in _uncompilable:
        return False
    table, notes, best = np.zeros((6, tracker.dim)), np.zeros(11), tracker.best
    table[:GRID], table[GRID] = tracker.box, 0 if tracker.source.grid is None else tracker.source.grid
    notes[SIGN], notes[MEMBER], notes[BEST_F] = tracker.sign, np.nan, np.nan if best is None else best.f
    notes.view(np.int64)[ADDRESS], notes[SPENT] = address, tracker.spent
    try:
        _LOOPS.run(loop, (x, f, table, notes), n, *state)  # type: ignore[arg-type]
    except MetanetError as error:
        if not isinstance(error.__cause__, numba.NumbaError):
            raise
        _uncompilable.add(loop)
        return False
    tracker.charge(int(notes[SPENT]) - tracker.spent)
    if best is None or notes[BEST_F] < best.f:
        tracker.offer(table[BEST_X], notes[BEST_F])
    if notes[FAILED]:
        tracker.source.evaluate_one(table[FAILED_X])  # From Python, it raises its own error.
        raise MetanetError("The function failed on a point, and then gave the same point a value.")
    if notes[MISUSED]:
        raise MetanetError(f"{loop.__name__} named a member or index that does not exist, or accepted without a trial.")
    return True
