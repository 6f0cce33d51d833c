"""Checking that a run's answer has the value that the problem gives it.

Most answers come straight from `evaluate` in this process, and need no check. The others cost one call, outside the
budget.
"""

from typing import NamedTuple

import numpy as np

from metanet.core.evaluation.batch import violations_of
from metanet.core.evaluation.incumbent import RECEIVED, Solution
from metanet.core.evaluation.rescoring import are_close, numbers_of, rescore
from metanet.core.problems.arrays import as_constraints
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.problem import Problem
from metanet.core.running.search import Search
from metanet.core.support.signatures import call_with_accepted

#: A smaller difference may be rounding, as between float32 and float64. It is corrected without an error.
_LEAST_TOLERANCE = 1e-5
#: Seconds an evaluation. After Ctrl-C, nobody wants to wait for a slower function.
_LONGEST_WAIT = 0.5


class Verified(NamedTuple):
    """The solution to report and, if the search was misled, the message that says so."""

    solution: Solution
    mismatch: str | None = None


def doubt_about(search: Search, solution: Solution, is_interrupted: bool) -> str | None:
    """What, other than `evaluate` in this process, may have given the answer its value."""
    tracker, workers = search.tracker, search.tracker.workers
    if tracker.source.is_interactive:  # Its function is in the user's own loop.
        return None
    for member in tracker.family():
        if member.evaluator.doubt is not None:
            return member.evaluator.doubt
    if tracker.source.is_plain and tracker.finder == RECEIVED:
        return "a population that the optimizer received"
    if workers is None or (is_interrupted and search.seconds > _LONGEST_WAIT * tracker.evaluations):
        return None
    if workers.may_be_stale:
        return "the executor's workers, whose code or data may be older than this process's"
    if _constraints_read_other_state(tracker.source, _witness(search, solution)):
        return "threads. If the constraints read what the function leaves, keep that in a threading.local()"
    return None


def _witness(search: Search, solution: Solution) -> Solution | None:
    """What one call can check. An estimate is a mean, so a single draw stands in for it, if its key is known."""
    problem = search.tracker.source
    witness = solution if solution.standard_error is None else search.tracker.solution
    if witness is None or witness.key is None or (problem.noisy and not problem.takes_key):
        return None
    return witness


def _constraints_read_other_state(problem: Problem, witness: Solution | None) -> bool:
    """Whether they give other numbers without a call of the function before them."""
    is_separate = problem.inherits(Problem, "assess") or problem.inherits(FunctionProblem, "assess")
    if witness is None or not problem.has_constraints or not is_separate:
        return False
    points = witness.x[None].copy()
    try:
        returned = call_with_accepted(problem.constraints, points, key=witness.key)
        alone = as_constraints(returned, 1)
    except Exception:
        return True
    if witness.constraints is None:
        return violations_of(alone).item() != witness.violation
    return not np.array_equal(alone, [witness.constraints], equal_nan=True)


def verify(search: Search, solution: Solution, doubt: str) -> Verified:
    problem, first = search.tracker.source, search.monitor.first
    witness = _witness(search, solution)
    if witness is None:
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
    except Exception:  # It may run only on the workers.
        return Verified(solution)
    corrected = own if witness is solution else solution
    if agrees:
        return Verified(corrected)
    return Verified(
        corrected,
        f"The search reported {_described(witness)} for its best point, but the problem gives {_described(own)} there. "
        f"Those must agree. It took its values from {doubt}.",
    )


def _described(solution: Solution) -> str:
    values = solution.values[0] if len(solution.values) == 1 else solution.values
    return f"{values}" if solution.constraints is None else f"{values} with constraints {solution.constraints.tolist()}"
