"""Scores that depend on all the runs on one problem: a front's hypervolume, and an infeasible run's place."""

import numpy as np
import pandas as pd

from metanet.core.evaluation.pareto_archive import hypervolume, non_dominated
from metanet.core.problems.arrays import Points

#: The reference point lies this far beyond the worst of each objective, as a share of its span.
_MARGIN = 0.1


def hypervolumes(fronts: list[Points]) -> list[float]:
    """The share of one box that each front of minimized objectives dominates.

    The box spans the front of all runs together, and is widened to where the median run's front ends.
    """
    if not (found := [front for front in fronts if len(front)]):
        return [0.0] * len(fronts)
    joint = np.concatenate(found)
    joint = joint[non_dominated(joint, len(joint))]
    best = joint.min(axis=0)
    spans = np.maximum(joint.max(axis=0), np.median([front.max(axis=0) for front in found], axis=0)) - best
    sides = (1 + _MARGIN) * np.where(spans > 0, spans, 1.0)
    return [hypervolume((front - best) / sides, np.ones(len(best))) if len(front) else 0.0 for front in fronts]


def penalised(values: pd.Series, violations: pd.Series, maximize: bool) -> pd.Series:
    """An infeasible run counts as the worst feasible one, and up to their spread worse again, by its violation."""
    feasible = values[violations == 0]
    worst = 0.0 if feasible.empty else feasible.min() if maximize else feasible.max()
    spread = 1.0 if feasible.empty else feasible.max() - feasible.min() or abs(worst) or 1.0
    places = violations[violations > 0].rank(pct=True)
    return values.mask(violations > 0, worst + (-spread if maximize else spread) * places)
