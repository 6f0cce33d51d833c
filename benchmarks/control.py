"""Evolving controllers: `python benchmarks/control.py [speed|solve|race|others]...`.

`speed` and `solve` take about 3 and 6 minutes, and `race` and `others` up to 5 and 100.
For AVX2, set NUMBA_CPU_NAME=haswell, NUMBA_CPU_FEATURES=+avx2,+fma,+popcnt
and XLA_ISA=AVX2. SEEDS=N changes how many seeds are run.
"""

import os
import time
from functools import partial
from typing import Any

from common import print_header, print_row, run_parts, timed, use_one_core, verdict

CORES = os.sched_getaffinity(0)
use_one_core()
if "XLA_ISA" in os.environ:
    os.environ["XLA_FLAGS"] += f" --xla_cpu_max_isa={os.environ['XLA_ISA']}"

import gymnasium  # noqa: E402
import numpy as np  # noqa: E402

import metanet  # noqa: E402
from metanet.control.race import Race  # noqa: E402

#: Each task's Gymnasium id, and the score to reach there.
SHARED = {
    "cartpole": ("CartPole-v1", 499),
    "acrobot": ("Acrobot-v1", -76),
    "pendulum": ("Pendulum-v1", -145),
    "mountain_car": ("MountainCar-v0", -105),
    "mountain_car_continuous": ("MountainCarContinuous-v0", 95),
}
CANDIDATES, EPISODES, GENERATIONS = 128, 16, 40
LIMIT = 10.0


def _our_rate(problem: metanet.ControlProblem, generations: int, seed: int = 0) -> float:
    before, budget = problem.steps_taken, (CANDIDATES + 1) * generations
    seconds, _ = timed(
        lambda: metanet.minimize(problem, f"pgpe(pairs={CANDIDATES // 2})", budget=budget, seed=seed), time.process_time
    )
    return (problem.steps_taken - before) / seconds / 1e6


def speed() -> None:
    """PGPE on both sides, from its first generation, with 16 tanh units. Compiling is not timed."""
    from control_peer import LAYOUTS, searcher

    print_header("Millions of live steps a CPU second", "metanet", "evosax", "Its best layout", "Ratio", "Target")
    ratios = []
    for task, (name, _) in SHARED.items():
        problem, rates = metanet.ControlProblem(task, 16, episodes=EPISODES), {}
        _our_rate(problem, 1)
        ours = []
        for seed, layout in enumerate(LAYOUTS):
            start, run = searcher(name, problem, "PGPE", CANDIDATES, layout, GENERATIONS)
            state, began = start(seed), time.process_time()
            rates[layout] = np.asarray(run(state)[2], np.int64).sum() / (time.process_time() - began) / 1e6
            ours.append(_our_rate(problem, GENERATIONS, seed))
        best = max(rates, key=rates.get)
        ratios.append(np.median(ours) / rates[best])
        layout = best[0] + (f", {best[1]} at a time" if best[1] else "")
        print_row(f"`{task}`", np.median(ours), rates[best], layout, ratios[-1], f"5: {verdict(ratios[-1] >= 5)}")
    mean = float(np.exp(np.log(ratios).mean()))
    print_row("Geometric mean", "", "", "", mean, f"10: {verdict(mean >= 10)}")


def _seeds(usual: int) -> range:
    return range(int(os.environ.get("SEEDS", usual)))


def _in_gymnasium(policy: metanet.Policy, name: str) -> float:
    """The mean reward on the episodes seeded 10,000 to 10,199."""
    env, total = gymnasium.make(name, disable_env_checker=True), 0.0
    for seed in range(10_000, 10_200):
        (seen, _), ended = env.reset(seed=seed), [False]
        policy.reset()
        while not any(ended):
            seen, reward, *ended, _ = env.step(policy(seen))
            total += reward
    return total / 200


def solve() -> None:
    """`evolve` with its defaults. The time is the whole call's, and the first of each task compiles the simulator."""
    print_header("Task", "Scores, worst to best", "Most CPU seconds", "Target")
    metanet.evolve("cartpole", budget=100)
    for task, (name, goal) in (SHARED | {"swing_up": (None, None), "double_pole": (None, 990)}).items():
        runs = [
            timed(partial(metanet.evolve, task, recurrent=task == "double_pole", seed=seed), time.process_time)
            for seed in _seeds(10)
        ]
        scores = sorted(_in_gymnasium(policy, name) if name else policy.report["reward"] for _, policy in runs)
        slowest = max(seconds for seconds, _ in runs)
        target = "" if goal is None else f"{goal}: {verdict(scores[0] >= goal and slowest <= LIMIT)}"
        print_row(f"`{task}`", " ".join(f"{score:.1f}" for score in scores), slowest, target)


def _our_time(problem: metanet.ControlProblem, goal: float, seed: int) -> float:
    began = time.process_time()
    result = metanet.minimize(problem, Race(), seed=seed, callback=lambda seen: seen.validation >= goal)
    return time.process_time() - began if result.validation >= goal else np.inf


def _peer_time(problem: metanet.ControlProblem, goal: float, start: Any, run: Any, seed: int) -> float:
    """Its mean is validated by our kernel, off its clock."""
    state, seconds = start(seed), 0.0
    while seconds < LIMIT:
        began = time.process_time()
        state, mean, _ = run(state)
        mean, seconds = np.asarray(mean, np.float64), seconds + time.process_time() - began
        if problem.validate(mean)[0][0] >= goal:
            return seconds
    return np.inf


def race() -> None:
    """CPU seconds until the validation episodes give the target score: the median of the seeds, without compiling."""
    from control_peer import searcher

    peers = ("Sep_CMA_ES", "CMA_ES", "PGPE")
    print_header(f"Seconds to the score (inf: over {LIMIT:g})", "`evolve`", *peers)
    for task, (name, goal) in SHARED.items():
        problem = metanet.ControlProblem(task)
        _our_time(problem, -np.inf, 0)
        times = [[_our_time(problem, goal, seed) for seed in _seeds(5)]]
        for peer in peers:
            compiled = searcher(name, problem, peer, 24, ("columns", None), 2)
            times.append([_peer_time(problem, goal, *compiled, seed) for seed in _seeds(5)])
        print_row(f"`{task}`", *(f"{np.median(each):.3g} ({np.isfinite(each).sum()} of {len(each)})" for each in times))


def others() -> None:
    """Simulators that we did not write. Each run has two cores and 10 minutes, and stops a little above its target."""
    os.sched_setaffinity(0, CORES)
    print_header("Environment", "Seed", "Score", "Million steps", "Seconds", "Target")
    for name, goal, enough in ("LunarLander-v3", 250, 275), ("Swimmer-v5", 340, 345):
        for seed in _seeds(5):
            policy = metanet.evolve(name, seconds=600, target=enough, jobs=2, seed=seed)
            score, report = _in_gymnasium(policy, name), policy.report
            print_row(name, seed, score, report["steps"] / 1e6, report["seconds"], f"{goal}: {verdict(score >= goal)}")


if __name__ == "__main__":
    run_parts(speed, solve, race, others)
