"""Scores that depend on all the runs on one problem: a front's hypervolume, and an infeasible run's penalised value."""

import numpy as np
import pandas as pd

from metanet.core.evaluation.pareto_archive import hypervolume, non_dominated
from metanet.core.problems.arrays import Points

#: The reference point lies this far beyond the worst of each objective, as a share of its span.
_MARGIN = 0.1


def hypervolumes(fronts: list[Points]) -> list[float]:
    """Each front's hypervolume, as a share of one box that all have in common. The objectives are minimized.

    The box spans the joint front of all runs, and reaches at least as far as the median run's front does.
    """
    not_empty = [front for front in fronts if len(front)]
    if not not_empty:
        return [0.0] * len(fronts)
    points = np.concatenate(not_empty)
    joint_front = points[non_dominated(points, len(points))]
    best = joint_front.min(axis=0)
    median_worst = np.median([front.max(axis=0) for front in not_empty], axis=0)
    spans = np.maximum(joint_front.max(axis=0), median_worst) - best
    sides = (1 + _MARGIN) * np.where(spans > 0, spans, 1.0)
    return [hypervolume((front - best) / sides, np.ones(len(best))) if len(front) else 0.0 for front in fronts]


def penalised(values: pd.Series, violations: pd.Series, maximize: bool) -> pd.Series:
    """The runs' values, with each infeasible one replaced by a value worse than all feasible ones.

    The larger its violation, the worse it gets, by up to the range of the feasible values.
    """
    feasible = values[violations == 0]
    worst, spread = 0.0, 1.0
    if not feasible.empty:
        worst = feasible.min() if maximize else feasible.max()
        spread = (feasible.max() - feasible.min()) or abs(worst) or 1.0
    penalties = spread * violations[violations > 0].rank(pct=True)
    return values.mask(violations > 0, worst - penalties if maximize else worst + penalties)
