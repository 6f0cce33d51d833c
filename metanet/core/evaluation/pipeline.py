"""The one way from an optimizer's points to their scores.

`Pipeline._run` is that way. Each of its steps is a piece, which `kinds.py` chooses once from what the problem
declares:

| Piece | Its job | A new piece is for |
|---|---|---|
| `domain.py` | Makes a point legal: within the bounds, and whole where it must be | A new kind of variable |
| `budget.py` | Counts evaluations, and refuses one too many | |
| `evaluator.py` | Calls the problem: with the noise key from `keys.py`, and on any workers | A new way of calling |
| `ranking.py` | Gives each point a score: one number, of which lower is better | A new order among points |
| `incumbent.py` | Keeps the best point, or the front | A new kind of answer |

A new kind of variable is a subclass of `Rule` (`rule.py`), as `whole_numbers.py` is. Add it in `kinds.domain_for`, and
give users a class in `problems/space.py` to declare it with.

A *value* is what the problem returned, in its own sign. A *score* is what an optimizer is told.

Two things happen outside it. `AskTell` first lets each rule `vary` what `ask` proposed, so that rounding does not stall
a search. And one-weight moves that run in compiled code cannot come back here for each point: they take the domain's
limits with them, and report their count and their best point to `record_moves`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.evaluation.batch import Batch, empty_batch
from metanet.core.evaluation.budget import Budget
from metanet.core.evaluation.kinds import domain_for, evaluator_for, incumbent_for, keys_for, ranking_for
from metanet.core.evaluation.ranking import Ranking
from metanet.core.problems.arrays import Points, Values, Vector, as_numbers
from metanet.core.problems.problem import Problem
from metanet.core.support.costs import GRADIENT_STEP
from metanet.core.support.state import SavedState
from metanet.core.support.workers import Workers


class Pipeline:
    """Evaluates for one optimizer. The parts of a hybrid have one each, and share only the `ranking`."""

    saved = SavedState("domain", "budget", "keys", "evaluator", "ranking", "incumbent")

    def __init__(
        self, source: Problem, label: str, workers: Workers | None, seed: str, ranking: Ranking | None
    ) -> None:
        self.source = source
        self.domain = domain_for(source)
        self.budget = Budget(label)
        self.keys = keys_for(source, seed)
        self.evaluator = evaluator_for(source, self.keys, workers)
        self.ranking = ranking or ranking_for(source)
        self.incumbent = incumbent_for(source, self.ranking)

    def _run(self, x: ArrayLike, evaluate: Callable[[Points, Any], Batch], argument: Any) -> Batch:
        points = self.domain.repair(x)
        count = len(points)
        if not count:
            return empty_batch(points, self.source.objectives)
        self.budget.require(count)
        batch = evaluate(points, argument)
        self.budget.spent += len(batch.x)
        self.ranking.score(batch)
        self.incumbent.update(batch)
        if batch.error is not None:  # Raised only now, so that the points before it still count.
            raise batch.error
        return batch

    def evaluate(self, x: Any, cutoff: ArrayLike | None = None) -> Values:
        """The score of each row of `x`. Rows are first moved into the bounds and rounded, in place.

        `cutoff`, one number or one a row, says that larger scores are of no interest. They may come back as +inf.
        """
        return self._run(x, self.evaluator.evaluate, cutoff).scores

    def evaluate_batch(self, x: ArrayLike) -> Batch:
        """Evaluates as `evaluate` does, and returns all that is known: scores, values and each constraint's number."""
        return self._run(x, self.evaluator.evaluate, None)

    def evaluate_table(self, x: ArrayLike) -> Points:
        """A row for each point: its objectives, signed so that lower is better, and then its violation."""
        return self.ranking.table(self.evaluate_batch(x))

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The score and gradient at `x`. This counts one evaluation; `charge` the rest of `source.gradient_cost`."""
        batch = self._run(x, self.evaluator.differentiate, "gradient")
        self.budget.extra_work += GRADIENT_STEP
        gradient = as_numbers(batch.derivatives[1], self.source.dim, "gradient")
        return batch.lowest, gradient if self.ranking.sign > 0 else -gradient

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        """The score and residuals at `x`, for one evaluation."""
        batch = self._run(x, self.evaluator.residuals, None)
        return batch.lowest, as_numbers(batch.derivatives[1], None, "residuals")

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        """The score, JᵀJ and Jᵀr at `x`. This counts one evaluation; `charge` the rest of their cost."""
        batch = self._run(x, self.evaluator.differentiate, "normal_equations")
        self.budget.extra_work += GRADIENT_STEP
        _, curvature, slope = batch.derivatives
        return batch.lowest, curvature, slope

    def validate(self, points: Points) -> list[Values]:
        """Each point's validation error and loss, signed so that lower is better, with NaN as +inf. Not counted."""
        return [np.fmin(self.ranking.sign * half, np.inf) for half in self.evaluator.validate(points)]

    def charge(self, n: int, extra_work: float = 0.0) -> None:
        """Counts `n` evaluations for work done another way. `extra_work` is any further time, in nominal µs."""
        self.budget.require(n)
        self.budget.spent += n
        self.budget.extra_work += extra_work

    def record_moves(self, n: int, best_x: Vector, best_score: float) -> None:
        """Counts the `n` evaluations of a compiled loop, and keeps its best point if that is the best so far."""
        self.charge(n)
        self.incumbent.offer(best_x, best_score)
