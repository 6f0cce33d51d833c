"""Whether compiled episodes can be trusted. Plain Python is what the simulator's author meant."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from metanet.control.policy import Policy
from metanet.control.simulator import numbers_in
from metanet.control.tasks import SimulatorEnvironment
from metanet.network.architecture import Array

#: An episode's total reward when compiled, and its rewards in plain Python.
Pair = tuple[float, Array]


def gap(pairs: Iterable[Pair], share: float) -> tuple[float, float] | None:
    """The mean totals, compiled and plain, if they differ steadily by over this share of the rewards' size.

    Chaos parts any two episodes in the end, but as often one way as the other, so it is no steady difference.
    """
    rows: list[tuple[float, float, float]] = []
    for total, rewards in pairs:
        if np.isfinite(rewards).all():
            rows.append((total, rewards.sum(), np.abs(rewards).sum()))
        if len(rows) == 3 and all(abs(compiled - plain) <= share * size for compiled, plain, size in rows):
            return None  # Plain episodes are slow, so the usual case ends here.
    if len(rows) < 2:
        return None
    compiled, plain, sizes = np.transpose(rows)
    differences = compiled - plain
    if np.isnan(compiled).mean() >= 0.5:
        return np.nan, plain.mean()
    noise = 5 * differences.std(ddof=1) / len(rows) ** 0.5
    is_one_sided = len(rows) >= 8 and ((differences > share * sizes).all() or (differences < -share * sizes).all())
    is_steady = abs(differences.mean()) > max(share * sizes.mean(), noise)
    return (compiled.mean(), plain.mean()) if is_steady or is_one_sided else None


def early_gap(pairs: Iterable[Pair], share: float) -> tuple[float, float] | None:
    """One pair of totals, if most differ either way. It is for an episode's first steps, before chaos can act."""
    finite = [(total, rewards) for total, rewards in pairs if np.isfinite(rewards).all()]
    differing = [(a, b.sum()) for a, b in finite if not abs(a - b.sum()) <= share * np.abs(b).sum()]
    return differing[0] if len(differing) > len(finite) / 2 else None


def too_fine(environment: SimulatorEnvironment, policy: Policy, seed: int, steps: int) -> str | None:
    """Describes a number in the state whose changes are lost in float32's rounding, if there is one."""
    with np.errstate(all="ignore"):
        episode = islice(environment.episode(policy.act, seed), steps)
        states = np.array([numbers_in(environment.state) for _ in episode], dtype=np.float64)
        for place, values in enumerate(states[np.isfinite(states).all(axis=1)].T):
            rounding, change = np.abs(values - values.astype(np.float32)), np.abs(np.diff(values))
            # A number at rest, or one that settles, is judged by its largest change.
            if change.any() and np.median(rounding) > 0.01 * change.max():
                return (
                    f"number {place} of its state, near {np.median(values):.6g}, changes by {change.max():.3g} at most"
                )
    return None
