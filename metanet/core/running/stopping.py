"""The rules that end a run. Whichever is met first does."""

from dataclasses import dataclass

from metanet.core.problems.problem import Problem
from metanet.core.running.monitor import Monitor
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError


@dataclass
class StopRules:
    budget: int | None = None
    seconds: float | None = None
    target: float | None = None
    patience: int | None = None
    over_fitting: bool = False
    sign: float = 1.0

    def __post_init__(self) -> None:
        self.budget, self.patience = positive_count("budget", self.budget), positive_count("patience", self.patience)
        settings.check("seconds", self.seconds, "float | None", above=0)
        settings.check("target", self.target, "float | None")

    def add_defaults(self, budget: int, problem: Problem) -> None:
        """A run needs an end that is sure to come. A target may never be reached, so alone it is not one."""
        if problem.objectives > 1 and (self.target is not None or self.patience is not None):
            raise MetanetError("target and patience need one objective. Stop on a budget, seconds or a callback.")
        self.sign = problem.signs.item(0)
        if self.budget is None and self.seconds is None and self.patience is None:
            self.budget, self.over_fitting = budget, self.target is None and not problem.noisy

    def next_check(self, monitor: Monitor) -> int:
        """The monitor's next check, or an earlier one at the count where patience would run out."""
        if self.patience is None:
            return monitor.next_check
        runs_out = monitor.improved_at + self.patience
        has_passed = monitor.history and runs_out <= monitor.history[-1][0]
        return monitor.next_check if has_passed else min(monitor.next_check, runs_out)

    def met_by_search(self, monitor: Monitor) -> str | None:
        """The rules that depend on the last check alone, so that a seeded run always ends at the same evaluation."""
        if not monitor.history:
            return None
        if self.target is not None and self.sign * monitor.history[-1][2] + monitor.margin <= self.sign * self.target:
            return "target"
        if self.patience is not None and monitor.compared_at - monitor.improved_at >= self.patience:
            return "patience"
        return "over-fitting" if self.over_fitting and monitor.over_fitting(self.sign) else None

    def met_by_spending(self, evaluations: int, seconds: float) -> str | None:
        if self.budget is not None and evaluations >= self.budget:
            return "budget"
        return "seconds" if evaluations and self.seconds is not None and seconds >= self.seconds else None


def positive_count(name: str, count: float | None) -> int | None:
    """It may be written as 1e6."""
    if isinstance(count, float) and count.is_integer():
        count = int(count)
    settings.check(name, count, "int | None", low=1, high=2**62)
    return None if count is None else int(count)
