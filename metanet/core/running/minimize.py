"""`minimize`: checking its arguments, and setting a run up."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, closing, nullcontext
from typing import Any

from metanet.core.optimizers import specs
from metanet.core.problems.from_pymoo import convert_pymoo
from metanet.core.problems.problem import Problem
from metanet.core.running.checkpoints.checkpoint import Checkpoint
from metanet.core.running.result import Progress, Result
from metanet.core.running.run import Run
from metanet.core.running.search import Search, optimizer_for, warm_start
from metanet.core.running.stopping import StopRules, positive_count
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.core.support.fingerprints import digest
from metanet.core.support.interrupts import termination_as_interrupt
from metanet.core.support.workers import Workers


def minimize(
    problem: Problem | str | Any,
    algorithm: specs.Algorithm | None = None,
    *,
    budget: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    x0: Any = None,
    callback: Callable[[Progress], object] | None = None,
    progress: bool = False,
    threads: int = 1,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 5.0,
) -> Result:
    """Searches for the best value of a problem, until any stop rule is met.

    Without `budget`, `seconds` or `patience`, the budget grows with the problem's size, and a run on a network also
    ends once over-fitting has clearly begun. An exception that ends the run, Ctrl-C included, carries the result so
    far as `.result`, which is None if nothing had a value yet.

    Args:
        problem: A `Problem`, the spec of a registered one, or a pymoo problem.
        algorithm: A name, a spec such as "chain(cuckoo, lbfgs)", or an optimizer, which is copied and never changed.
            Without one, it is `default`, or `nsga2` for several objectives.
        budget: The exact number of evaluations.
        seconds: A time limit for this call.
        target: Stop once the best value is this or better.
        patience: Stop after this many evaluations without improvement, on validation if there is any.
        seed: Repeats a run. Without it, one is drawn and recorded in the result.
        x0: A point or points to start from, as dicts in a `space`. They are evaluated first, within the budget.
        callback: Called with a `Progress` at each row of the history. Returning True, or 1, stops the run.
        progress: Show a progress bar.
        threads: Spread evaluation over this many threads. The result does not depend on it.
        executor: Send each candidate of a batch to this `concurrent.futures` executor.
        checkpoint: A file to save the run in, and to resume from if it exists.
        checkpoint_every: Seconds between saves.
    """
    problem = specs.get_problem(problem) if isinstance(problem, str) else convert_pymoo(problem)
    if not isinstance(problem, Problem):
        raise MetanetError(f"minimize needs a Problem, such as FunctionProblem(f, dim), not {type(problem).__name__}.")
    optimizer = optimizer_for(problem, algorithm)
    rules = StopRules(budget, seconds, target, patience)
    settings.check("threads", threads, "int", low=1, high=limits.THREADS)
    settings.check("checkpoint_every", checkpoint_every, "float", low=0)
    if callback is not None and not callable(callback):
        raise MetanetError(f"callback must be a function, not {callback!r}.")
    if executor is not None and not isinstance(executor, Executor):
        raise MetanetError("executor must be a concurrent.futures.Executor. For Dask, use client.get_executor().")
    starts = warm_start(x0, problem)

    with ExitStack() as stack:
        file = None if checkpoint is None else stack.enter_context(closing(Checkpoint(checkpoint, checkpoint_every)))
        saved = {} if file is None else file.saved
        seed = settings.choose_seed(saved.get("seed") if seed is None else seed)
        horizon = positive_count("horizon", saved.get("horizon")) or rules.budget or optimizer.default_budget(problem)
        rules.add_defaults(horizon, problem)
        workers = stack.enter_context(closing(Workers(threads, executor))) if threads > 1 or executor else None
        search = Search(problem, optimizer, starts, seed, horizon, workers)
        run = Run(search, rules, repr(optimizer), seed, callback, file)
        if file is not None:
            file.attach(search, {"algorithm": run.spec, "seed": seed, "horizon": horizon, "x0": digest(starts)})
        done = search.tracker.evaluations
        if rules.budget is not None and done > rules.budget:
            raise MetanetError(f"The checkpoint has spent {done:,}, more than the budget of {rules.budget:,}.")
        if progress:
            from metanet.core.running.progress import ProgressBar

            run.bar = stack.enter_context(closing(ProgressBar(optimizer.name, rules.budget, done, rules.sign < 0)))
        with nullcontext() if file is None else termination_as_interrupt():
            return run.finish()
