"""Whether stored runs are still what an experiment gives. Code is never read: one run is done again and compared.

Runs are stored under "KEY-N". KEY digests what was asked for, and N counts the behaviours that have been seen under
it. So the runs of edited code never mix with earlier ones, and undoing an edit finds the earlier ones again.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from msgspec import structs

from metanet.core.evaluation.rescoring import scores_alike
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Point
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.problem import Problem
from metanet.core.running.minimize import minimize
from metanet.core.support.fingerprints import digest
from metanet.study.experiment import Experiment
from metanet.study.records import Records, RunPlan, RunRecord

_NOISE_SAMPLES = 5


class StoredRuns:
    """A folder's runs of one experiment, by identity."""

    def __init__(self, experiment: Experiment, plans: list[RunPlan], identities: list[str], records: Records) -> None:
        self.experiment = experiment
        self._runs: dict[str, dict[RunPlan, RunRecord]] = {}
        for identity in identities:
            found = {plan: records.get((identity, plan.seed)) for plan in plans}
            if finished := {plan: record for plan, record in found.items() if record and not record.error}:
                self._runs[identity] = finished

    def __bool__(self) -> bool:
        return bool(self._runs)

    def to_repeat(self) -> set[RunPlan]:
        """The runs that `identity` needs to see done again."""
        return set() if _follows_the_clock(self.experiment) else {min(runs) for runs in self._runs.values()}

    def identity(self, repeated: Mapping[RunPlan, RunRecord]) -> str | None:
        """That of the most runs which can be reused, if any can."""
        by_size = sorted(self._runs, key=lambda identity: -len(self._runs[identity]))
        for identity in by_size:
            runs = self._runs[identity]
            if _follows_the_clock(self.experiment):
                return identity
            if self._agree(runs[min(runs)], repeated[min(runs)]) and self._values_hold(runs):
                return identity
        return by_size[0] if by_size and _has_name(self.experiment) and self._is_noisy() else None

    def why_not_reused(self) -> str:
        runs = f"The stored runs of {self.experiment.label} on {self.experiment.dataset} are not reused"
        if self._is_noisy():
            return f"{runs}: the problem is noisy, so they cannot be checked. Give it a name= to have them trusted."
        return f"{runs}: the algorithm or the problem now gives other results."

    def _is_noisy(self) -> bool:
        """Whether the problem gives one point several values, so that no run repeats."""
        if (problem := self.experiment.problem()).noisy:
            return not problem.takes_key
        plan, record = next(iter(next(iter(self._runs.values())).items()))
        values = _values(self.experiment.problem(plan), [record.point] * _NOISE_SAMPLES) if record.point else []
        return len({value for value in values if not math.isnan(value)}) > 1

    def _agree(self, stored: RunRecord, again: RunRecord) -> bool:
        """Runs that a clock ends are compared as far as both got."""
        first, second = ({row[0]: row[2:] for row in record.curve} for record in (stored, again))
        if self.experiment.seconds is not None:
            shared = first.keys() & second.keys()
            return bool(shared) and all(first[count] == second[count] for count in shared)
        timeless = [structs.replace(record, seconds=None, curve=[]) for record in (stored, again)]
        return first == second and timeless[0] == timeless[1]

    def _values_hold(self, runs: Mapping[RunPlan, RunRecord]) -> bool:
        """An edit to a function may touch only where another run ended."""
        try:
            return all(
                scores_alike(self.experiment.problem(plan), [Point(np.array(record.point), record.train_loss)])
                for plan, record in runs.items()
                if record.point and record.train_loss is not None
            )
        except Exception:  # the runs that are done in place of the stored ones will record it
            return False


def identities_by_key(records: Records) -> dict[str, list[str]]:
    found = defaultdict(list)
    for identity in dict.fromkeys(identity for identity, _ in records):
        found[identity.partition("-")[0]].append(identity)
    return found


def new_identity(key: str, taken: list[str]) -> str:
    return next(identity for n in range(len(taken) + 1) if (identity := f"{key}-{n}") not in taken)


def stand_in_behaviour(experiment: Experiment) -> str:
    """Where a run may not repeat, a digest of the parts that do. It goes into the key."""
    if _follows_the_clock(experiment):
        problem = experiment.problem()
        return digest(version("metanet-opt"), _values(problem, np.random.default_rng(0).normal(size=(3, problem.dim))))
    if not _has_name(experiment) or experiment.optimizer is None:
        return ""
    bowl = FunctionProblem(lambda x: x @ x, 3, (-1, 2), gradient=lambda x: 2 * x, residuals=lambda x: x)
    try:
        return digest(minimize(bowl, experiment.optimizer, budget=500, seed=0).population.x)
    except Exception:  # it needs another kind of problem
        return ""


def hold_the_same_code(first: Experiment, second: Experiment) -> bool:
    """Of two experiments with one key, whether they also hold the same code, which a key cannot tell."""

    def code(experiment: Experiment) -> list[Any]:
        parts = experiment.source, experiment.algorithm, experiment.watcher, experiment.network.get("loss")
        return [id(part) for part in parts if callable(part) or isinstance(part, Problem | Optimizer)]

    return code(first) == code(second)


def _follows_the_clock(experiment: Experiment) -> bool:
    """With a time limit, `auto` chooses by how fast its fits have been."""
    return experiment.optimizer is None and experiment.seconds is not None


def _has_name(experiment: Experiment) -> bool:
    return isinstance(experiment.source, Problem) and experiment.source.name is not None


def _values(problem: Problem, points: Any) -> list[float]:
    try:
        return [float(np.asarray(problem.evaluate(np.array([point]))).item()) for point in points]
    except Exception:
        return [math.nan] * len(points)
