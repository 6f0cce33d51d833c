"""Checks that a simulator compiled to float32 gives the rewards that it gives in plain Python.

Plain Python is the reference, since it is what the simulator's author meant.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from metanet.control.policy import Policy
from metanet.control.simulator import numbers_in
from metanet.control.tasks import SimulatorEnvironment
from metanet.network.architecture import Array

# Plain episodes are slow, so if the first few agree, no more are played.
_ENOUGH_TO_AGREE = 3
# A mean difference is significant past this many standard errors, or if at least this many episodes all share its sign.
_STANDARD_ERRORS, _ENOUGH_OF_ONE_SIGN = 5, 8


class EpisodePair(NamedTuple):
    """One episode, with one policy and seed, played both compiled and in plain Python."""

    compiled_total: float
    plain_rewards: Array

    @property
    def plain_total(self) -> float:
        return self.plain_rewards.sum()

    @property
    def magnitude(self) -> float:
        """What a tolerance is relative to. The total would not do: rewards of both signs can cancel."""
        return np.abs(self.plain_rewards).sum()

    @property
    def has_reference(self) -> bool:
        """False if the plain episode overflowed, which leaves nothing to compare with."""
        return bool(np.isfinite(self.plain_rewards).all())

    def agrees(self, tolerance: float) -> bool:
        return abs(self.compiled_total - self.plain_total) <= tolerance * self.magnitude


class Mismatch(NamedTuple):
    """Total rewards that should have been equal."""

    compiled: float
    plain: float


def systematic_mismatch(episodes: Iterable[EpisodePair], tolerance: float) -> Mismatch | None:
    """The two mean totals, if compiled episodes are biased by more than the relative `tolerance`.

    In a chaotic simulator, rounding makes any two long episodes diverge. That goes as often up as down, so only a
    difference that is significant over several episodes counts.
    """
    pairs = []
    for pair in episodes:
        if pair.has_reference:
            pairs.append(pair)
        if len(pairs) == _ENOUGH_TO_AGREE and all(each.agrees(tolerance) for each in pairs):
            return None
    if len(pairs) < 2:
        return None

    compiled = np.array([pair.compiled_total for pair in pairs])
    plain = np.array([pair.plain_total for pair in pairs])
    if np.isnan(compiled).mean() >= 0.5:  # float32 overflows where float64 does not.
        return Mismatch(np.nan, plain.mean())

    differences = compiled - plain
    allowed = tolerance * np.array([pair.magnitude for pair in pairs])
    standard_error = differences.std(ddof=1) / len(pairs) ** 0.5
    mean_differs = abs(differences.mean()) > max(allowed.mean(), _STANDARD_ERRORS * standard_error)
    all_one_sign = (differences > allowed).all() or (differences < -allowed).all()
    if mean_differs or (all_one_sign and len(pairs) >= _ENOUGH_OF_ONE_SIGN):
        return Mismatch(compiled.mean(), plain.mean())
    return None


def early_mismatch(episodes: Iterable[EpisodePair], tolerance: float) -> Mismatch | None:
    """One episode's two totals, if most episodes differ by more than the relative `tolerance`, in either direction.

    Give it episodes of a few steps, which is too short for chaos to explain a difference.
    """
    pairs = [pair for pair in episodes if pair.has_reference]
    differing = [pair for pair in pairs if not pair.agrees(tolerance)]
    if len(differing) > len(pairs) / 2:
        return Mismatch(differing[0].compiled_total, differing[0].plain_total)
    return None


def precision_loss(environment: SimulatorEnvironment, policy: Policy, seed: int, steps: int) -> str | None:
    """Describes a number of the state, such as a Unix time, whose changes are too small for float32 to follow."""
    with np.errstate(all="ignore"):
        episode = islice(environment.episode(policy.act, seed), steps)
        states = np.array([numbers_in(environment.state) for _ in episode], dtype=np.float64)
        finite_states = states[np.isfinite(states).all(axis=1)]
        for index, values in enumerate(finite_states.T):
            rounding_errors = np.abs(values - values.astype(np.float32))
            # The largest change, since a number may be at rest for most of an episode.
            change = np.abs(np.diff(values)).max(initial=0.0)
            if change > 0 and np.median(rounding_errors) > 0.01 * change:
                return f"number {index} of its state, near {np.median(values):.6g}, changes by {change:.3g} at most"
    return None
