"""Mantegna's Lévy step, u/|v|^(1/β), with v ~ N(0, 1) and u ~ N(0, σ²).

Normal draws come from the Box-Muller transform in float32, where NumPy's log, sin and exp run on SIMD: its own
normal generator would cost several times more than scoring a small network.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metanet_cuckoo.loops import polar_draws


def sigma(beta: float) -> float:
    above = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    return (above / (math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2))) ** (1 / beta)


def steps(key: int, count: int, beta: float, times_normal: bool = False) -> NDArray[np.float32]:
    """`count` Lévy steps; with `times_normal`, each multiplied by a further N(0, 1)."""
    radii, angles = np.empty((2, 2, count), np.float32) if times_normal else np.empty((2, 1, count), np.float32)
    polar_draws(key, radii.reshape(-1), angles.reshape(-1))
    squares = np.log(radii, out=radii)
    squares *= np.float32(-2)
    if times_normal:
        # The two normals of one Box-Muller pair multiply to R²·sin(2θ)/2, and 2θ is as uniform as θ.
        np.sin(angles, out=angles)
        u = np.multiply(squares[1], angles[1], out=squares[1])
        along = angles[0]
    else:
        u, along = np.sqrt(squares[0]) * np.cos(angles[0]), np.sin(angles[0])
    v_squared = np.multiply(np.square(along, out=along), squares[0], out=along)
    power = np.log(v_squared, out=v_squared)
    power *= np.float32(-0.5 / beta)
    u *= np.exp(power, out=power)
    u *= np.float32(sigma(beta) / (2 if times_normal else 1))
    return u
