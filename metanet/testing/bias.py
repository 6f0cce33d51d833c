"""Centre bias: how much of an algorithm's success on the usual test functions comes from where their minimum lies.

The idea is J. Kudela's: solve one function with its minimum at the centre of the bounds, and again with it moved.
"""

from statistics import geometric_mean

import numpy as np

from metanet.core.optimizers.specs import Algorithm
from metanet.core.problems.arrays import Vector
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.running.minimize import minimize

_CHANCE = 10
_DIM, _BUDGET, _RUNS = 10, 2_000, 9
# Any lower error counts as this one. Below it, runs that have all succeeded differ by powers of ten.
_SOLVED = 1e-8


def centre_bias(algorithm: Algorithm) -> float:
    """How many times larger an algorithm's error is once a sphere's minimum leaves the centre of the bounds.

    It is about 1 without a bias, and over 10 with one. The sphere has 10 dimensions and bounds of ±5, and its minimum
    moves from the origin to ±1 in each. The figure is the geometric mean over 9 seeds of 2,000 evaluations.
    """
    shifts = np.random.default_rng(0).choice([-1.0, 1.0], (_RUNS, _DIM))
    return geometric_mean(
        _error(algorithm, shift, seed) / _error(algorithm, np.zeros(_DIM), seed) for seed, shift in enumerate(shifts)
    )


def describe(algorithm: Algorithm) -> str:
    """The centre bias in words. An algorithm that fails to run has broken a law, whose verdict says more."""
    try:
        bias = centre_bias(algorithm)
    except Exception as error:
        return f"Centre bias: not measured. {type(error).__name__}: {error}"
    figure = f"{bias:,.0f}" if bias > _CHANCE else f"{bias:.2g}"
    meaning = (
        "It favours the centre or the origin, so compare it on functions whose minimum lies elsewhere."
        if bias > _CHANCE
        else f"Up to {_CHANCE} is chance."
    )
    return f"Centre bias: {figure} times the error once a sphere's minimum is moved off centre.\n      {meaning}"


def _error(algorithm: Algorithm, minimum: Vector, seed: int) -> float:
    sphere = FunctionProblem(
        lambda x: np.square(x - minimum).sum(axis=1),
        _DIM,
        (-5, 5),
        vectorized=True,
        gradient=lambda x: 2 * (x - minimum),
        residuals=lambda x: x - minimum,
    )
    return max(_SOLVED, minimize(sphere, algorithm, budget=_BUDGET, target=_SOLVED, seed=seed).f)
