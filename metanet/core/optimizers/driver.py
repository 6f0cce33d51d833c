"""Advancing an optimizer, with what the framework does between its steps: testing the range, and changing the key."""

from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population
from metanet.core.support.errors import MetanetError


def spend(optimizer: Optimizer, tracker: Tracker, n: int) -> None:
    """Advances an optimizer and holds it to exactly `n` evaluations."""
    before = tracker.evaluations
    while n:
        step = 1 if tracker.range.edges else min(n, tracker.range.steady_for(before))
        if not optimizer.changes_keys:
            step = min(step, _change_key_if_due(optimizer, tracker, before))
        tracker.allow(step)
        if not tracker.range.edges:
            optimizer.advance(step)
        elif tracker.range.test_edge(tracker):
            optimizer.carry_on(Population.empty(tracker.dim).including(tracker.best))
        spent = tracker.evaluations - before
        if spent != step:
            raise MetanetError(
                f"{optimizer.name}.advance({step}) spent {spent} evaluations; it must spend exactly {step}."
            )
        before, n = before + step, n - step
        tracker.range.find_edges(before, tracker.incumbent.best)


def _change_key_if_due(optimizer: Optimizer, tracker: Tracker, evaluations: int) -> int:
    """Returns how many evaluations the key then lasts."""
    age = evaluations % tracker.keys.lifetime
    if evaluations and not age:
        tracker.change_key()
        optimizer.key_changed()
    return tracker.keys.lifetime - age
