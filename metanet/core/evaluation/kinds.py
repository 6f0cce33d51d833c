"""Which piece serves which kind of problem. A pipeline asks once, when it is made."""

from metanet.core.evaluation.domain import Bounds, Domain
from metanet.core.evaluation.evaluator import CompiledEvaluator, Evaluator, PointEvaluator
from metanet.core.evaluation.incumbent import FrontIncumbent, Incumbent, RecordingIncumbent
from metanet.core.evaluation.keys import Keys, NoiseKeys
from metanet.core.evaluation.outputs import Outputs, OutputsWithConstraints
from metanet.core.evaluation.ranking import FeasibleFirst, Maximizing, Ranking, TableRanking
from metanet.core.evaluation.rule import Rule
from metanet.core.evaluation.whole_numbers import WholeNumbers
from metanet.core.problems.problem import Problem
from metanet.core.support.workers import Workers


def domain_for(problem: Problem) -> Domain:
    """A new kind of variable adds its `Rule` here."""
    rules: list[Rule] = []
    if problem.bounds is not None:
        rules.append(Bounds(problem.bounds))
    if len(problem.integers):
        # Under noise, a repeated point is worth its cost.
        rules.append(WholeNumbers(problem, avoid_repeats=not problem.noisy))
    return Domain(problem, rules)


def keys_for(problem: Problem, seed: str) -> Keys:
    return NoiseKeys(seed, problem.dim) if problem.takes_key else Keys()


def outputs_for(problem: Problem) -> Outputs:
    return OutputsWithConstraints(problem) if problem.has_constraints else Outputs(problem)


def evaluator_for(problem: Problem, keys: Keys, workers: Workers | None) -> Evaluator:
    outputs, function = outputs_for(problem), problem.point_function()
    if function is None:
        return Evaluator(outputs, keys, workers)
    if problem.is_compiled:
        return CompiledEvaluator(outputs, keys, workers, function)
    return PointEvaluator(outputs, keys, workers, function)


def ranking_for(problem: Problem) -> Ranking:
    if problem.has_constraints:
        # A search for several objectives reads the table, so its scores need no scale.
        return FeasibleFirst(problem, sample_size=8 if problem.objectives == 1 else 0)
    if problem.objectives > 1:
        return TableRanking(problem)
    return Maximizing(problem) if problem.signs.item(0) < 0 else Ranking(problem)


def incumbent_for(problem: Problem, ranking: Ranking) -> Incumbent:
    if problem.objectives > 1:
        return FrontIncumbent(ranking, problem.dim)
    return Incumbent(ranking) if problem.is_plain else RecordingIncumbent(ranking)
