"""What a run with several objectives found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.evaluation.incumbent import FrontIncumbent, Solution
from metanet.core.evaluation.pareto_archive import hypervolume, merge, unit_scaled
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, as_points
from metanet.core.problems.problem import Problem
from metanet.core.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Front:
    """The feasible points of a run that no other dominates, from the best in the first objective to the worst.

    Attributes:
        x: The points, (n, dim).
        f: Their objectives, (n, objectives), in the problem's own signs.
    """

    x: Points = field(repr=False)
    f: Points
    problem: Problem = field(repr=False)

    def __len__(self) -> int:
        return len(self.f)

    @property
    def settings(self) -> list[dict[str, Any]] | None:
        """For a problem with a `space`: each point as a dict."""
        return [*map(self.problem.space.decode, self.x)] if self.problem.space else None

    @cached_property
    def middle(self) -> int:
        """The index of the point nearest to the best of every objective, each scaled to the front's span."""
        return int((unit_scaled(self.f * self.problem.signs) ** 2).sum(axis=1).argmin())

    def hypervolume(self, reference: ArrayLike) -> float:
        """The volume between the front and a point that is worse in every objective. Larger is better."""
        corner, signs = as_points(reference, self.problem.objectives, "reference")[0], self.problem.signs
        return hypervolume(self.f * signs, corner * signs)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draws each pair of objectives, and saves the figure if `path` is given."""
        from metanet.core.running.curves import plot_front

        return plot_front(self.f, path)


def front_of(tracker: Tracker) -> Front | None:
    """None for a problem with one objective."""
    if tracker.source.objectives == 1:
        return None
    incumbents = (member.incumbent for member in tracker.family())
    x, table = merge([each.archive for each in incumbents if isinstance(each, FrontIncumbent)])
    order = np.argsort(table[:, 0], kind="stable")
    return Front(x[order], table[order, :-1] * tracker.source.signs, tracker.source)


def solution_at(front: Front, index: int) -> Solution:
    return Solution(front.x[index], tuple(front.f[index].tolist()))
