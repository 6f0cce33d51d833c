"""What Brent-STEP knows of each coordinate, and where it looks next.

`tables` is (dim, 2, points): the places tried along a coordinate, in order, and their heights above the best of them.
`counts` says how many there are. `box` is (5, dim): the start range, the bounds, and the grid's spacing or 0.
"""

import math

import numpy as np

from metanet import Points, Vector, compiled, uniform_pair

#: Of every four moves along a coordinate, one is STEP's, two are Brent's if they promise a real gain, and one is
#: Brent's for any gain at all. Polishing the best dip would otherwise take every move.
CYCLE = 4
#: A real gain, and how far below the best height STEP aims, as shares of the typical height.
REAL_GAIN, AIM = 1e-4, 1e-2


@compiled
def choose(tables: Points, counts: np.ndarray, index: int, x: Points, box: Points, key: int, move: int) -> float:
    """The next place to try along a coordinate. A table that is full or empty starts again from `x`."""
    if counts[index] in (0, tables.shape[2]):
        counts[index], tables[index, 0, 0], tables[index, 1, 0] = 1, x[0, index], 0.0
    count, low, high = counts[index], box[0, index], box[1, index]
    places, heights, best = tables[index, 0, :count], tables[index, 1, :count], tables[index, 1, :count].argmin()
    if places[0] > low:
        return low
    if places[-1] < high:
        return high
    # While the best place is the outermost, it looks further out, as far as the bounds allow.
    if best == 0 and places[0] > box[2, index] and count > 1 and heights[1] > 0:
        return max(places[0] - min(2 * (places[-1] - places[0]), 1e150), box[2, index])
    if best == count - 1 and places[-1] < box[3, index]:
        return min(places[-1] + min(2 * (places[-1] - places[0]), 1e150), box[3, index])
    least = max(box[4, index], 1e-13 * abs(places[best]))
    typical = typical_root(heights)
    promise = REAL_GAIN * typical * typical if count % CYCLE else 0.0
    place = lowest_parabola(places, heights, least, promise) if count % CYCLE != 1 else math.nan
    if not math.isnan(place):
        return place
    gap = easiest_gap(places, heights, least, typical)
    share = 0.4 + 0.2 * uniform_pair(key, move)[0]
    return places[gap] + share * (places[min(gap + 1, count - 1)] - places[gap])


@compiled
def lowest_parabola(places: Vector, heights: Vector, least: float, promise: float) -> float:
    """Brent's step in the dip whose parabola goes lowest, or NaN if none gains `promise`."""
    chosen, deepest = math.nan, -promise
    for k in range(1, len(places) - 1):
        if not (k == 1 or k == len(places) - 2 or heights[k] <= min(heights[k - 1], heights[k + 1])):
            continue
        left, right = places[k] - places[k - 1], places[k + 1] - places[k]
        fall, rise = (heights[k] - heights[k - 1]) / left, (heights[k + 1] - heights[k]) / right
        curvature = (rise - fall) / (left + right)
        step = -(fall / curvature + left) / 2
        bottom = heights[k] - curvature * step * step
        if bottom < deepest and curvature > 0 and -left < step < right and abs(step) > least / 2:
            # Parabolas only creep when one side is far the wider, so that side is cut down first.
            if max(left, right) > 20 * min(left, right) and abs(step) < min(left, right):
                step = 2 * left if right > left else -2 * right
            chosen, deepest = places[k] + step, bottom
    return chosen


@compiled
def easiest_gap(places: Vector, heights: Vector, least: float, typical: float) -> int:
    """STEP's choice: the gap where the flattest parabola through both ends reaches a little below the best height."""
    margin, chosen, easiest = AIM * typical * typical, 0, math.inf
    before = math.sqrt(heights[0] + margin) if heights[0] < math.inf else 4 * typical
    for k in range(len(places) - 1):
        after = math.sqrt(heights[k + 1] + margin) if heights[k + 1] < math.inf else 4 * typical
        width = places[k + 1] - places[k]
        if width > least and before + after < easiest * width:
            chosen, easiest = k, (before + after) / width
        before = after
    return chosen


@compiled
def typical_root(heights: Vector) -> float:
    """The mean square root of the heights. It stands in for the paper's fixed 1e-8, so that no scale is assumed."""
    total, finite = 0.0, 0
    for height in heights:
        if 0 < height < math.inf:
            total, finite = total + math.sqrt(height), finite + 1
    return total / finite if finite else 1.0


@compiled
def record(tables: Points, counts: np.ndarray, index: int, place: float, before: float, after: float) -> None:
    """Adds a place, where the value went from `before` to `after`. Heights stay relative to the best."""
    places, heights, k = tables[index, 0], tables[index, 1], counts[index]
    change = 0.0 if after == before else after - before
    counts[index] += 1
    while k and places[k - 1] > place:
        places[k], heights[k] = places[k - 1], heights[k - 1]
        k -= 1
    if change < 0:
        heights[: counts[index]] -= change
    places[k], heights[k] = place, max(change, 0.0)
