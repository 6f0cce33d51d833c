"""Microseconds an evaluation of `cma_es` on one core, beside pycma and minionpy: `python benchmarks/cma_speed.py`.

Each library scores a generation at a time through `ioh`, and the function's time is included. "One run" is on the
rotated ellipsoid, at the default population, and ends before it has converged. "Restarts" is 20,000 evaluations on each
of four functions, with each library's own restarts.
"""

import time
from functools import partial
from typing import Any

from common import print_header, print_row, timed, use_one_core, verdict

use_one_core()

import cma  # noqa: E402
import ioh  # noqa: E402
import minionpy  # noqa: E402
import numpy as np  # noqa: E402

import metanet  # noqa: E402

#: The dimension, the functions, and the evaluations on each.
CASES = {
    "10-D, one run": (10, [10], 3_000),
    "40-D, one run": (40, [10], 20_000),
    "10-D, restarts": (10, [1, 8, 10, 15], 20_000),
    "40-D, restarts": (40, [1, 8, 10, 15], 20_000),
}
REPEATS = 3


def ours(function: Any, dim: int, n: int) -> None:
    problem = metanet.FunctionProblem(function, dim, (-5, 5), vectorized=True)
    metanet.minimize(problem, "cma_es", budget=n, seed=0)


def pycma(function: Any, dim: int, n: int) -> None:
    """Without bounds, which would slow it."""
    options = {"seed": 1, "verbose": -9, "maxfevals": n}
    cma.fmin2(None, np.zeros(dim), 2, options, parallel_objective=lambda x: function(np.array(x)).tolist(), restarts=20)


def minion(algorithm: str, function: Any, dim: int, n: int) -> None:
    options = {"population_size": 4 + int(3 * np.log(dim))}
    minionpy.Minimizer(function, [(-5, 5)] * dim, [[0.0] * dim], algorithm, n, seed=1, options=options).optimize()


def microseconds(run: Any, dim: int, numbers: list[int], n: int) -> float:
    functions = [ioh.get_problem(number, 1, dim) for number in numbers]
    seconds = sum(timed(partial(run, function, dim, n), time.process_time)[0] for function in functions)
    return 1e6 * seconds / sum(function.state.evaluations for function in functions)


def function_alone(function: Any, dim: int, n: int) -> None:
    points = np.random.default_rng(0).uniform(-5, 5, (4 + int(3 * np.log(dim)), dim))
    for _ in range(n // len(points)):
        function(points)


def main() -> None:
    runs = {"The function": function_alone, "`cma_es`": ours, "pycma": pycma}
    runs |= {name: partial(minion, name) for name in ("BIPOP_aCMAES", "RCMAES")}
    print_header("µs an evaluation", *runs, "Times pycma", "Times minionpy's faster")
    for name, case in CASES.items():
        # Taking turns spreads the machine's noise over all sides.
        costs = np.min([[microseconds(run, *case) for run in runs.values()] for _ in range(REPEATS)], axis=0)
        ratios = (costs[2] / costs[1], 10), (min(costs[3:]) / costs[1], 1)
        print_row(name, *costs, *(f"{ratio:.2f} ({target}: {verdict(ratio >= target)})" for ratio, target in ratios))


if __name__ == "__main__":
    main()
