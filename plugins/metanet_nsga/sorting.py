"""Non-dominated sorting and crowding distances, compiled."""

import numpy as np
from numpy.typing import NDArray

from metanet import Points, Values, compiled

Rows = NDArray[np.int64]


@compiled
def survivors(f: Points, violation: Values, size: int) -> Rows:
    """The `size` best rows, best first: feasible ones by front and then by room, and the others by violation."""
    assert len(f) == len(violation)
    feasible = np.flatnonzero(violation == 0)
    order = in_dictionary_order(f, feasible)
    fronts = front_numbers(f, order)
    kept, count = np.empty(len(f), np.int64), 0
    for number in range(len(order)):
        if count >= min(size, len(order)):
            break
        front = order[fronts == number]
        for row in front[ascending(-crowding(f, front))]:
            kept[count], count = row, count + 1
    if count < size:
        for row in ascending(violation)[count:]:
            kept[count], count = row, count + 1
    return kept[: min(size, count)]


def ascending(values: Values) -> Rows:
    """A stable argsort. For few values, counting those that come before each is quicker, since it has no branch."""
    if len(values) > 500:
        return np.argsort(values, kind="mergesort")
    order, taken = np.empty(len(values), np.int64), np.zeros(len(values), np.int64)
    for row in range(len(values)):
        value, below = values[row], 0
        for other in range(len(values)):
            below += values[other] < value
        order[below + taken[below]] = row
        taken[below] += 1
    return order


def column(f: Points, rows: Rows, objective: int) -> Values:
    values = np.empty(len(rows))
    for place, row in enumerate(rows):
        values[place] = f[row, objective]
    return values


def in_dictionary_order(f: Points, rows: Rows) -> Rows:
    """In this order, no row dominates an earlier one."""
    order = rows[ascending(column(f, rows, 0))]
    for place in range(1, len(order)):
        while place and precedes(f, order[place], order[place - 1]):
            order[place], order[place - 1], place = order[place - 1], order[place], place - 1
    return order


def precedes(f: Points, a: int, b: int) -> bool:
    for objective in range(f.shape[1]):
        if f[a, objective] != f[b, objective]:
            return f[a, objective] < f[b, objective]
    return False


def front_numbers(f: Points, order: Rows) -> NDArray[np.int32]:
    """A row's front is one past the last that holds a row as good in every objective.

    Comparing all pairs without a branch, in SIMD registers, beats the cleverer sorts at the usual sizes.
    """
    numbers, covers = np.zeros(len(order), np.int32), np.empty(len(order), np.int32)
    values = np.empty((f.shape[1], len(order)))
    for place, row in enumerate(order):
        for objective in range(f.shape[1]):
            values[objective, place] = f[row, objective]
    last = values[-1]
    for place in range(len(order)):
        for earlier in range(place):
            covers[earlier] = (numbers[earlier] + 1) * (last[earlier] <= last[place])
        for objective in range(1, len(values) - 1):  # The order has settled the first objective.
            middle = values[objective]
            for earlier in range(place):
                covers[earlier] *= middle[earlier] <= middle[place]
        highest = np.int32(0)
        for earlier in range(place):
            highest = max(highest, covers[earlier])
        numbers[place] = highest
    return numbers


def crowding(f: Points, front: Rows) -> Values:
    """The sides of the box between each row's neighbours, each as a share of the front's span. The ends have +inf."""
    room = np.zeros(len(front))
    for objective in range(f.shape[1]):
        values = column(f, front, objective)
        order = ascending(values)
        span = values[order[-1]] - values[order[0]]
        if 0 < span < np.inf:
            for place in range(1, len(front) - 1):
                room[order[place]] += (values[order[place + 1]] - values[order[place - 1]]) / span
            room[order[0]] = room[order[-1]] = np.inf
    return room
