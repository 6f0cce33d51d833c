"""`minimize`: the one loop that drives every optimizer."""

import copy
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Population
from metanet.core.problems.foreign import adopted
from metanet.core.problems.problem import Problem
from metanet.core.running.checkpoint import Checkpoint
from metanet.core.running.front import front_of
from metanet.core.running.monitor import Monitor
from metanet.core.running.result import Progress, Result
from metanet.core.running.search import Search, optimizer_for, warm_start
from metanet.core.running.stopping import StopRules, whole
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike
from metanet.core.support.fingerprints import digest
from metanet.core.support.interrupts import DeferredInterrupt, termination_as_interrupt
from metanet.core.support.jit import clock
from metanet.core.support.workers import WINDOW, Workers

# How long the optimizer runs between checks of the clock and of Ctrl-C.
_SLICE_SECONDS = 0.05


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
    problem = specs.get_problem(problem) if isinstance(problem, str) else adopted(problem)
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
        horizon = whole("horizon", saved.get("horizon")) or rules.budget or optimizer.default_budget(problem)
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


@dataclass
class Run:
    search: Search
    rules: StopRules
    spec: str
    seed: int
    callback: Callable[[Progress], object] | None
    file: Checkpoint | None
    bar: Any = None

    def finish(self) -> Result:
        try:
            with DeferredInterrupt(self.search.tracker.source.is_compiled or self.file is not None) as interrupt:
                stopped = self._loop(interrupt)
            if self.file is not None:
                self.file.save(self.search)
            if interrupt.pressed:
                raise KeyboardInterrupt
        except BaseException as error:
            error.result = self.result("interrupted" if isinstance(error, KeyboardInterrupt) else "error")  # type: ignore[attr-defined]
            raise
        result = self.result(stopped)
        if result is None:
            tracker = self.search.tracker
            what = "values, or their constraints," if tracker.source.has_constraints else "values"
            raise MetanetError(f"All {tracker.evaluations:,} {what} were NaN, so there is no best point.")
        if result.validation is not None and self.search.tracker.sign * result.validation == np.inf:
            unchosen = MetanetError("validate gave only NaN or infinite errors, so it could not choose a point.")
            unchosen.result = result  # type: ignore[attr-defined]
            raise unchosen
        if not result.feasible:
            nearest = f"result.x is the nearest, with a violation of {result.violation:.3g}"
            warnings.warn(
                f"No feasible point was found in {result.evaluations:,} evaluations; {nearest}.", stacklevel=3
            )
        if stopped == "seconds" and (skipped := self.search.optimizer.unreached()):
            advice = "Stages share out evaluations, not time: give a budget that fits the time."
            warnings.warn(f"Time ran out before {' and '.join(skipped)} began. {advice}", stacklevel=3)
        return result

    def _loop(self, interrupt: DeferredInterrupt) -> str:
        search, rules, tracker = self.search, self.rules, self.search.tracker
        workers = tracker.workers
        least = 1 if workers is None else 64 if workers.executor else workers.threads
        longest = _SLICE_SECONDS if workers is None or workers.executor else WINDOW / 2
        length, earlier, began = least, search.seconds, clock()
        evaluations, now = tracker.evaluations, began
        is_watched = self.callback is not None or tracker.source.has_validation or tracker.source.costs is not None
        stopped = rules.met_by_search(search.monitor) or rules.met_by_spending(evaluations, 0.0)
        while not stopped and not interrupt.pressed:
            look_at, steady = max(evaluations + 1, rules.next_look(search.monitor)), search.optimizer.steady_for()
            n = min(length, steady, look_at - evaluations, (rules.budget or sys.maxsize) - evaluations)
            try:
                search.advance(n)
            finally:
                before, now = now, clock()
                search.seconds = earlier + now - began
            evaluations += n
            if workers is not None:
                workers.adapt(evaluations)
            allowed = longest if rules.seconds is None else min(longest, rules.seconds - (now - began))
            length = least if n == steady else max(least, min(8 * length, int(n * allowed / max(now - before, 1e-7))))
            seen = None
            if evaluations == look_at:
                population = _population(search.optimizer) if is_watched else None
                seen = search.monitor.look(tracker, search.finding, population, search.seconds)
                wish = self.callback(seen) if self.callback is not None else None
                stopped = "callback" if _is_one(wish) else rules.met_by_search(search.monitor)
            stopped = stopped or rules.met_by_spending(evaluations, now - began)
            if self.bar is not None:
                self.bar.show(evaluations, seen)
            if self.file is not None and self.file.is_due():
                self.file.save(search)
        return stopped or "interrupted"

    def result(self, stopped: str) -> Result | None:
        search, tracker = self.search, self.search.tracker
        try:
            monitor, population = self._last_look(_population(search.optimizer), validate=True)
        except Exception:
            # What ended the run may have broken the optimizer, or may be raised again by validation.
            if stopped not in ("error", "interrupted"):
                raise
            monitor, population = self._last_look(Population.empty(tracker.dim), validate=False)
        if (found := search.finding) is None:
            return None
        source, x, front = tracker.source, found.x, None
        f: Any = found.values[0]
        if source.objectives > 1:
            front = front_of(tracker)
            x, f = (front.x[front.middle], front.f[front.middle]) if len(front) else (x, np.array(found.values))
        chosen = x if monitor.chosen is None else monitor.chosen.x
        source.conclude(chosen)
        return Result(
            x=x,
            f=f,
            evaluations=tracker.evaluations,
            seconds=search.seconds,
            stopped=stopped,
            algorithm=self.spec,
            seed=self.seed,
            chosen=chosen,
            validation=None if monitor.chosen is None else tracker.sign * monitor.chosen.f,
            population=tracker.reported(population.including(tracker.best).best()),
            problem=source,
            rows=monitor.history,
            violation=found.violation,
            standard_error=np.nan if source.noisy and found.standard_error is None else found.standard_error,
            front=front,
        )

    def _last_look(self, population: Population, validate: bool) -> tuple[Monitor, Population]:
        """It is made on a copy: a run that is later extended must equal one that never stopped here."""
        search, monitor = self.search, copy.copy(self.search.monitor)
        monitor.history = list(monitor.history)
        if not monitor.history or monitor.history[-1][0] < search.tracker.evaluations:
            seen = monitor.look(search.tracker, search.finding, population, search.seconds, validate)
            if self.bar is not None:
                self.bar.show(seen.evaluations, seen)
        return monitor, population


def _is_one(wish: Any) -> bool:
    """Not every true value: a callback that only logs may return whatever `write` did."""
    wish = wish.item() if getattr(wish, "shape", None) == () else wish
    return isinstance(wish, int) and wish == 1


def _population(optimizer: Optimizer) -> Population:
    if not isinstance(population := optimizer.population, Population):
        raise MetanetError(f"{optimizer.name}.population must be a Population, not {type(population).__name__}.")
    return population
