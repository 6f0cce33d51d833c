"""Stepping a differential equation."""

from collections.abc import Callable, Sequence
from typing import Any


def runge_kutta(rates: Callable[[Sequence[Any]], Sequence[Any]], state: Sequence[Any], dt: float) -> tuple[Any, ...]:
    """The state after `dt`, by the classical method of order 4."""
    slopes = [rates(state)]
    for share in (0.5, 0.5, 1.0):
        slopes.append(rates([value + share * dt * slope for value, slope in zip(state, slopes[-1], strict=True)]))
    return tuple(value + dt / 6 * (a + d + 2 * (b + c)) for value, a, b, c, d in zip(state, *slopes, strict=True))
