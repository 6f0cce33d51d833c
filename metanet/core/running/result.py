"""What a run reports, as it goes and when it ends."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from metanet.core.problems.arrays import Population, Values, Vector
from metanet.core.problems.problem import Problem
from metanet.core.running.front import Front
from metanet.core.support.files import PathLike

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

HistoryRow = tuple[int, float, float, float, str]
HISTORY_COLUMNS = ["evaluations", "seconds", "best", "validation", "part"]


@dataclass(frozen=True, eq=False)
class Progress:
    """What a callback is shown. Its arrays belong to the search: copy what you keep.

    Attributes:
        x: The best point so far, or None while every value has been NaN.
        f: Its value.
        validation: The lowest validation error so far, if the problem has validation data.
        population: The search's members and their values.
        errors: Each member's validation error now.
        violation: By how much `x` breaks the constraints.
    """

    evaluations: int
    seconds: float
    x: Vector | None
    f: float
    validation: float | None
    population: Population
    errors: Values | None
    violation: float = 0.0


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of `minimize`.

    Attributes:
        x: The best point evaluated. Under noise, the one recommended. With several objectives, the point of the front
            that lies nearest to the best of each.
        f: Its value, in the problem's own sign. Under noise, an estimate. With several objectives, an array.
        stopped: Why the run ended: "budget", "seconds", "target", "patience", "over-fitting", "callback",
            "interrupted" or "error".
        algorithm: The spec of the optimizer.
        seed: The seed that repeats the run, drawn at random if none was given.
        chosen: The point that did best on validation, or `x` without validation data.
        validation: That point's validation error.
        population: The search's last members and their values.
        violation: The sum of the constraints that are above 0 at `x`. It is 0 if any feasible point was found.
        standard_error: That of `f`, under noise. NaN if the run ended before it had an estimate.
        front: With several objectives, the feasible points that no other dominates.
        constraints: Each constraint's number at `x`. None without constraints, and for a point of a front.
        failure_rate: Under noise, the share of the fresh evaluations of `x` that gave no value.
    """

    x: Vector = field(repr=False)
    f: float
    evaluations: int
    seconds: float
    stopped: str
    algorithm: str
    seed: int
    chosen: Vector = field(repr=False)
    validation: float | None
    population: Population = field(repr=False)
    problem: Problem = field(repr=False)
    rows: list[HistoryRow] = field(repr=False)
    violation: float = 0.0
    standard_error: float | None = None
    front: Front | None = field(default=None, repr=False)
    constraints: Vector | None = field(default=None, repr=False)
    failure_rate: float = 0.0

    @property
    def feasible(self) -> bool:
        """Whether `x` keeps the constraints."""
        return self.violation == 0

    @property
    def settings(self) -> dict[str, Any] | None:
        """For a problem with a `space`: `x` as a dict."""
        return self.problem.space.decode(self.x) if self.problem.space else None

    @cached_property
    def history(self) -> "pd.DataFrame":
        """Columns: evaluations, seconds, best, validation (the population's lowest error), part (who found best)."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=HISTORY_COLUMNS)

    @cached_property
    def model(self) -> Any:
        """The model that did best on validation."""
        return self.problem.model(self.chosen)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draws the training and validation curves, or else the front, and saves the figure if `path` is given."""
        from metanet.core.running.curves import plot_history

        return plot_history(self.history, self.algorithm, path) if self.front is None else self.front.plot(path)
