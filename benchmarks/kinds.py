"""Constraints, integers, several objectives, noise and numba functions, beside pymoo, SciPy and pygmo.

python benchmarks/kinds.py [design] [design_peers] [fronts] [front_speed] [numba_speed] [noise]
"""

import time
import warnings

from common import print_header, print_row, run_parts, timed, use_one_core, verdict

use_one_core()

import numpy as np  # noqa: E402

import metanet  # noqa: E402
from metanet_functions.engineering import BEST_KNOWN  # noqa: E402

BUDGET, SEEDS = 20_000, range(20)
FRONTS = ["zdt1", "zdt2", "zdt3", "zdt4", "zdt6", "dtlz2", "bnh", "osy"]


def design():
    """With no algorithm named."""
    _design_table({"metanet": lambda problem, seed: metanet.minimize(problem, budget=BUDGET, seed=seed).x})


def design_peers():
    _design_table({"SciPy's DE": _scipy_de, "pymoo's GA": _pymoo_ga})


def _design_table(solvers):
    print_header("Problem", "Best known", "Solver", "Feasible", "Median", "Worst")
    for name, best in BEST_KNOWN.items():
        problem = metanet.get_problem(name)
        for label, solve in solvers.items():
            values, limits = problem.assess(np.array([solve(problem, seed) for seed in SEEDS], dtype=float))
            feasible = np.full(len(values), True) if limits is None else (limits <= 0).all(axis=1)
            values = np.where(feasible, values, np.inf)
            print_row(name, f"{best:.8g}", label, int(feasible.sum()), f"{np.median(values):.8g}", f"{max(values):.8g}")


def _scipy_de(problem, seed):
    from scipy.optimize import NonlinearConstraint, differential_evolution

    def on_columns(method):
        return lambda x: method(np.atleast_2d(x.T)).T

    limits = [NonlinearConstraint(on_columns(problem.constraints), -np.inf, 0)] * problem.has_constraints
    generations = BUDGET // (15 * problem.dim) - 1
    return differential_evolution(
        lambda x: problem.evaluate(x.T) if x.size else np.empty(0),
        np.transpose(problem.bounds),
        constraints=limits,
        integrality=np.isin(np.arange(problem.dim), problem.integers),
        maxiter=generations,
        tol=0,
        polish=False,
        seed=seed,
        vectorized=True,
        updating="deferred",
    ).x


def _pymoo_ga(problem, seed):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.core.repair import Repair
    from pymoo.optimize import minimize

    class Round(Repair):
        def _do(self, _, x, **options):
            x[:, problem.integers] = x[:, problem.integers].round()
            return x

    class Theirs(Problem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = problem.assess(x)

    count = problem.constraints(problem.bounds[0]).size if problem.has_constraints else 0
    theirs = Theirs(problem.dim, 1, count, xl=problem.bounds[0], xu=problem.bounds[1])
    return minimize(theirs, GA(repair=Round()), ("n_eval", BUDGET), seed=seed, return_least_infeasible=True).X


def fronts():
    """Median IGD. The front holds up to 2,000 points, so the last 100 members are also given, like pymoo's."""
    import moocore
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    print_header("Problem", "result.front", "Last members", "pymoo's NSGA-II", "No worse")
    for name in FRONTS:
        problem, rows = get_problem(name), []
        true = _osy_front(problem) if name == "osy" else problem.pareto_front()
        for seed in SEEDS:
            ours = metanet.minimize(problem, budget=BUDGET, seed=seed)
            theirs = minimize(problem, NSGA2(), ("n_eval", BUDGET), seed=seed)
            members = problem.evaluate(ours.population.x[np.isfinite(ours.population.f)], return_values_of=["F"])
            rows.append([moocore.igd(f, ref=true) for f in (ours.front.f, members, theirs.F)])
        medians = np.median(rows, axis=0)
        print_row(name, *medians, verdict(medians[0] <= medians[2]))


def _osy_front(problem):
    """pymoo downloads this one. These are the five stretches of the Pareto set, from Deb's book of 2001."""
    ends = [
        ([5, 1, 5, 0, 5, 0], [5, 1, 1, 0, 5, 0]),
        ([5, 1, 5, 0, 1, 0], [5, 1, 1, 0, 1, 0]),
        ([5, 1, 1, 0, 1, 0], [4.056, 2.056 / 3, 1, 0, 1, 0]),
        ([0, 2, 3.732, 0, 1, 0], [0, 2, 1, 0, 1, 0]),
        ([0, 2, 1, 0, 1, 0], [1, 1, 1, 0, 1, 0]),
    ]
    return problem.evaluate(np.concatenate([np.linspace(*pair, 40) for pair in ends]), return_values_of=["F"])


def _race(jobs, evaluations, rounds=7):
    """µs an evaluation: the least CPU time over interleaved rounds, after one that compiles."""
    times = [[timed(job, time.process_time)[0] for job in jobs] for _ in range(rounds + 1)]
    return 1e6 * np.min(times[1:], axis=0) / evaluations


def front_speed():
    """Against pymoo, both run its NumPy problem. Against pygmo's C++ problem, metanet runs a numba function."""
    import numba
    import pygmo
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    def zdt1(x):
        g = 1 + 9 * x[1:].sum() / 29
        return x[0], g - np.sqrt(x[0] * g)

    def dtlz2(x):
        radius, a, b = 1.0, x[0] * np.pi / 2, x[1] * np.pi / 2
        for value in x[2:]:
            radius += (value - 0.5) ** 2
        return radius * np.cos(a) * np.cos(b), radius * np.cos(a) * np.sin(b), radius * np.sin(a)

    print_header("Problem", "nsga2, µs", "pymoo, µs", "× (10)", "nsga2 with numba, µs", "pygmo, µs", "× (2)")
    for function, native in ((zdt1, pygmo.zdt(1, 30)), (dtlz2, pygmo.dtlz(2, 10, 3))):
        problem, rival = get_problem(function.__name__), pygmo.algorithm(pygmo.nsga2(BUDGET // 100 - 1, seed=0))
        compiled = metanet.FunctionProblem(numba.njit(function), problem.n_var, (0, 1), objectives=problem.n_obj)
        jobs = [
            lambda problem=problem: metanet.minimize(problem, budget=BUDGET, seed=0),
            lambda problem=problem: minimize(problem, NSGA2(), ("n_eval", BUDGET), seed=0),
            lambda problem=compiled: metanet.minimize(problem, budget=BUDGET, seed=0),
            lambda native=native, rival=rival: rival.evolve(pygmo.population(native, 100, seed=0)),
        ]
        ours, by_pymoo, quickest, by_pygmo = _race(jobs, BUDGET, rounds=5)
        print_row(function.__name__, ours, by_pymoo, by_pymoo / ours, quickest, by_pygmo, by_pygmo / quickest)


def numba_speed():
    import numba
    import pygmo

    @numba.njit
    def rosenbrock(x):
        total = 0.0
        for i in range(len(x) - 1):
            total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
        return total

    class ForPygmo:
        def __init__(self, dim):
            self.dim = dim

        def fitness(self, x):
            return (rosenbrock(x),)

        def get_bounds(self):
            return [-5] * self.dim, [5] * self.dim

    budget = 120_000
    rivals = {
        "abc": (pygmo.bee_colony(budget // 30, limit=1_000, seed=0), 15),
        "de": (pygmo.de(budget // 40, F=0.5, variant=7, ftol=0, xtol=0, seed=0), 40),
    }
    print_header("Algorithm", "Dimensions", "metanet, µs", "pygmo, µs", "× pygmo (2)")
    for name, (rival, size) in rivals.items():
        for dim in (10, 50):
            problem = metanet.FunctionProblem(rosenbrock, dim, (-5, 5))
            jobs = [
                lambda p=problem, name=name: metanet.minimize(p, name, budget=budget, seed=0),
                lambda r=rival, d=dim, n=size: pygmo.algorithm(r).evolve(pygmo.population(ForPygmo(d), n, seed=0)),
            ]
            ours, theirs = _race(jobs, budget, rounds=4)
            print_row(name, dim, ours, theirs, theirs / ours)


def noise():
    """A sphere in 5 dimensions with noise of s.d. 1. The truth should be within 1 s.e. in 68% of runs, 2 in 95%."""
    print_header("Algorithm", "True value", "Mean error", "Within 1 s.e., %", "Within 2 s.e., %")
    for algorithm in (None, "cma_es", "de", "pso", "abc"):
        rows = []
        for seed in range(200):
            draw = np.random.default_rng([seed, 7]).normal

            def sphere(x, draw=draw):
                return ((x - 1) ** 2).sum(axis=1) + draw(size=len(x))

            problem = metanet.FunctionProblem(sphere, 5, (-5, 5), noisy=True, vectorized=True)
            result = metanet.minimize(problem, algorithm, budget=2_000, seed=seed)
            truth = ((result.x - 1) ** 2).sum()
            rows.append((truth, result.f - truth, abs(result.f - truth) / result.standard_error))
        truths, errors, distances = np.transpose(rows)
        shares = (100 * np.mean(distances <= most) for most in (1, 2))
        print_row(algorithm or "default", np.median(truths), errors.mean(), *shares)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "No feasible point")
    run_parts(design, design_peers, fronts, front_speed, numba_speed, noise)
