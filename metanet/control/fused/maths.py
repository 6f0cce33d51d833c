"""NumPy's functions on symbols, from instructions that SIMD has. Each is good to about a millionth.

The polynomials are minimax fits, with the lowest power first. NaN goes through all of them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_SINE = (1.0, -0.166666575, 0.00833304031, -0.000198082654, 2.60335861e-06)
_COSINE = (1.0, -0.499999993, 0.0416666347, -0.00138883413, 2.47591176e-05, -2.60327981e-07)
_ARCTAN = (1.0, -0.33332094, 0.19971381, -0.140294477, 0.0994282793, -0.0599056206, 0.0245577291, -0.00478061661)
_TANH_ABOVE, _TANH_BELOW = (
    (0.999998969, 0.123220772, 0.00229310731, 3.99594548e-06),
    (1.0, 0.456546376, 0.0211517046, 0.000143986327),
)
_EXP = [1 / math.factorial(power) for power in range(8)]
# Adding this rounds to a whole number, which is then in the lowest bits.
_ROUNDER = 1.5 * 2**23


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = x.fma(total, coefficient)
    return total


def _reduced(x: Any, period: float) -> tuple[Any, Any]:
    """x less the nearest multiple of `period`, and that multiple's number in the lowest bits."""
    rounded = x.fma(1 / period, _ROUNDER)
    multiple, leading = rounded - _ROUNDER, float(np.float32(period))
    return multiple.fma(leading - period, multiple.fma(-leading, x)), rounded.bits()


def sin(x: Any) -> Any:
    rest, half_turns = _reduced(x, math.pi)
    return (rest.bits() ^ half_turns << 31).as_float() * _polynomial(rest * rest, _SINE)


def cos(x: Any) -> Any:
    rest, half_turns = _reduced(x, math.pi)
    return (_polynomial(rest * rest, _COSINE).bits() ^ half_turns << 31).as_float()


def tanh(x: Any) -> Any:
    x = np.minimum(np.maximum(x, -7.0), 7.0)
    return x * _polynomial(x * x, _TANH_ABOVE) / _polynomial(x * x, _TANH_BELOW)


def exp(x: Any) -> Any:
    rest, doublings = _reduced(np.minimum(np.maximum(x, -88.0), 89.0), math.log(2))
    # At the two ends, this exponent field stands for 0 and for infinity.
    return _polynomial(rest, _EXP) * ((doublings + 127) << 23).as_float()


def log(x: Any) -> Any:
    biased = (x * math.sqrt(2)).bits() >> 23
    excess = (x.bits() - ((biased - 127) << 23)).as_float() - 1
    value = (biased - 127.0) * math.log(2) + _log_near_one(excess)
    return np.where(x > 0, np.where(x == math.inf, x, value), np.where(x == 0, -math.inf, math.nan))


def _log_near_one(excess: Any) -> Any:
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
        if exponent < 0:
            return 1 / power(x, -exponent)
        if exponent < 2:
            return np.sqrt(x) * x ** (exponent - 0.5) if exponent % 1 else x if exponent else 1.0
        half = power(x, exponent // 2)
        return half * half * power(x, exponent % 2)
    size = np.where((exponent == 0) | (x == 1), 1.0, np.exp(exponent * np.log(abs(x))))
    odd = exponent % 2
    return np.where(x < 0, np.where(odd == 0, size, np.where(odd == 1, -size, math.nan)), size)


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A comparison with NaN fails, so the second value is the one that may be NaN; if both may be, one more is made."""

    def extreme(a: Any, b: Any) -> Any:
        a, b = (b, a) if isinstance(b, float) else (a, b)
        picked = np.where(beats(a, b), a, b)
        return picked if isinstance(a, float) else np.where(a != a, a, picked)

    return extreme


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
