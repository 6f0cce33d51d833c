"""The share of targets reached on BBOB: `python benchmarks/bbob.py [ALGORITHM or PEER...] [OPTIONS]`.

There are 51 targets for each of the 24 functions, from 100 down to 1e-8 above the optimum. Instances 1 to 5 are for
development. The peers' results are kept in `--cache`, since they take most of the time.
"""

import argparse
import itertools
import json
from pathlib import Path

from common import print_header, print_row, use_one_core

use_one_core()

import ioh  # noqa: E402
import numpy as np  # noqa: E402
from bbob_peers import ANYTIME, PEERS  # noqa: E402

import metanet  # noqa: E402

TARGETS = np.logspace(2, -8, 51)


class Trial:
    """One function for a peer to search, which keeps every value's distance from the optimum."""

    def __init__(self, function: int, dim: int, instance: int, budget: int) -> None:
        self.function, self.dim, self.budget = ioh.get_problem(function, instance, dim), dim, budget
        self.optimum = self.function.optimum.y
        self.values: list[float] = []
        self.ended = False

    def many(self, points: list) -> list[float]:
        values = self.function(points).tolist()
        self.values += values
        self.ended |= len(self.values) >= self.budget or min(values) - self.optimum <= TARGETS[-1]
        return values

    def one(self, point: np.ndarray) -> float:
        return self.many([point.tolist()])[0]

    def gap_after(self, evaluations: int) -> float:
        return float(np.nanmin(self.values[:evaluations]) - self.optimum)


def gap(name: str, function: int, dim: int, instance: int, budget: int, longest: int, cache: Path) -> float:
    """How far above the optimum one run ends."""
    seed = 10_000 * instance + 100 * dim + function
    if name not in PEERS:
        problem = metanet.get_problem(f"bbob(function={function}, dim={dim}, instance={instance})")
        return metanet.minimize(problem, name, budget=budget * dim, target=TARGETS[-1], seed=seed).f
    file = cache / f"{name}-{function}-{dim}-{instance}.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    if str(budget) not in known:
        trial = Trial(function, dim, instance, (longest if name in ANYTIME else budget) * dim)
        PEERS[name](trial, trial.budget, seed)
        for each in range(100, longest + 1, 100) if name in ANYTIME else [budget]:
            known[str(each)] = trial.gap_after(each * dim)
        file.write_text(json.dumps(known))
    return known[str(budget)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["default", "cma_es", "lshade", "bfgs", "pycma", "slsqp", "RCMAES"])
    parser.add_argument("--dims", type=int, nargs="+", default=[5, 10, 20])
    parser.add_argument("--budgets", type=int, nargs="+", default=[200, 2000], help="evaluations a dimension")
    parser.add_argument("--instances", type=int, nargs="+", default=[6, 7, 8, 9, 10])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "metanet-bbob")
    asked = parser.parse_args()
    asked.cache.mkdir(parents=True, exist_ok=True)
    cells = list(itertools.product(asked.budgets, asked.dims))
    print_header("Share of targets", *(f"{dim}-D, {budget:,}" for budget, dim in cells))
    for name in asked.names:
        shares = []
        for budget, dim in cells:
            runs = itertools.product(range(1, 25), asked.instances)
            gaps = [gap(name, f, dim, instance, budget, max(asked.budgets), asked.cache) for f, instance in runs]
            shares.append(f"{np.less_equal.outer(gaps, TARGETS).mean():.3f}")
        print_row(name, *shares)


if __name__ == "__main__":
    main()
