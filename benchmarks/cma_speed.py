"""Microseconds for each evaluation of `cma_es` on one core, beside pycma and minionpy: `python benchmarks/cma_speed.py`.

The function is BBOB's rotated ellipsoid through `ioh`, a generation at a time, and its own time is included. Every
run has the default population, and ends before it has converged, so that none restarts with a larger one.
"""

import time
from functools import partial

from common import print_header, print_row, timed, use_one_core, verdict

use_one_core()

import cma  # noqa: E402
import ioh  # noqa: E402
import minionpy  # noqa: E402
import numpy as np  # noqa: E402

import metanet  # noqa: E402

EVALUATIONS = {10: 3_000, 40: 30_000}
REPEATS = 7


def ours(function: ioh.ProblemType, dim: int, n: int) -> None:
    metanet.minimize(metanet.FunctionProblem(function, dim, (-5, 5), vectorized=True), "cma_es", budget=n, seed=0)


def pycma(function: ioh.ProblemType, dim: int, n: int) -> None:
    """Without bounds or stop rules, which would slow it."""
    search = cma.CMAEvolutionStrategy(np.zeros(dim), 2, {"seed": 1, "verbose": -9})
    for _ in range(n // search.popsize):
        points = search.ask()
        search.tell(points, function(np.array(points)).tolist())


def minion(algorithm: str, function: ioh.ProblemType, dim: int, n: int) -> None:
    options = {"population_size": 4 + int(3 * np.log(dim))}
    minionpy.Minimizer(function, [(-5, 5)] * dim, [[0.0] * dim], algorithm, n, seed=1, options=options).optimize()


def microseconds(run: partial, dim: int) -> float:
    function = ioh.get_problem(10, 1, dim)
    seconds, _ = timed(partial(run, function, dim, EVALUATIONS[dim]), time.process_time)
    return 1e6 * seconds / function.state.evaluations


def main() -> None:
    runs = {"`cma_es`": ours, "pycma": pycma} | {name: partial(minion, name) for name in ("ACMAES", "RCMAES")}
    print_header("µs an evaluation", *runs, "Times pycma", "Times minionpy's faster")
    for dim in EVALUATIONS:
        # Taking turns spreads the machine's noise over all sides.
        own, python, *compiled = np.min([[microseconds(run, dim) for run in runs.values()] for _ in range(REPEATS)], 0)
        ratios = (python / own, 10), (min(compiled) / own, 1)
        cells = (f"{ratio:.2f} ({target}: {verdict(ratio >= target)})" for ratio, target in ratios)
        print_row(f"{dim} dimensions", own, python, *compiled, *cells)


if __name__ == "__main__":
    main()
