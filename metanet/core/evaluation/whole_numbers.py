"""The rule for integers and choices: rounding, done so that a search does not stall on the flat steps."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from metanet.core.evaluation import landing
from metanet.core.evaluation.rule import Rule
from metanet.core.problems.arrays import Box, Points, Vector
from metanet.core.problems.problem import Problem
from metanet.core.support.jit import compiled
from metanet.core.support.noise import uniform_pair
from metanet.core.support.state import SavedState

_REMEMBERED = 2**13


class WholeNumbers(Rule):
    """`repair` rounds to the nearest. `vary` does three more things, so a search must learn from the points it is told.

    1. A coordinate within a quarter of a whole number takes it. Further out it goes either way, the nearer more often.
       So small steps get somewhere, and a search that has settled is not disturbed.
    2. One that has kept its value for many points in a row moves by one, or to any other choice.
    3. With `avoid_repeats`, while many points repeat recent ones, those that do move likewise.
    """

    saved = SavedState("held", "seen", "repeating")
    fault = "has a fraction where the problem needs a whole number"
    limits_moves = True

    def __init__(self, problem: Problem, avoid_repeats: bool) -> None:
        self.box, self.integers, self.is_bounded = np.array(problem.box), problem.integers, problem.bounds is not None
        low, high = self.box[:, self.integers]
        self.movable = self.integers[low < high]
        self.is_choice = np.isin(np.arange(problem.dim), problem.choices)
        #: For each coordinate, its latest value and how many points in a row have had it.
        self.held = np.zeros((2, problem.dim))
        #: Hashes of recent points, and the share of those that were repeats.
        self.seen = np.zeros(_REMEMBERED if avoid_repeats else 0, np.int64)
        self.repeating = 0.0

    def repair(self, points: Points) -> None:
        whole = points[:, self.integers]
        if not self.is_bounded:
            whole = np.nan_to_num(whole)
        points[:, self.integers] = np.rint(whole) + 0.0  # Adding 0 turns -0 into 0.

    def vary(self, points: Points, draw_key: Callable[[], int]) -> None:
        key = draw_key()
        if len(self.movable):
            state = self.held, self.seen, self.repeating
            self.repeating = _round(points, self.box, self.movable, self.is_choice, key, *state)

    def sampling_range(self, box: Box) -> Box:
        """Half a step wider where it reaches a bound, so that the first and the last are drawn as often as any."""
        (low, high), (floor, ceiling) = box, self.box
        margin = np.zeros(len(low))
        margin[self.integers] = 0.5
        margin[low >= high] = 0
        return low - margin * (low == floor), high + margin * (high == ceiling)

    def limit_moves(self, limits: Points) -> None:
        limits[landing.OTHERS, self.integers] = 0
        limits[landing.OTHERS, self.is_choice] = self.box[1, self.is_choice]


@compiled
def _round(
    points: Points,
    box: Points,
    integers: NDArray[np.intp],
    is_choice: NDArray[np.bool_],
    key: int,
    held: Points,
    seen: NDArray[np.int64],
    repeating: float,
) -> float:
    """Returns the new share of recent points that were repeats."""
    assert points.shape[1] == box.shape[1] == held.shape[1]
    # Step 2 then changes at most one point in ten.
    patience, draws = 10 * len(integers) + 10, 0
    for row in range(len(points)):
        point = points[row]
        for index in integers:
            chance, way = uniform_pair(key, draws)
            draws += 1
            value = min(max(np.floor(point[index] + 0.25 + 0.5 * chance), box[0, index]), box[1, index])
            point[index] = value + 0.0
            held[1, index] = held[1, index] + 1 if value == held[0, index] else 0
            held[0, index] = value
            # The draw keeps coordinates that stuck together from moving together.
            if held[1, index] > patience and chance * len(integers) < 1:
                point[index], held[1, index] = _neighbour(value, box, index, is_choice, way), 0
        if not len(seen):
            continue
        mark = _hash(point)
        repeating += 0.05 * ((seen[mark % len(seen)] == mark) - repeating)
        for _ in range(3 if repeating > 0.3 else 0):
            if seen[mark % len(seen)] == mark:
                pick, way = uniform_pair(key, draws)
                draws += 1
                index = integers[int(pick * len(integers))]
                point[index] = _neighbour(point[index], box, index, is_choice, way)
                mark = _hash(point)
        seen[mark % len(seen)] = mark
    return repeating


@compiled
def _neighbour(value: float, box: Points, index: int, is_choice: NDArray[np.bool_], draw: float) -> float:
    low, high = box[0, index], box[1, index]
    if is_choice[index]:
        other = low + math.floor(draw * (high - low))
        return other + (other >= value)
    return value + 1 if value <= low or (draw < 0.5 and value < high) else value - 1


@compiled
def _hash(point: Vector) -> int:
    mark = np.uint64(1)
    for value in point:
        mark = (mark ^ np.float64(value).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mark ^= mark >> np.uint64(32)
    return np.int64(mark >> np.uint64(1))  # type: ignore[return-value]
