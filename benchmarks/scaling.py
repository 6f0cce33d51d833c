"""Threads, ten times the size, and peak memory: `python benchmarks/scaling.py [threads|busy|tenfold|memory]...`."""

import os
import resource
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from common import print_header, print_row, run_parts, timed, verdict

import metanet

TENFOLD = {"abc": 100_000, "pso": 2_000, "cuckoo_yang": 2_000, "lbfgs": 600}


def random_data(rows: int, inputs: int) -> tuple[Any, Any]:
    x = np.random.default_rng(0).standard_normal((rows, inputs), dtype=np.float32)
    return x, 1 * (x[:, 0] * x[:, 1] + x[:, 2] > 0)


def threads() -> None:
    print_header("digits, 20,000 evaluations", "One thread, s", "Two, s", "Speed-up", "Target")
    problem = metanet.NeuralNetProblem("digits", 40)
    for name in ("pso", "cuckoo_yang"):
        run = partial(metanet.minimize, problem, name, budget=20_000, seed=0)
        turns = [[timed(partial(run, threads=count)) for count in (1, 2)] for _ in range(3)]
        assert np.array_equal(turns[0][0][1].x, turns[0][1][1].x)
        one, two = (min(seconds for seconds, _ in side) for side in zip(*turns, strict=True))
        print_row(f"`{name}`", one, two, one / two, f"1.7: {verdict(one / two >= 1.7)}")


def busy() -> None:
    """One other process spins on each core. Times are totals over turns taken in alternation."""
    print_header("On a busy machine", "One thread, s", "Two, s", "Ratio", "Target")
    digits = metanet.NeuralNetProblem("digits", 40)
    tall = metanet.NeuralNetProblem(metanet.Dataset.from_arrays(*random_data(20_000, 30), task="classification"), 10)
    cases = {
        "`pso`, digits": (digits, "pso", 8_000),
        "`cuckoo_yang`, digits": (digits, "cuckoo_yang", 8_000),
        "`islands(uabc, uabc)`, digits": (digits, "islands(uabc, uabc)", 150_000),
        "`lbfgs`, 20,000 rows": (tall, "lbfgs", 3_000),
        "`de`, a Python function": (metanet.FunctionProblem(lambda x: float(x @ x), 10), "de", 150_000),
    }
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    try:
        for label, (problem, name, budget) in cases.items():
            run = partial(metanet.minimize, problem, name, budget=budget, seed=0)
            run(budget=300, threads=2)
            one, two = np.sum([[timed(partial(run, threads=count))[0] for count in (1, 2)] for _ in range(5)], axis=0)
            print_row(label, one, two, two / one, f"1.1: {verdict(two / one <= 1.1)}")
    finally:
        for other in others:
            other.kill()


def _cost(name: str, rows: int, inputs: int, hidden: int) -> np.ndarray:
    """Seconds, and the peak bytes that the problem and the search allocate."""
    data = metanet.Dataset.from_arrays(*random_data(rows, inputs), task="classification")
    run = partial(metanet.minimize, algorithm=name, budget=TENFOLD[name], seed=0)
    problem = metanet.NeuralNetProblem(data, hidden)
    seconds = min(run(problem).seconds for _ in range(2))
    tracemalloc.start()
    run(metanet.NeuralNetProblem(data, hidden))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def tenfold() -> None:
    steps = {
        "2,000 → 20,000 rows": ((2_000, 30, 10), (20_000, 30, 10)),
        "20,000 → 200,000 rows": ((20_000, 30, 10), (200_000, 30, 10)),
        "1,000 → 10,000 weights": ((2_000, 97, 10), (2_000, 97, 100)),
        "10,000 → 100,000 weights": ((2_000, 97, 100), (2_000, 997, 100)),
    }
    print_header("Times the time, and the memory (targets: 12 and 10)", *(f"`{name}`" for name in TENFOLD))
    for label, (small, large) in steps.items():
        print_row(label, *("{:.1f}, {:.1f}".format(*_cost(name, *large) / _cost(name, *small)) for name in TENFOLD))


def _peak_gigabytes(shape: tuple[int, int] | str, name: str, hidden: int | None, budget: int | None) -> str:
    data = metanet.load_dataset(shape if isinstance(shape, str) else random_data(*shape))
    try:
        seconds, _ = timed(partial(metanet.train, data, name, hidden=hidden, budget=budget, seed=0))
    except metanet.MetanetError:
        return "refuses"
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} ({seconds:.0f} s)"


def memory() -> None:
    print_header("Peak GB of the whole process", "digits", "1,000,000 × 50", "100,000 weights")
    # A spawned process would inherit this one's peak.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh:
        for name in ["auto", *sorted(set(metanet.algorithms()) - {"chain", "islands", "memetic", "portfolio"})]:
            budget = None if name == "auto" else 300
            jobs = ("digits", name, budget and 40), ((1_000_000, 50), name, None), ((2_000, 997), name, 100)
            print_row(f"`{name}`", *(fresh.submit(_peak_gigabytes, *job, budget).result() for job in jobs))


if __name__ == "__main__":
    run_parts(threads, busy, tenfold, memory)
