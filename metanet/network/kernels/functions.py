"""Activations, exp and log on lanes. The system's exp does not vectorise; these are good to about 5e-7."""

import math
from typing import Any

from metanet.network.kernels.lanes import (
    exponent_of,
    fma,
    if_equal,
    if_greater,
    inlined,
    into_exponent,
    larger,
    negate,
    splat,
    within,
)

SIGMOID, TANH, RELU, STEP, LINEAR = range(5)
CODES = {"sigmoid": SIGMOID, "tanh": TANH, "relu": RELU, "step": STEP}

# Beyond this a sigmoid is within 1e-13 of its limit. Its square is still a normal float: subnormal ones are slow.
_REACH = 43.0
LOG2_E = 1 / math.log(2)
# Adding this rounds to a whole number, and leaves that number plus the exponent's bias in the lowest bits.
_ROUNDER = 1.5 * 2**23 + 127
# 2^f ≈ (f² + Bf + A) / (f² − Bf + A) for |f| ≤ 1/2, with the least relative error.
_A, _B = 25.039107, 8.6778388


@inlined
def _power_of_two(exponent: Any) -> tuple[Any, Any, Any]:
    """2^exponent as scale · above / below. The caller merges the division with its own."""
    exponent = within(exponent, _REACH)
    rounded = exponent + _ROUNDER
    fraction = exponent - (rounded - _ROUNDER)
    even = fma(fraction, fraction, _A)
    return into_exponent(rounded), fma(fraction, _B, even), fma(fraction, -_B, even)


@inlined
def exp_of_minus(z: Any) -> Any:
    scale, above, below = _power_of_two(z * -LOG2_E)
    return scale * above / below


@inlined
def sigmoid_in_base_two(exponent: Any) -> Any:
    """1 / (1 + 2^exponent)."""
    scale, above, below = _power_of_two(exponent)
    return below / fma(scale, above, below)


@inlined
def sigmoid(z: Any) -> Any:
    return sigmoid_in_base_two(z * -LOG2_E)


@inlined
def log_of_one_plus(u: Any) -> Any:
    """log(1 + u) for u ≥ 0, through the series of atanh."""
    exponent = exponent_of(fma(u, math.sqrt(2), math.sqrt(2)))
    power = into_exponent(exponent + _ROUNDER)
    excess = if_equal(power, 1.0, u, (u + 1.0) / power - 1.0)
    ratio = excess / (excess + 2.0)
    square = ratio * ratio
    series = fma(fma(fma(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(exponent, math.log(2), ratio * series)


@inlined
def activate(code: int, z: Any) -> Any:
    if code == SIGMOID:
        return sigmoid(z)
    if code == TANH:
        scale, above, below = _power_of_two(z * (-2 * LOG2_E))
        # Near 0 the difference cancels, and the series keeps the relative accuracy.
        square = z * z
        near_zero = fma(z * square, fma(square, 2 / 15, -1 / 3), z)
        return if_greater(0.01, square, near_zero, fma(negate(scale), above, below) / fma(scale, above, below))
    if code == RELU:
        return larger(z, 0.0)
    return if_greater(z, 0.0, 1.0, 0.0) if code == STEP else z


@inlined
def slope(code: int, activation: Any) -> Any:
    """The derivative of an activation, from its value."""
    if code == SIGMOID:
        return fma(negate(activation), activation, activation)
    if code == TANH:
        return fma(negate(activation), activation, 1.0)
    if code == RELU:
        return if_greater(activation, 0.0, 1.0, 0.0)
    return splat(0.0)
