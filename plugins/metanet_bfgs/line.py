"""A line search on values alone. Beside a gradient they are cheap, so it goes on until the minimum is near."""

import math
from bisect import insort

MOST_TRIALS = 12
#: The search ends when a parabola promises less than this share of what it has gained.
CLOSE_ENOUGH = 0.01


class Line:
    """Values at lengths along a direction, which has the given `slope` at length 0."""

    def __init__(self, value: float, slope: float, length: float) -> None:
        self.tried, self.slope, self.length = [(0.0, value)], slope, length

    def learn(self, value: float) -> bool:
        """Takes the value at `length`, and sets the next `length`. Returns whether that is worth trying."""
        tried = self.tried
        insort(tried, (self.length, value))
        values = [each for _, each in tried]
        place = values.index(min(values))
        (_, start), (best, lowest) = tried[0], tried[place]
        if place == 0:
            nearest = tried[1][0]
            self.length = min(max(self._bottom(1)[0], 0.01 * nearest), 0.5 * nearest)
            return len(tried) <= MOST_TRIALS and start + self.slope * self.length < start
        bottom, curvature = self._bottom(min(place + 1, len(tried) - 1))
        left, right = tried[place - 1][0], tried[place + 1][0] if place + 1 < len(tried) else math.inf
        self.length = min(max(bottom, left + 0.1 * (best - left)), best + 0.9 * (right - best), 10 * best)
        if right < math.inf and right - best > 10 * best:  # A parabola through so far a point says little.
            self.length = max(self.length, 3 * best)
        elif 0 < curvature < math.inf and curvature * (bottom - best) * (bottom - best) < CLOSE_ENOUGH * (
            start - lowest
        ):
            return False
        return len(tried) <= MOST_TRIALS and value != tried[place - 1][1] and self.length != best

    def _bottom(self, last: int) -> tuple[float, float]:
        """The lowest point and the curvature of the parabola through `tried[last]` and the two points before it.

        Before the first point comes its slope. A parabola with no lowest point gives infinity.
        """
        (middle, middle_value), (right, right_value) = self.tried[last - 1 : last + 1]
        left, left_value = self.tried[max(last - 2, 0)]
        if right == middle or right_value == math.inf:
            return 0.0, math.inf
        slope = (middle_value - left_value) / (middle - left) if middle > left else self.slope
        curvature = ((right_value - middle_value) / (right - middle) - slope) / (right - left)
        return (left + middle - slope / curvature) / 2 if curvature > 0 else math.inf, curvature
