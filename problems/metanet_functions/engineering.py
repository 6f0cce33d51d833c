"""Four small design problems with constraints or whole numbers, on which such searches are usually compared."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metanet import FunctionProblem, Points, Values

#: The lowest known value of each.
BEST_KNOWN = {
    "pressure_vessel": 6059.714335,
    "spring": 0.012665233,
    "welded_beam": 1.724852,
    "gear_train": 2.700857e-12,
}


def pressure_vessel() -> FunctionProblem:
    """The cost of a tank: two plates in sixteenths of an inch, a radius and a length. Best 6059.714."""
    bounds = [(1, 99), (1, 99), (10, 200), (10, 200)]
    return _problem("pressure_vessel", _vessel_cost, bounds, constraints=_vessel_limits, integers=[0, 1])


def spring() -> FunctionProblem:
    """The weight of a spring: wire, coil diameter and turns, under four constraints. Best 0.012665."""
    return _problem("spring", _spring_weight, [(0.05, 2), (0.25, 1.3), (2, 15)], constraints=_spring_limits)


def welded_beam() -> FunctionProblem:
    """The cost of a welded beam: four sizes, under seven constraints. Best 1.724852."""
    return _problem("welded_beam", _beam_cost, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)], constraints=_beam_limits)


def gear_train() -> FunctionProblem:
    """The squared error of a gear ratio: four counts of teeth from 12 to 60. Best 2.7e-12."""
    return _problem("gear_train", _ratio_error, [(12, 60)] * 4, integers=range(4))


def _problem(name: str, function: Callable[[Points], Values], bounds: list[Any], **options: Any) -> FunctionProblem:
    return FunctionProblem(function, len(bounds), bounds, vectorized=True, name=name, **options)


def _vessel_cost(x: Points) -> Values:
    shell, head, radius, length = (x * [0.0625, 0.0625, 1, 1]).T
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return material + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius


def _vessel_limits(x: Points) -> Points:
    shell, head, radius, length = (x * [0.0625, 0.0625, 1, 1]).T
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return np.column_stack([0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1_296_000])


def _spring_weight(x: Points) -> Values:
    wire, coil, turns = x.T
    return (turns + 2) * coil * wire**2


def _spring_limits(x: Points) -> Points:
    wire, coil, turns = x.T
    with np.errstate(divide="ignore"):
        shear = (4 * coil**2 - wire * coil) / (12_566 * wire**3 * (coil - wire)) + 1 / (5_108 * wire**2)
    deflection, surge = coil**3 * turns / (71_785 * wire**4), 140.45 * wire / (coil**2 * turns)
    return np.column_stack([1 - deflection, shear - 1, 1 - surge, (wire + coil) / 1.5 - 1])


def _beam_cost(x: Points) -> Values:
    weld, seam, height, width = x.T
    return 1.10471 * weld**2 * seam + 0.04811 * height * width * (14 + seam)


def _beam_limits(x: Points) -> Points:
    weld, seam, height, width = x.T
    load, span, young, rigidity = 6_000, 14, 30e6, 12e6
    radius = np.hypot(seam, weld + height) / 2
    inertia = 2 * np.sqrt(2) * weld * seam * (seam**2 / 12 + (weld + height) ** 2 / 4)
    direct, twisting = load / (np.sqrt(2) * weld * seam), load * (span + seam / 2) * radius / inertia
    shear = np.sqrt(direct**2 + direct * twisting * seam / radius + twisting**2)
    bending, sag = 6 * load * span / (width * height**2), 4 * load * span**3 / (young * height**3 * width)
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling = buckling * (1 - height / (2 * span) * np.sqrt(young / (4 * rigidity)))
    outlay = 0.10471 * weld**2 + 0.04811 * height * width * (14 + seam)
    stresses = [shear / 13_600 - 1, bending / 30_000 - 1, sag / 0.25 - 1, 1 - buckling / load]
    return np.column_stack([*stresses, weld - width, outlay / 5 - 1, 0.125 - weld])


def _ratio_error(x: Points) -> Values:
    return (1 / 6.931 - x[:, 0] * x[:, 1] / (x[:, 2] * x[:, 3])) ** 2
