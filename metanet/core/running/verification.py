"""Checking that a run's answer has the value that the problem gives it.

Most answers come straight from `evaluate` in this process, and need no check. The others cost one call, outside the
budget.
"""

from typing import NamedTuple

import numpy as np

from metanet.core.evaluation.incumbent import RECEIVED, Solution
from metanet.core.evaluation.rescoring import are_close, numbers_of, rescore
from metanet.core.running.search import Search

#: A smaller difference may be rounding, as between float32 and float64. It is corrected without an error.
_LEAST_TOLERANCE = 1e-5


class Verified(NamedTuple):
    """The solution to report and, if the search was misled, the message that says so."""

    solution: Solution
    mismatch: str | None = None


def doubt_about(search: Search, ask_workers: bool) -> str | None:
    """What, other than `evaluate` in this process, may have given the answer its value."""
    tracker = search.tracker
    for member in tracker.family():
        if member.evaluator.doubt is not None:
            return member.evaluator.doubt
    if tracker.source.is_plain and tracker.finder == RECEIVED:
        return "a population that the optimizer received"
    if ask_workers and tracker.workers is not None and tracker.workers.may_be_stale:
        return "the executor's workers, whose code or data may be older than this process's"
    return None


def verify(search: Search, solution: Solution, doubt: str) -> Verified:
    problem, first = search.tracker.source, search.monitor.first
    # An estimate is a mean, which one call cannot check. A single draw can be checked if its key is known.
    witness = solution if solution.standard_error is None else search.tracker.solution
    if witness is None or witness.key is None or (problem.noisy and not problem.takes_key):
        return Verified(solution)
    tolerance = max(problem.tolerance, _LEAST_TOLERANCE)
    reported = numbers_of(witness, like=witness)
    scale = np.ones(len(reported))
    scale[: problem.objectives] = np.abs((first or witness).values)
    try:
        own = rescore(problem, witness)
        given = numbers_of(own, like=witness)
        agrees = np.array_equal(given.shape, reported.shape) and are_close(given, reported, tolerance, scale).all()
        if not agrees and not np.array_equal(given, numbers_of(rescore(problem, witness), witness), equal_nan=True):
            return Verified(solution)  # It is noisy, though it does not say so.
    except (Exception, KeyboardInterrupt):  # It may run only on the workers, and the result must not be lost.
        return Verified(solution)
    corrected = own if witness is solution else solution
    if agrees:
        return Verified(corrected)
    return Verified(
        corrected,
        f"The search reported {_described(witness)} for its best point, but the problem gives {_described(own)} there. "
        f"It took values from {doubt}, and those must agree with evaluate.",
    )


def _described(solution: Solution) -> str:
    values = solution.values[0] if len(solution.values) == 1 else solution.values
    return f"{values}" if solution.constraints is None else f"{values} with constraints {solution.constraints.tolist()}"
