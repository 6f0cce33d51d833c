"""The one loop that drives every optimizer, and the result that it ends with."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Population
from metanet.core.running.checkpoints.checkpoint import Checkpoint
from metanet.core.running.front import Front, front_of, solution_at
from metanet.core.running.monitor import Monitor, reported
from metanet.core.running.result import Progress, Result
from metanet.core.running.search import Search
from metanet.core.running.stopping import StopRules
from metanet.core.running.verification import doubt_about, verify
from metanet.core.support.errors import MetanetError
from metanet.core.support.interrupts import DeferredInterrupt
from metanet.core.support.jit import clock
from metanet.core.support.workers import WINDOW

# How long the optimizer runs between checks of the clock and of Ctrl-C.
_SLICE_SECONDS = 0.05
# An executor may have many workers, and does not say how many.
_LEAST_FOR_AN_EXECUTOR = 64


@dataclass
class Run:
    search: Search
    rules: StopRules
    spec: str
    seed: int
    callback: Callable[[Progress], object] | None
    file: Checkpoint | None
    bar: Any = None
    #: Set by `result` if the problem does not give the answer the value that the search had for it.
    mismatch: str | None = None
    #: Set by `result` if Ctrl-C broke off that check. It is raised once there is a result for it to carry.
    late_interrupt: KeyboardInterrupt | None = None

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
            if self.mismatch is not None:
                error.add_note(self.mismatch)
            raise
        result = self._require_usable(self.result(stopped))
        for warning in self._warnings(result):
            warnings.warn(warning, stacklevel=3)
        return result

    def result(self, stopped: str) -> Result | None:
        search, tracker, problem = self.search, self.search.tracker, self.search.tracker.source
        try:
            population = _population(search.optimizer)
            monitor = self._last_check(population, validate=True)
        except Exception:
            # What ended the run may have broken the optimizer, or may be raised again by validation.
            if stopped not in ("error", "interrupted"):
                raise
            population = Population.empty(tracker.dim)
            monitor = self._last_check(population, validate=False)
        solution = search.solution
        if solution is None:
            return None
        front = front_of(tracker)
        if front:
            solution = solution_at(front, front.middle)
        population = reported(tracker, population.including(tracker.best).best())
        solution = self._verified(solution, stopped, front, population, monitor)
        chosen = solution.x if monitor.chosen.point is None else monitor.chosen.point.x
        problem.conclude(chosen)
        is_single_draw = problem.noisy and solution.standard_error is None
        return Result(
            x=solution.x,
            f=solution.values[0] if front is None else np.array(solution.values),  # type: ignore[arg-type]
            evaluations=tracker.evaluations,
            seconds=search.seconds,
            stopped=stopped,
            algorithm=self.spec,
            seed=self.seed,
            chosen=chosen,
            validation=monitor.validation(tracker.sign),
            population=population,
            problem=problem,
            rows=monitor.history,
            violation=solution.violation,
            standard_error=np.nan if is_single_draw else solution.standard_error,
            front=front,
            constraints=solution.constraints,
            failure_rate=solution.failure_rate,
        )

    def _loop(self, interrupt: DeferredInterrupt) -> str:
        search, rules, tracker = self.search, self.rules, self.search.tracker
        workers = tracker.workers
        shortest, most_seconds = self._slice_limits()
        length, earlier, began = shortest, search.seconds, clock()
        evaluations, now = tracker.evaluations, began
        needs_members = self.callback is not None or tracker.source.has_validation or tracker.source.costs is not None
        stopped = rules.met_by_search(search.monitor) or rules.met_by_spending(evaluations, 0.0)
        while not stopped and not interrupt.pressed:
            check_at = max(evaluations + 1, rules.next_check(search.monitor))
            steady = search.optimizer.steady_for()
            n = min(length, steady, check_at - evaluations, (rules.budget or sys.maxsize) - evaluations)
            try:
                search.advance(n)
            finally:
                before, now = now, clock()
                search.seconds = earlier + now - began
            evaluations += n
            if workers is not None:
                workers.adapt(evaluations)

            # The next slice is sized by this one's pace, unless the cost of an evaluation may now jump.
            seconds = most_seconds if rules.seconds is None else min(most_seconds, rules.seconds - (now - began))
            would_fit = int(n * seconds / max(now - before, 1e-7))
            length = shortest if n == steady else max(shortest, min(8 * length, would_fit))

            progress = None
            if evaluations == check_at:
                members = _population(search.optimizer) if needs_members else None
                progress = search.monitor.check(tracker, search.solution, members, search.seconds)
                if self.callback is not None and _asks_to_stop(self.callback(progress)):
                    stopped = "callback"
                else:
                    stopped = rules.met_by_search(search.monitor)
            stopped = stopped or rules.met_by_spending(evaluations, now - began)
            if self.bar is not None:
                self.bar.show(evaluations, progress)
            if self.file is not None and self.file.is_due():
                self.file.save(search)
        return stopped or "interrupted"

    def _slice_limits(self) -> tuple[int, float]:
        """The fewest evaluations in a slice, so that every worker has some, and the most seconds."""
        workers = self.search.tracker.workers
        if workers is None:
            return 1, _SLICE_SECONDS
        if workers.executor is not None:
            return _LEAST_FOR_AN_EXECUTOR, _SLICE_SECONDS
        return workers.threads, WINDOW / 2

    def _last_check(self, population: Population, validate: bool) -> Monitor:
        """It is made on a copy: a run that is later extended must equal one that never stopped here."""
        search, monitor = self.search, self.search.monitor.copy()
        if not monitor.history or monitor.history[-1][0] < search.tracker.evaluations:
            progress = monitor.check(search.tracker, search.solution, population, search.seconds, validate)
            if self.bar is not None:
                self.bar.show(progress.evaluations, progress)
        return monitor

    def _verified(
        self, solution: Solution, stopped: str, front: Front | None, population: Population, monitor: Monitor
    ) -> Solution:
        """The solution with the problem's own values, if it was in doubt. Its other copies are corrected in place."""
        try:
            doubt = doubt_about(self.search, solution, is_interrupted=stopped == "interrupted")
            if front and self.file is not None and self.file.saved:
                doubt = doubt or "the checkpoint"  # Resuming rescored only the ends of its front.
            if doubt is None:
                return solution
            own, self.mismatch = verify(self.search, solution, doubt)
        except KeyboardInterrupt as interrupt:
            self.late_interrupt = interrupt
            return solution
        if own.values != solution.values:
            population.f[(population.x == own.x).all(axis=1)] = own.values[0]
            evaluations, seconds, best, validation, part = monitor.history[-1]
            if best == solution.values[0]:
                monitor.history[-1] = evaluations, seconds, own.values[0], validation, part
            if front:
                front.f[front.middle] = own.values
        return own

    def _require_usable(self, result: Result | None) -> Result:
        tracker = self.search.tracker
        if result is None:
            what = "values, or their constraints," if tracker.source.has_constraints else "values"
            raise MetanetError(f"All {tracker.evaluations:,} {what} were NaN, so there is no best point.")
        fault = self.mismatch
        if result.validation is not None and tracker.sign * result.validation == np.inf:
            fault = "validate gave only NaN or infinite errors, so it could not choose a point."
        error: Any = self.late_interrupt if fault is None else MetanetError(fault)
        if error is not None:
            error.result = result
            raise error
        return result

    def _warnings(self, result: Result) -> list[str]:
        found = []
        if not result.feasible:
            found.append(
                f"No feasible point was found in {result.evaluations:,} evaluations; "
                f"result.x is the nearest, with a violation of {result.violation:.3g}."
            )
        if result.failure_rate and result.feasible and result.validation is None:
            found.append(
                f"result.x gave no value in {result.failure_rate:.0%} of its fresh evaluations, and no point was found "
                "to be clearly more reliable. result.f describes any others."
            )
        skipped = self.search.optimizer.unreached() if result.stopped == "seconds" else []
        if skipped:
            found.append(
                f"Time ran out before {' and '.join(skipped)} began. "
                "Stages share out evaluations, not time: give a budget that fits the time."
            )
        return found


def _asks_to_stop(returned: Any) -> bool:
    """Only True or 1 does: a callback that logs may return whatever `write` did."""
    if getattr(returned, "shape", None) == ():
        returned = returned.item()
    return isinstance(returned, int) and returned == 1


def _population(optimizer: Optimizer) -> Population:
    population = optimizer.population
    if not isinstance(population, Population):
        raise MetanetError(f"{optimizer.name}.population must be a Population, not {type(population).__name__}.")
    return population
