"""The peers on BBOB. Each takes a `Trial`, a budget and a seed, and searches ±5 until the trial has ended."""

import warnings
from functools import partial
from typing import Any

import numpy as np


def pycma(trial: Any, budget: int, seed: int) -> None:
    """IPOP with the active update, started as in pycma's own BBOB experiment."""
    import cma

    rng = np.random.default_rng(seed)
    options = {"seed": seed + 1, "verbose": -9, "maxfevals": budget, "termination_callback": lambda _: trial.ended}
    cma.fmin2(None, lambda: rng.uniform(-4, 4, trial.dim), 2, options, parallel_objective=trial.many, restarts=20)


def slsqp(trial: Any, budget: int, seed: int) -> None:
    from scipy.optimize import minimize

    rng = np.random.default_rng(seed)
    while not trial.ended:
        start, options = rng.uniform(-4, 4, trial.dim), {"ftol": 1e-15, "maxiter": 1000}
        minimize(trial.one, start, method="SLSQP", bounds=[(-5, 5)] * trial.dim, options=options)


def minion(algorithm: str, trial: Any, budget: int, seed: int) -> None:
    import minionpy

    rng = np.random.default_rng(seed)
    while not trial.ended:  # Those with no restarts of their own stop once they have converged.
        start, left = [rng.uniform(-4, 4, trial.dim).tolist()], budget - len(trial.values)
        options = {"maxevals": left, "seed": int(rng.integers(2**31)), "callback": lambda _: trial.ended}
        minionpy.Minimizer(trial.many, [(-5, 5)] * trial.dim, start, algorithm, **options).optimize()


def ngopt(trial: Any, budget: int, seed: int) -> None:
    import nevergrad

    space = nevergrad.p.Array(shape=(trial.dim,), lower=-5, upper=5)
    space.random_state.seed(seed)
    with warnings.catch_warnings(action="ignore"):
        search = nevergrad.optimizers.NGOpt(space, budget=budget)
        while not trial.ended:
            candidate = search.ask()
            search.tell(candidate, trial.one(candidate.value))


MINIONS = ("RCMAES", "BIPOP_aCMAES", "ARRDE", "LSHADE", "jSO", "LSRTDE", "L_BFGS_B", "DA")
PEERS = {"pycma": pycma, "slsqp": slsqp, "ngopt": ngopt} | {name: partial(minion, name) for name in MINIONS}
#: These take no notice of the budget, so one long run gives the figures for the shorter ones too.
ANYTIME = ("pycma", "slsqp")
