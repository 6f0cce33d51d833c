"""Decides whether stored runs can be reused. It never inspects code: it repeats one run and compares the results.

Runs are stored under an identity, "KEY-N". KEY is a hash of the experiment's settings. N goes up whenever the same
settings give other results, as after an edit to the user's function. So the runs of edited code never mix with earlier
ones, and undoing the edit finds the earlier ones again.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from msgspec import structs

from metanet.core.evaluation.rescoring import values_unchanged
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Point
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.problem import Problem
from metanet.core.running.minimize import minimize
from metanet.core.support.fingerprints import digest
from metanet.study.experiment import Experiment
from metanet.study.records import Number, Records, RunPlan, RunRecord

_NOISE_SAMPLES = 5


class StoredRuns:
    """A folder's runs of one experiment, by identity."""

    def __init__(self, experiment: Experiment, plans: list[RunPlan], identities: list[str], records: Records) -> None:
        self.experiment = experiment
        self._runs: dict[str, dict[RunPlan, RunRecord]] = {}
        for identity in identities:
            found = {plan: records.get((identity, plan.seed)) for plan in plans}
            succeeded = {plan: record for plan, record in found.items() if record and not record.error}
            if succeeded:
                self._runs[identity] = succeeded

    def __bool__(self) -> bool:
        return bool(self._runs)

    def to_repeat(self) -> set[RunPlan]:
        """The runs to perform again for `reusable_identity`: the first under each identity."""
        return set() if _depends_on_timing(self.experiment) else {min(runs) for runs in self._runs.values()}

    def reusable_identity(self, repeated: Mapping[RunPlan, RunRecord]) -> str | None:
        """An identity whose runs match the `repeated` ones, or None. Of several, the one with the most runs."""
        largest_first = sorted(self._runs, key=lambda identity: -len(self._runs[identity]))
        if not largest_first:
            return None
        if _depends_on_timing(self.experiment):
            return largest_first[0]
        for identity in largest_first:
            runs = self._runs[identity]
            first = min(runs)
            if self._same_results(runs[first], repeated[first]) and self._points_score_the_same(runs):
                return identity
        # No run of a noisy problem repeats. By naming it, the user vouches that it has not changed.
        return largest_first[0] if _is_named_problem(self.experiment) and self._is_noisy() else None

    def why_not_reused(self) -> str:
        runs = f"The stored runs of {self.experiment.label} on {self.experiment.dataset} are not reused"
        if self._is_noisy():
            return f"{runs}: the problem is noisy, so they cannot be checked. Give it a name= to have them trusted."
        return f"{runs}: the algorithm or the problem now gives other results."

    def _is_noisy(self) -> bool:
        """Whether the problem gives one point several values, so that no run repeats."""
        problem = self.experiment.problem()
        if problem.noisy:
            return not problem.takes_key
        runs = next(iter(self._runs.values()))
        plan, record = next(iter(runs.items()))
        if not record.point:
            return False
        values = _values(self.experiment.problem(plan), [record.point] * _NOISE_SAMPLES)
        return len({value for value in values if not math.isnan(value)}) > 1

    def _same_results(self, stored: RunRecord, again: RunRecord) -> bool:
        """Compares all but the times. Runs with a time limit are compared only as far as both got."""
        stored_curve, new_curve = _scores_by_evaluations(stored), _scores_by_evaluations(again)
        if self.experiment.seconds is not None:
            shared = stored_curve.keys() & new_curve.keys()
            return bool(shared) and all(stored_curve[count] == new_curve[count] for count in shared)
        stored_rest, new_rest = (structs.replace(record, seconds=None, curve=[]) for record in (stored, again))
        return stored_curve == new_curve and stored_rest == new_rest

    def _points_score_the_same(self, runs: Mapping[RunPlan, RunRecord]) -> bool:
        """Scores every run's best point again, since an edit may affect a region that the repeated run never met."""
        try:
            return all(
                values_unchanged(self.experiment.problem(plan), [Point(np.array(record.point), record.train_loss)])
                for plan, record in runs.items()
                if record.point and record.train_loss is not None
            )
        except Exception:  # The runs are then performed anew, and record the error.
            return False


def identities_by_key(records: Records) -> dict[str, list[str]]:
    found = defaultdict(list)
    for identity in dict.fromkeys(identity for identity, _ in records):
        found[identity.partition("-")[0]].append(identity)
    return found


def new_identity(key: str, taken: list[str]) -> str:
    identities = (f"{key}-{number}" for number in itertools.count())
    return next(identity for identity in identities if identity not in taken)


def behaviour_hash(experiment: Experiment) -> str:
    """A part of the key that detects changed code where repeating a run cannot. Empty where it can.

    For `auto` with a time limit, it hashes metanet's version and the problem's values at three points. For a named
    problem, which may be noisy, it hashes what the optimizer does on a small test function.
    """
    if _depends_on_timing(experiment):
        problem = experiment.problem()
        points = np.random.default_rng(0).normal(size=(3, problem.dim))
        return digest(version("metanet-opt"), _values(problem, points))
    if not _is_named_problem(experiment) or experiment.optimizer is None:
        return ""
    sphere = FunctionProblem(lambda x: x @ x, 3, (-1, 2), gradient=lambda x: 2 * x, residuals=lambda x: x)
    try:
        return digest(minimize(sphere, experiment.optimizer, budget=500, seed=0).population.x)
    except Exception:  # The optimizer needs another kind of problem.
        return ""


def have_the_same_code(first: Experiment, second: Experiment) -> bool:
    """Whether both use the very same problem, optimizer, watcher and loss objects. A hash of settings cannot tell."""

    def code(experiment: Experiment) -> list[Any]:
        parts = experiment.source, experiment.algorithm, experiment.watcher, experiment.network.get("loss")
        return [id(part) for part in parts if callable(part) or isinstance(part, Problem | Optimizer)]

    return code(first) == code(second)


def _depends_on_timing(experiment: Experiment) -> bool:
    """With a time limit, `auto` chooses by how fast its fits have been, so its runs do not repeat."""
    return experiment.optimizer is None and experiment.seconds is not None


def _is_named_problem(experiment: Experiment) -> bool:
    return isinstance(experiment.source, Problem) and experiment.source.name is not None


def _scores_by_evaluations(record: RunRecord) -> dict[int, tuple[Number, Number]]:
    return {evaluations: (loss, validation) for evaluations, _, loss, validation in record.curve}


def _values(problem: Problem, points: Any) -> list[float]:
    try:
        return [float(np.asarray(problem.evaluate(np.array([point]))).item()) for point in points]
    except Exception:
        return [math.nan] * len(points)
