"""Episodes of a random policy, which show how to normalize a task's observations and how long its episodes last."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from metanet.control.interface import Interface
from metanet.control.tasks import Task
from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Array

_MIN_EPISODES, _MAX_EPISODES = 8, 64
_ENOUGH_STEPS = 3000  # over all episodes
_MAX_EPISODE_STEPS = 1000
# An observation diverges if its spread grows by more than this when the time is tripled. Cubic growth gives 27.
_DIVERGING_GROWTH = 30


class EpisodeStatistics(NamedTuple):
    """A policy is given (observation - centre) / scale. `mean_length` is in steps."""

    centre: Array
    scale: Array
    mean_length: float


class _RandomPolicy:
    """Repeats a random action, and draws a new one with some probability. A new one at every step would average out."""

    def __init__(self, interface: Interface, rng: np.random.Generator, switch_probability: float) -> None:
        self._interface = interface
        self._rng = rng
        self._switch_probability = switch_probability
        self._sums: Array | None = None

    def __call__(self, inputs: Array) -> Any:
        if self._sums is None or self._rng.random() < self._switch_probability:
            self._sums = self._rng.normal(size=self._interface.outputs)
        return self._interface.action(self._sums)


def random_episode_statistics(task: Task, first_seed: int) -> EpisodeStatistics:
    episodes = _play_at_random(task, first_seed)
    if not any(np.isfinite(episode[0]).all() for episode in episodes):
        raise MetanetError(f"Every episode of {task.name} starts with an observation that is not finite.")
    mean_length = sum(map(len, episodes)) / len(episodes)
    if task.interface.first_state is not None:  # One-hot inputs need no scaling.
        inputs = task.interface.observations
        return EpisodeStatistics(np.zeros(inputs), np.ones(inputs), mean_length)
    centre, scale = _normalization(episodes)
    return EpisodeStatistics(centre, scale, mean_length)


def _play_at_random(task: Task, first_seed: int) -> list[Array]:
    """The observations of each episode, (steps, observations)."""
    rng = np.random.default_rng(0)
    episodes: list[Array] = []
    for number in range(_MAX_EPISODES):
        if number >= _MIN_EPISODES and sum(map(len, episodes)) >= _ENOUGH_STEPS:
            break
        # From one episode to the next, an action lasts 1, 2, 4, ... 32 steps on average.
        policy = _RandomPolicy(task.interface, rng, switch_probability=2.0 ** -(number % 6))
        steps = islice(task.episode(policy, first_seed + number), _MAX_EPISODE_STEPS)
        episodes.append(np.array([observation for observation, _, _ in steps]))
    return episodes


def _normalization(episodes: list[Array]) -> tuple[Array, Array]:
    """Each observation's centre and scale.

    One that diverges under random actions is measured on the first steps only: a good policy never lets it get far.
    """
    length = max(map(len, episodes))
    centre, scale = _median_and_spread(episodes, length)
    diverging = np.ones(len(scale), bool)
    while length // 3 > 2:
        length //= 3
        early_centre, early_scale = _median_and_spread(episodes, length)
        diverging &= (scale > _DIVERGING_GROWTH * early_scale) & (early_scale > 0)
        centre = np.where(diverging, early_centre, centre)
        scale = np.where(diverging, early_scale, scale)
    varies = scale > 1e-6 * np.abs(centre)
    scale_if_constant = np.maximum(np.abs(centre), 1.0)
    return centre, np.where(varies, scale, scale_if_constant)


def _median_and_spread(episodes: list[Array], length: int) -> tuple[Array, Array]:
    """Of each observation, over the first `length` steps of every episode."""
    rows = np.concatenate([episode[:length] for episode in episodes])
    finite_rows = rows[np.isfinite(rows).all(axis=1)]
    least, low, median, high, most = np.quantile(finite_rows, [0, 0.05, 0.5, 0.95, 1], axis=0)
    robust_deviation = (high - low) / 3.3  # The middle 90% of a normal variable spans 3.3 standard deviations.
    # A flag that is rarely set does not vary within its middle 90%, so half of its range stands in.
    middle_varies = high - low > 1e-3 * (most - least)
    return median, np.where(middle_varies, robust_deviation, (most - least) / 2)
