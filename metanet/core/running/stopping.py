"""The rules that end a run. Whichever is met first does."""

from dataclasses import dataclass

from metanet.core.running.monitor import Monitor
from metanet.core.support import settings


@dataclass
class StopRules:
    budget: int | None = None
    seconds: float | None = None
    target: float | None = None
    patience: int | None = None
    over_fitting: bool = False

    def __post_init__(self) -> None:
        self.budget, self.patience = whole("budget", self.budget), whole("patience", self.patience)
        settings.check("seconds", self.seconds, "float | None", above=0)
        settings.check("target", self.target, "float | None")

    def add_defaults(self, budget: int) -> None:
        """A run needs an end that is sure to come. A target may never be reached, so alone it is not one."""
        if self.budget is None and self.seconds is None and self.patience is None:
            self.budget, self.over_fitting = budget, self.target is None

    def next_look(self, monitor: Monitor) -> int:
        return min(monitor.next_look, monitor.improved_at + (self.patience or monitor.next_look))

    def met_by_search(self, monitor: Monitor) -> str | None:
        """The rules that depend on the last look alone, so that a seeded run always ends at the same evaluation."""
        if not monitor.history:
            return None
        if self.target is not None and monitor.history[-1][2] <= self.target:
            return "target"
        if self.patience is not None and monitor.history[-1][0] - monitor.improved_at >= self.patience:
            return "patience"
        return "over-fitting" if self.over_fitting and monitor.over_fitting() else None

    def met_by_spending(self, evaluations: int, seconds: float) -> str | None:
        if self.budget is not None and evaluations >= self.budget:
            return "budget"
        return "seconds" if evaluations and self.seconds is not None and seconds >= self.seconds else None


def whole(name: str, count: float | None) -> int | None:
    """A positive count, which may be written as 1e6."""
    if isinstance(count, float) and count.is_integer():
        count = int(count)
    settings.check(name, count, "int | None", low=1, high=2**62)
    return None if count is None else int(count)
