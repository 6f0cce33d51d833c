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
    return np.argsort(values, kind="mergesort")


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


def front_numbers(f: Points, order: Rows) -> Rows:
    """Each row joins the first front in which nothing dominates it, after Zhang and others' efficient sort."""
    count, objectives = len(order), f.shape[1]
    numbers, latest, before = np.empty(count, np.int64), np.full(count + 1, -1), np.empty(count, np.int64)
    fronts = 0
    for place, row in enumerate(order):
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            rival = latest[middle]
            while rival >= 0 and not dominates(f, order[rival], row):
                # With two objectives, only a front's latest row can dominate a later one.
                rival = before[rival] if objectives > 2 else -1
            low, high = (middle + 1, high) if rival >= 0 else (low, middle)
        numbers[place], before[place], latest[low], fronts = low, latest[low], place, max(fronts, low + 1)
    return numbers


def dominates(f: Points, a: int, b: int) -> bool:
    no_worse, better = True, False
    for objective in range(f.shape[1]):
        no_worse &= f[a, objective] <= f[b, objective]
        better |= f[a, objective] < f[b, objective]
    return no_worse and better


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
