"""The share of targets reached on BBOB: `python benchmarks/bbob.py [SPEC or PEER...] [OPTIONS]`.

There are 51 targets for each of the 24 functions, from 100 down to 1e-8 above the optimum. Instances 1 to 5 are for
development. `--suite cec2017` takes another family, on which nothing was tuned; its instances differ only in the seed.
The peers' results are kept in `--cache`, since they take most of the time.
"""

import argparse
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from common import print_header, print_row, use_one_core

use_one_core()

import numpy as np  # noqa: E402
from bbob_peers import ANYTIME, PEERS  # noqa: E402
from scipy.stats import rankdata  # noqa: E402

import metanet  # noqa: E402

TARGETS = np.logspace(2, -8, 51)
# CEC 2017's organisers withdrew its second function.
SUITES = {"bbob": range(1, 25), "cec2017": [1, *range(3, 31)]}


class Case(NamedTuple):
    suite: str
    function: int
    dim: int
    instance: int

    @property
    def seed(self) -> int:
        return 10_000 * self.instance + 100 * self.dim + self.function

    def build(self) -> tuple[Callable[[Any], np.ndarray], float]:
        """The function of a batch of points in ±5, and its lowest value."""
        if self.suite == "bbob":
            import ioh

            function = ioh.get_problem(self.function, self.instance, self.dim)
            return function, function.optimum.y
        import minionpy

        wide = minionpy.CEC2017Functions(self.function, self.dim)
        return lambda points: np.array(wide((20 * np.asarray(points)).tolist())), wide.f_opt


class Trial:
    """One function for a peer to search, which keeps every value."""

    def __init__(self, case: Case, budget: int) -> None:
        (self.function, self.optimum), self.dim, self.budget = case.build(), case.dim, budget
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


def own_gap(spec: str, case: Case, budget: int) -> float:
    """How far above the optimum one run ends. `budget` is in evaluations a dimension."""
    function, optimum = case.build()
    problem, target = metanet.FunctionProblem(function, case.dim, (-5, 5), vectorized=True), optimum + 0.99e-8
    return metanet.minimize(problem, spec, budget=budget * case.dim, target=target, seed=case.seed).f - optimum


def peer_gap(name: str, case: Case, budget: int, longest: int, cache: Path) -> float:
    file = cache / case.suite / f"{name}-{case.function}-{case.dim}-{case.instance}.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    if str(budget) not in known:
        trial = Trial(case, (longest if name in ANYTIME else budget) * case.dim)
        PEERS[name](trial, trial.budget, case.seed)
        for each in [budget, *range(100, longest + 1, 100)] if name in ANYTIME else [budget]:
            known[str(each)] = trial.gap_after(each * case.dim)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(known))
    return known[str(budget)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["default", "bfgs", "brent_step", "cma_es", "lshade", "pycma", "slsqp", "RCMAES", "LSHADE"]
    parser.add_argument("names", nargs="*", default=usual, help=f"specs, or peers: {', '.join(PEERS)}")
    parser.add_argument("--suite", choices=SUITES, default="bbob")
    parser.add_argument("--dims", type=int, nargs="+", default=[5, 10, 20])
    parser.add_argument("--budgets", type=int, nargs="+", default=[200, 2000], help="evaluations a dimension")
    parser.add_argument("--instances", type=int, nargs="+", default=[6, 7, 8, 9, 10])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "metanet-benchmarks")
    asked = parser.parse_args()

    def gaps(name: str, budget: int, dim: int) -> list[float]:
        cases = [Case(asked.suite, f, dim, instance) for f in SUITES[asked.suite] for instance in asked.instances]
        if name in PEERS:
            return [peer_gap(name, case, budget, max(asked.budgets), asked.cache) for case in cases]
        return [own_gap(name, case, budget) for case in cases]

    cells = list(itertools.product(asked.budgets, asked.dims))
    columns, table = [f"{dim}-D, {budget:,}" for budget, dim in cells], []
    print_header("Share of targets", *columns)
    for name in asked.names:
        table.append(row := np.array([gaps(name, *cell) for cell in cells]))
        print_row(name, *(f"{share:.3f}" for share in np.less_equal.outer(row, TARGETS).mean(axis=(1, 2))))
    # A function on which no target is reached still tells the algorithms apart.
    print_header("Mean rank", *columns)
    for name, ranks in zip(asked.names, rankdata(np.maximum(table, TARGETS[-1]), axis=0).mean(axis=2), strict=True):
        print_row(name, *(f"{rank:.2f}" for rank in ranks))


if __name__ == "__main__":
    main()
