"""Which algorithm suits which kind of problem: `python benchmarks/choosing.py [functions] [networks]`.

Each cell is the median of five seeds, and lower is better. For noise, it is the true value at the point recommended.
"""

from collections.abc import Callable
from functools import partial

from common import print_header, print_row, run_parts, use_one_core

use_one_core()

import numpy as np  # noqa: E402

import metanet  # noqa: E402

SEEDS, BUDGET = range(5), 20_000


def valley(x: np.ndarray) -> np.ndarray:
    """A bowl whose minimum is off centre, and whose axes are not the coordinates'."""
    z = x - np.linspace(-3, 3, x.shape[-1])
    return (z**2).sum(axis=-1) + 4 * ((z + np.roll(z, 1, axis=-1)) ** 2).sum(axis=-1)


def bowl(dim: int, noise: float, seed: int) -> metanet.Problem:
    rng = np.random.default_rng(seed)

    def measure(x: np.ndarray) -> np.ndarray:
        return valley(x) + noise * rng.standard_normal(len(x))

    return metanet.FunctionProblem(measure, dim, (-5, 5), vectorized=True, noisy=noise > 0)


def table(algorithms: list[str], cases: dict[str, Callable[[str, int], float]]) -> None:
    print_header("Problem", *(f"`{name}`" for name in algorithms))
    for name, outcome in cases.items():
        cells: list[float | str] = []
        for algorithm in algorithms:
            try:
                cells.append(float(np.median([outcome(algorithm, seed) for seed in SEEDS])))
            except metanet.MetanetError:  # It needs a gradient.
                cells.append("")
        print_row(name, *cells)


def functions() -> None:
    def on_bowl(dim: int, noise: float, algorithm: str, seed: int) -> float:
        return float(valley(metanet.minimize(bowl(dim, noise, seed), algorithm, budget=BUDGET, seed=seed).x))

    def above(best: float, problem: str, algorithm: str, seed: int) -> float:
        result = metanet.minimize(problem, algorithm, budget=BUDGET, seed=seed)
        return np.inf if result.violation else max(0.0, result.f / best - 1)

    cases = {
        "Bowl, 2,000-D": partial(on_bowl, 2_000, 0),
        "Noisy bowl, 10-D": partial(on_bowl, 10, 3),
        "Noisy bowl, 200-D": partial(on_bowl, 200, 30),
        "`pressure_vessel`, share above the best": partial(above, 6059.714335, "pressure_vessel"),
        "`spring`, share above the best": partial(above, 0.012665232788, "spring"),
    }
    table(["default", "cma_es", "lshade", "pgpe", "brent_step", "de", "pso"], cases)


def networks() -> None:
    def loss(problem: metanet.Problem, algorithm: str, seed: int) -> float:
        return metanet.minimize(problem, algorithm, budget=BUDGET, seed=seed).f

    problems = {
        "soybean1, squared error": metanet.NeuralNetProblem("soybean1", 6),
        "soybean1, 4 bits": metanet.NeuralNetProblem("soybean1", 6, bits=4),
        "horse1, step units": metanet.NeuralNetProblem("horse1", 6, activation="step"),
        "heart1, error rate": metanet.NeuralNetProblem("heart1", 6, loss="error"),
    }
    algorithms = ["default", "lbfgs", "rprop", "annealing", "uabc", "pgpe", "cma_es", "lshade"]
    table(algorithms, {name: partial(loss, problem) for name, problem in problems.items()})


if __name__ == "__main__":
    run_parts(functions, networks)
