"""Classic test functions. Each minimum is 0, shifted off centre so that a pull towards the origin earns nothing."""

from collections.abc import Callable
from functools import partial

import numpy as np

import metanet
from metanet import FunctionProblem, Points, Values, Vector
from metanet_functions.engineering import gear_train, pressure_vessel, spring, welded_beam


def optimum(dim: int, reach: float) -> Vector:
    """Where the minimum lies: spread by the golden ratio over 80% of ±reach, the same on every machine."""
    return 0.8 * reach * (2 * (np.arange(1, dim + 1) * (np.sqrt(5) - 1) / 2 % 1) - 1)


def sphere(dim: int = 10) -> FunctionProblem:
    """Shifted sphere in ±5.12: one smooth bowl."""
    return _shifted("sphere", dim, 5.12, _sphere, partial(np.multiply, 2), np.positive)


def rastrigin(dim: int = 10) -> FunctionProblem:
    """Shifted Rastrigin in ±5.12: a bowl covered by a regular grid of local minima."""
    return _shifted("rastrigin", dim, 5.12, _rastrigin, _rastrigin_gradient, _rastrigin_residuals)


def rosenbrock(dim: int = 10) -> FunctionProblem:
    """Shifted Rosenbrock in ±5: a narrow, curved valley."""
    if dim == 1:
        raise metanet.MetanetError("rosenbrock needs dim of at least 2.")
    return _shifted("rosenbrock", dim, 5.0, _rosenbrock, _rosenbrock_gradient, _rosenbrock_residuals)


def ackley(dim: int = 10) -> FunctionProblem:
    """Shifted Ackley in ±32.768: a rippled plain with one deep funnel."""
    return _shifted("ackley", dim, 32.768, _ackley, _ackley_gradient, None)


def _sphere(z: Points) -> Values:
    return (z**2).sum(axis=1)


def _rastrigin_residuals(z: Points) -> Points:
    return np.concatenate([z, np.sqrt(20) * np.sin(np.pi * z)], axis=-1)


def _rastrigin(z: Points) -> Values:
    return _sphere(_rastrigin_residuals(z))


def _rastrigin_gradient(z: Vector) -> Vector:
    return 2 * z + 20 * np.pi * np.sin(2 * np.pi * z)


def _rosenbrock_residuals(z: Points) -> Points:
    return np.concatenate([10 * (z[..., 1:] + 1 - (z[..., :-1] + 1) ** 2), z[..., :-1]], axis=-1)


def _rosenbrock(z: Points) -> Values:
    return _sphere(_rosenbrock_residuals(z))


def _rosenbrock_gradient(z: Vector) -> Vector:
    valley, offset = np.split(_rosenbrock_residuals(z), 2)
    return np.append(2 * offset - 40 * valley * (offset + 1), 0) + np.append(0, 20 * valley)


def _ackley(z: Points) -> Values:
    radius, ripple = np.sqrt((z**2).mean(axis=1)), np.cos(2 * np.pi * z).mean(axis=1)
    return -20 * np.expm1(-0.2 * radius) - np.e * np.expm1(ripple - 1)


def _ackley_gradient(z: Vector) -> Vector:
    radius, ripple = np.sqrt((z**2).mean()), np.cos(2 * np.pi * z).mean()
    funnel = 4 * np.exp(-0.2 * radius) * z / max(radius, 1e-300)
    return (funnel + 2 * np.pi * np.exp(ripple) * np.sin(2 * np.pi * z)) / len(z)


Formula = Callable[[np.ndarray], np.ndarray]


def _off_centre(formula: Formula, centre: Vector, x: np.ndarray) -> np.ndarray:
    return formula(x - centre)


def _shifted(
    name: str, dim: int, reach: float, value: Formula, gradient: Formula, residuals: Formula | None
) -> FunctionProblem:
    centre = optimum(FunctionProblem(value, dim).dim, reach)
    return FunctionProblem(
        partial(_off_centre, value, centre),
        dim,
        bounds=(-reach, reach),
        vectorized=True,
        gradient=partial(_off_centre, gradient, centre),
        residuals=residuals and partial(_off_centre, residuals, centre),
        name=f"{name}(dim={dim})",
    )


@metanet.hookimpl
def register_problems(register: metanet.Register) -> None:
    for function in (sphere, rastrigin, rosenbrock, ackley, pressure_vessel, spring, welded_beam, gear_train):
        register(function.__name__, function)
