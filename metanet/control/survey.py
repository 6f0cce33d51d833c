"""What some episodes of random actions tell of a task: the size of its observations, and how long it lasts."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from metanet.control.tasks import Task
from metanet.core.support.errors import MetanetError
from metanet.network.architecture import Array

_MOST_EPISODES, _LEAST_EPISODES, _ENOUGH_STEPS, _LONGEST = 64, 8, 3000, 1000
# Cubic growth stays under this when the time is tripled. Faster growth is a runaway, which no good policy will see.
_RUNAWAY = 30


class Survey(NamedTuple):
    centre: Array
    scale: Array
    mean_length: float


def survey(task: Task, first_seed: int) -> Survey:
    rng, episodes = np.random.default_rng(0), list[Array]()
    while len(episodes) < _LEAST_EPISODES or (
        len(episodes) < _MOST_EPISODES and sum(map(len, episodes)) < _ENOUGH_STEPS
    ):
        steps = task.episode(_Fumbler(task, rng, 2.0 ** -(len(episodes) % 6)), first_seed + len(episodes))
        episodes.append(np.array([seen for seen, _, _ in islice(steps, _LONGEST)]))
    if not any(np.isfinite(episode[0]).all() for episode in episodes):
        raise MetanetError(f"Every episode of {task.name} starts with an observation that is not finite.")
    inputs, mean_length = task.interface.observations, sum(map(len, episodes)) / len(episodes)
    if task.interface.first_state is not None:
        return Survey(np.zeros(inputs), np.ones(inputs), mean_length)
    return Survey(*_scaling(episodes), mean_length)


def _scaling(episodes: list[Array]) -> tuple[Array, Array]:
    length = max(map(len, episodes))
    centre, scale = _centre_and_scale(episodes, length)
    running_away = np.ones(len(scale), bool)
    while (length := length // 3) > 2:
        early_centre, early_scale = _centre_and_scale(episodes, length)
        running_away &= (scale > _RUNAWAY * early_scale) & (early_scale > 0)
        centre, scale = np.where(running_away, early_centre, centre), np.where(running_away, early_scale, scale)
    return centre, np.where(scale > 1e-6 * np.abs(centre), scale, np.maximum(np.abs(centre), 1.0))


def _centre_and_scale(episodes: list[Array], length: int) -> tuple[Array, Array]:
    rows = np.concatenate([episode[:length] for episode in episodes])
    least, low, centre, high, most = np.quantile(rows[np.isfinite(rows).all(axis=1)], [0, 0.05, 0.5, 0.95, 1], axis=0)
    # For a normal variable, this is the standard deviation. A rare flag has only its range.
    return centre, np.where(high - low > 1e-3 * (most - least), (high - low) / 3.3, (most - least) / 2)


class _Fumbler:
    """Holds a random action, and changes it with some chance. Actions that change at every step would cancel out."""

    def __init__(self, task: Task, rng: np.random.Generator, chance: float) -> None:
        self._interface, self._rng, self._chance, self._sums = task.interface, rng, chance, np.empty(0)

    def __call__(self, inputs: Array) -> Any:
        if not len(self._sums) or self._rng.random() < self._chance:
            self._sums = self._rng.normal(size=self._interface.outputs)
        return self._interface.action(self._sums)
