"""Microseconds of process CPU time per evaluation on one core, beside the fastest peer.

`python benchmarks/speed.py [ALGORITHM...] [NETWORK...]` times only the rows and columns that it is given.
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from common import NETWORKS, print_header, print_row, timed, use_one_core, verdict

use_one_core()

import peers  # noqa: E402

import metanet  # noqa: E402

# The peer, the target for the geometric mean of the ratios, and the least ratio allowed on any one network.
TARGETS: dict[str, tuple[Any, float, float]] = {
    "abc": (peers.pygmo_abc, 40, 12),
    "uabc": (peers.pygmo_abc, 25, 12),
    "annealing": (peers.pygmo_abc, 25, 12),
    "hill_climb": (peers.pygmo_abc, 25, 12),
    "pso": (peers.fastest_pso, 2, 1),
    "gcpso": (peers.fastest_pso, 2, 1),
    "de": (peers.fastest_de, 2, 0),
    "cuckoo": (peers.niapy_cuckoo, 4, 0),
    "cuckoo_yang": (peers.niapy_cuckoo, 4, 0),
    "deap_ga": (peers.deap_ga, 2, 0),
    "lshade": (peers.fastest_de, 2, 0),
    "pgpe": (peers.evosax_pgpe, 2, 0),
    "gwo": (peers.fastest_gwo, 2, 0),
    "woa": (peers.mealpy_woa, 2, 0),
    "hho": (peers.fastest_hho, 2, 0),
    "ssa": (peers.mealpy_ssa, 2, 0),
}
REPEATS, SECONDS = 3, 0.5


def microseconds(run: peers.Run, n: int) -> float:
    seconds, spent = timed(partial(run, n), time.process_time)
    return 1e6 * seconds / spent


def sized(run: peers.Run, seconds: float = SECONDS) -> tuple[float, peers.Run, int]:
    """Warms a contender up. Returns its rough cost, itself, and how many evaluations take about `seconds`."""
    run(n := 120)
    while (cost := microseconds(run, n)) * n < 1e6 * seconds / 8:
        n *= 4
    return cost, run, max(120, int(1e6 * seconds / cost))


@cache
def network(name: str) -> metanet.NeuralNetProblem:
    return metanet.NeuralNetProblem(name, NETWORKS[name])


@cache
def best_contender(peer: Callable[[Any], list[peers.Run]], name: str) -> tuple[peers.Run, int]:
    return min(map(sized, peer(network(name))), key=lambda entry: entry[0])[1:]


def ours(problem: metanet.Problem, algorithm: Any, n: int) -> int:
    return metanet.minimize(problem, algorithm, budget=n, seed=0).evaluations


def side_by_side(algorithm: str, networks: Sequence[str]) -> dict[str, float]:
    peer, mean_target, least_target = TARGETS[algorithm]
    pairs = []
    for name in networks:
        contenders = sized(partial(ours, network(name), algorithm))[1:], best_contender(peer, name)
        # Taking turns spreads the machine's noise over both sides.
        turns = [[microseconds(*contender) for contender in contenders] for _ in range(REPEATS)]
        pairs.append([min(side) for side in zip(*turns, strict=True)])
    ratios = [theirs / own for own, theirs in pairs]
    mean = geometric_mean(ratios)
    cells = (f"{own:.3g} / {theirs:.3g}" for own, theirs in pairs)
    met = verdict(mean >= mean_target and min(ratios) >= least_target)
    print_row(f"`{algorithm}`", peer.__name__, *cells, f"**{mean:.1f}**", f"{min(ratios):.1f}", f"{mean_target}: {met}")
    return dict(zip(networks, ratios, strict=True))


def draw(ratios: dict[str, dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes = figure.subplots()
    means = [geometric_mean(each.values()) for each in ratios.values()]
    axes.barh(list(ratios), means, color="#c9d9ec")
    for name, marker in zip(NETWORKS, "osD^v*", strict=True):
        axes.scatter([each[name] for each in ratios.values()], list(ratios), 16, marker=marker, label=name, zorder=2)
    axes.set(xscale="log", xlim=(1, 80), xlabel="times as fast as the fastest peer (bar: geometric mean)")
    axes.set_xticks([1, 2, 4, 10, 20, 40], ["1", "2", "4", "10", "20", "40"])
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "speed.png", dpi=110)


def long_runs() -> None:
    """Late weights are large, and that must not slow the kernels."""
    print_header("µs per evaluation, 3 million evaluations", *NETWORKS)
    for algorithm in ("abc", "uabc"):
        cells = []
        for name in NETWORKS:
            history = metanet.minimize(network(name), algorithm, budget=3_000_000, seed=0).history
            late = history[history.evaluations >= 2_500_000]
            cells.append(1e6 * float(late.seconds.diff().sum() / late.evaluations.diff().sum()))
        print_row(f"`{algorithm}`, last sixth", *cells)


class Idle(metanet.AskTell):
    def setup(self) -> None:
        self.points = self.rng.random((20, self.problem.dim))

    def ask(self) -> metanet.Points:
        return self.points

    def tell(self, x: metanet.Points, f: metanet.Values) -> None:
        pass


def overhead() -> None:
    free = metanet.FunctionProblem(lambda x: x[:, 0], 150, vectorized=True)
    cost = min(microseconds(partial(ours, free, Idle()), 400_000) for _ in range(REPEATS))
    print(f"\nThe framework adds {cost:.2f} µs an evaluation at a batch of 20 (under 1: {verdict(cost < 1)}).")


def main(chosen: Sequence[str] = ()) -> dict[str, dict[str, float]]:
    if unknown := [name for name in chosen if name not in TARGETS | NETWORKS]:
        sys.exit(f"{unknown[0]} is neither a row nor a column. Choose from {', '.join(TARGETS | NETWORKS)}.")
    algorithms, networks = ([name for name in names if name in chosen] or [*names] for names in (TARGETS, NETWORKS))
    print_header("µs: ours / peer", "Peer", *networks, "Ratio", "Least", "Target")
    ratios = {algorithm: side_by_side(algorithm, networks) for algorithm in algorithms}
    if not chosen:
        draw(ratios)
        long_runs()
        overhead()
    return ratios


if __name__ == "__main__":
    main(sys.argv[1:])
