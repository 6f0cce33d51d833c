"""NumPy's functions for symbols, built from SIMD instructions. Each is accurate to about 1e-6.

The polynomials are minimax fits, with the lowest power first. Every function passes NaN on.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_SINE = (1.0, -0.166666575, 0.00833304031, -0.000198082654, 2.60335861e-06)
_COSINE = (1.0, -0.499999993, 0.0416666347, -0.00138883413, 2.47591176e-05, -2.60327981e-07)
_ARCTAN = (1.0, -0.33332094, 0.19971381, -0.140294477, 0.0994282793, -0.0599056206, 0.0245577291, -0.00478061661)
_TANH_NUMERATOR = (0.999998969, 0.123220772, 0.00229310731, 3.99594548e-06)
_TANH_DENOMINATOR = (1.0, 0.456546376, 0.0211517046, 0.000143986327)
_EXP = [1 / math.factorial(power) for power in range(8)]
# Adding this to a float32 rounds it to a whole number, and leaves that number in the sum's lowest bits.
_ROUNDER = 1.5 * 2**23


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """By Horner's rule."""
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = x.fma(total, coefficient)
    return total


def _reduced(x: Any, period: float) -> tuple[Any, Any]:
    """Range reduction: x = n · period + rest, for the nearest whole n. Returns rest, and bits whose lowest hold n."""
    rounded = x.fma(1 / period, _ROUNDER)
    n = rounded - _ROUNDER
    # The period is subtracted in two parts, since float32 holds only its leading digits.
    leading = float(np.float32(period))
    rest = n.fma(-leading, x)
    rest = n.fma(leading - period, rest)
    return rest, rounded.bits()


def _negated_if_odd(x: Any, n: Any) -> Any:
    """Shifts the lowest bit of n into the sign bit."""
    return (x.bits() ^ (n << 31)).as_float()


def sin(x: Any) -> Any:
    rest, half_turns = _reduced(x, math.pi)
    return _negated_if_odd(rest, half_turns) * _polynomial(rest * rest, _SINE)


def cos(x: Any) -> Any:
    rest, half_turns = _reduced(x, math.pi)
    return _negated_if_odd(_polynomial(rest * rest, _COSINE), half_turns)


def tanh(x: Any) -> Any:
    x = np.minimum(np.maximum(x, -7.0), 7.0)
    return x * _polynomial(x * x, _TANH_NUMERATOR) / _polynomial(x * x, _TANH_DENOMINATOR)


def exp(x: Any) -> Any:
    rest, doublings = _reduced(np.minimum(np.maximum(x, -88.0), 89.0), math.log(2))
    series = _polynomial(rest, _EXP)
    # 2**doublings, written into a float's exponent field. At the two ends of the range, that gives 0 and infinity.
    return series * ((doublings + 127) << 23).as_float()


def log(x: Any) -> Any:
    # x = mantissa · 2**exponent, with the mantissa between 1/√2 and √2. A float32 stores its exponent plus 127.
    biased_exponent = (x * math.sqrt(2)).bits() >> 23
    mantissa = (x.bits() - ((biased_exponent - 127) << 23)).as_float()
    excess = mantissa - 1
    value = (biased_exponent - 127.0) * math.log(2) + _log_near_one(excess)
    is_positive = x > 0
    if_positive = np.where(x == math.inf, x, value)
    otherwise = np.where(x == 0, -math.inf, math.nan)
    return np.where(is_positive, if_positive, otherwise)


def _log_near_one(excess: Any) -> Any:
    """log(1 + excess), for a small excess."""
    ratio = excess / (excess + 2)
    return ratio * _polynomial(ratio * ratio, [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9])


def expm1(x: Any) -> Any:
    return np.where(abs(x) < 0.35, x * _polynomial(x, _EXP[1:]), exp(x) - 1)


def arctan2(y: Any, x: Any) -> Any:
    larger = np.maximum(abs(x), abs(y))
    ratio = np.minimum(abs(x), abs(y)) / np.where(larger == 0, 1.0, larger)
    angle = ratio * _polynomial(ratio * ratio, _ARCTAN)
    angle = np.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return np.copysign(np.where(x < 0, math.pi - angle, angle), y)


def power(x: Any, exponent: Any) -> Any:
    if isinstance(exponent, float) and (2 * exponent).is_integer() and abs(exponent) <= 64:
        return _power_by_squaring(x, exponent)
    magnitude = np.where((exponent == 0) | (x == 1), 1.0, np.exp(exponent * np.log(abs(x))))
    parity = exponent % 2
    is_negative = x < 0
    # A negative number has a real power only for a whole exponent.
    if_negative = np.where(parity == 0, magnitude, np.where(parity == 1, -magnitude, math.nan))
    return np.where(is_negative, if_negative, magnitude)


def _power_by_squaring(x: Any, exponent: float) -> Any:
    """For a constant exponent that is a multiple of 0.5."""
    if exponent < 0:
        return 1 / _power_by_squaring(x, -exponent)
    if exponent == 0:
        return 1.0
    if exponent == 1:
        return x
    if exponent < 2:
        return np.sqrt(x) * _power_by_squaring(x, exponent - 0.5)
    half = _power_by_squaring(x, exponent // 2)
    return half * half * _power_by_squaring(x, exponent % 2)


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Makes `np.minimum` or `np.maximum`, which give NaN if either value is NaN."""

    def extreme(a: Any, b: Any) -> Any:
        # A comparison with NaN is false and picks b, so only a needs a check for NaN. A constant as a needs none.
        if isinstance(b, float):
            a, b = b, a
        picked = np.where(beats(a, b), a, b)
        return picked if isinstance(a, float) else np.where(a != a, a, picked)

    return extreme


#: By the name of NumPy's ufunc.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (sin, cos, tanh, exp, log, expm1, arctan2, power)},
    "float_power": power,
    "minimum": _extreme(np.less),
    "maximum": _extreme(np.greater),
    "fmin": lambda a, b: np.where((a < b) | (b != b), a, b),
    "fmax": lambda a, b: np.where((a > b) | (b != b), a, b),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "cbrt": lambda x: np.copysign(exp(log(abs(x)) / 3), x),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "sign": lambda x: np.where(x > 0, 1.0, np.where(x < 0, -1.0, x)),
    "heaviside": lambda x, middle: np.where(x == 0, middle, np.maximum(np.sign(x), 0.0)),
    "floor_divide": lambda a, b: np.floor(a / b),
    "remainder": lambda a, b: a - np.floor(a / b) * b,
    "fmod": lambda a, b: a - np.trunc(a / b) * b,
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "tan": lambda x: sin(x) / cos(x),
    "arctan": lambda x: arctan2(x, 1.0),
    "arcsin": lambda x: arctan2(x, np.sqrt((1 - x) * (1 + x))),
    "arccos": lambda x: arctan2(np.sqrt((1 - x) * (1 + x)), x),
    "sinh": lambda x: (expm1(x) - expm1(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "arcsinh": lambda x: np.copysign(np.log1p(abs(x) + x * x / (1 + np.sqrt(1 + x * x))), x),
    "arccosh": lambda x: np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1)),
    "arctanh": lambda x: (np.log1p(x) - np.log1p(-x)) / 2,
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(exp(-abs(a - b))),
    "exp2": lambda x: exp(x * math.log(2)),
    "log2": lambda x: log(x) / math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "log1p": lambda x: np.where(abs(x) < 0.3, _log_near_one(x), log(1 + x)),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
}
