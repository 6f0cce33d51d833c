"""What a run reports, as it goes and when it ends."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from metanet.core.problems.arrays import Population, Values, Vector
from metanet.core.problems.problem import Problem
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
    """

    evaluations: int
    seconds: float
    x: Vector | None
    f: float
    validation: float | None
    population: Population
    errors: Values | None


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of `minimize`.

    Attributes:
        x: The best point evaluated.
        f: Its value.
        stopped: Why the run ended: "budget", "seconds", "target", "patience", "over-fitting", "callback",
            "interrupted" or "error".
        algorithm: The spec of the optimizer.
        seed: The seed that repeats the run, drawn at random if none was given.
        chosen: The point that did best on validation, or `x` without validation data.
        validation: That point's validation error.
        population: The search's last members and their values.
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
        """Draws the training and validation curves, and saves them if `path` is given."""
        from metanet.core.running.curves import plot_history

        return plot_history(self.history, self.algorithm, path)
