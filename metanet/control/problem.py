"""A task and the shape of a policy as a problem: weights in, the mean reward of some episodes out."""

import math
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.control.agreement import Pair, early_gap, gap, too_fine
from metanet.control.fused.programs import Programs, trace
from metanet.control.policy import Design, Policy
from metanet.control.race import Race
from metanet.control.simulator import Simulator, mixed
from metanet.control.survey import Survey, survey
from metanet.control.tasks import SimulatorEnvironment, Task
from metanet.core.naming import registry
from metanet.core.optimizers.specs import get_problem
from metanet.core.problems.arrays import Points, Values, Vector, as_points
from metanet.core.problems.problem import Problem
from metanet.core.support import limits, settings
from metanet.core.support.costs import Costs
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.fingerprints import digest
from metanet.core.support.workers import Workers, spread
from metanet.network.architecture import Array, Hidden, hidden_sizes

Seeds = NDArray[np.uint32]

# The first seed of the episodes for each purpose. None shares any, nor uses the small seeds that people test with.
_SURVEY_SEED, _VALIDATION_SEED, TEST_SEED, _SEARCH_SEED = 2**29, 2**30, 2**30 + 2**29, 2**31
# Nominal microseconds: one operation of a compiled episode, a step in plain Python, and a default compiled evaluation.
_OPERATION, _PLAIN_STEP, _USUAL_EVALUATION = 6e-6, 30.0, 60.0
_WORTH_A_THREAD = 64  # episodes
_MOST_FAILED = 0.05  # of the validation episodes
_MOST_COMPARED = 2_000  # steps of an episode
_REMEDY = (
    "Choose units and origins that keep its numbers near 1, keep np.exp below 1e38, and avoid `is`, `isinstance` or "
    "`try` on changing numbers."
)
_counting = threading.Lock()


class SlowSimulatorWarning(UserWarning):
    """A simulator works, but would run faster if the line that is named were written another way."""


class ControlProblem(Problem):
    """Searches for the policy with the highest mean reward. `result.model` is the `Policy`.

    The candidates of one generation meet the same episodes, and each generation fresh ones. Other episodes choose the
    model. Observations are scaled to their spread under random actions.

    Args:
        task: A `Simulator`, the name of a built-in one, a Gymnasium id, or a function that makes an environment.
        hidden: The width of the hidden layer of tanh units, a list of widths, or 0 for a linear policy.
        recurrent: Whether the first hidden layer also sees its own last activations.
        episodes: How many episodes make one evaluation. By default 8 to 32 where they are compiled, and otherwise 1
            to 8. The longer and costlier they are, the fewer.
        compiled: With False, a `Simulator` runs as plain Python, where `print` and a debugger work.
    """

    default_algorithm = Race
    is_network = noisy = maximize = True
    tolerance = 1e-4

    def __init__(
        self,
        task: Any,
        hidden: Hidden = 16,
        *,
        recurrent: bool = False,
        episodes: int | None = None,
        compiled: bool = True,
    ) -> None:
        settings.check("recurrent", recurrent, "bool")
        settings.check("episodes", episodes, "int | None", low=1, high=limits.EPISODES)
        self.simulator, self.task, self.survey = _resolve(task)
        self.scaling = self.survey.centre, self.survey.scale
        self.name = self.task.name
        self.design = Design(self.task.interface, hidden_sizes(hidden), bool(recurrent))
        if recurrent and not self.design.hidden:
            raise MetanetError("A recurrent policy needs a hidden layer.")
        self.architecture = self.design.architecture
        limits.require_memory(500.0 * self.architecture.dim, f"A {self.architecture} policy")
        super().__init__(self.architecture.dim, init_range=self.design.start_range())
        #: Steps of live episodes played so far, for any purpose.
        self.steps_taken = 0
        self._programs: Programs | None = None
        if compiled and self.simulator is not None:
            self._compile(self.simulator)
        self.is_compiled = self._programs is not None
        # An episode is costed at its full length.
        episode = self.task.steps * (_OPERATION * self._programs.operations if self._programs else _PLAIN_STEP)
        if self.is_compiled:
            usual = min(32, max(8, int(_USUAL_EVALUATION / episode)))
            self.validation_episodes, self.test_episodes = 512, 1000
        else:
            usual = min(8, round(1000 / self.survey.mean_length))
            self.validation_episodes, self.test_episodes = max(16, 8 * usual), 100
        self.episodes = int(episodes or usual)
        self.costs = Costs(self.episodes * episode, self.episodes * episode, self.validation_episodes * episode)

    def __repr__(self) -> str:
        return (
            f"<ControlProblem {self.name}: {self.architecture}, {'compiled' if self.is_compiled else 'plain Python'}>"
        )

    def evaluate(self, candidates: ArrayLike, key: int = 0, workers: Workers | None = None) -> Values:
        """Each candidate's mean reward on the episodes of this `key`. NaN if any of them overflowed."""
        first = mixed(int(key)) % (2**31 - self.episodes)
        return self.rewards(candidates, _seeds(_SEARCH_SEED + first, self.episodes), workers).mean(axis=1)

    def validate(self, points: Points, workers: Workers | None = None) -> tuple[Values, Values]:
        """Each point's mean reward. A few failed episodes count as its worst: some starts may defeat every policy."""
        rewards = self.rewards(points, _seeds(_VALIDATION_SEED, self.validation_episodes), workers)
        failed = np.isnan(rewards)
        means = np.where(failed, np.fmin.reduce(rewards, axis=1, keepdims=True), rewards).mean(axis=1)
        means[failed.mean(axis=1) > _MOST_FAILED] = np.nan
        return means, means

    def test(self, x: Vector, workers: Workers | None = None) -> Values:
        """A candidate's total reward in each of some episodes that neither the search nor validation uses."""
        return self.rewards(x, _seeds(TEST_SEED, self.test_episodes), workers)[0]

    def confirm(self, x: Vector) -> None:
        """Fails if a candidate's compiled rewards do not hold in plain Python: a search exploits any difference."""
        if self.is_compiled and (totals := gap(self._both_ways([x] * 12, TEST_SEED, self.task.steps), 0.1)):
            raise MetanetError(
                f"The policy scores {totals[0]:.6g} on {self.name} compiled to float32, but {totals[1]:.6g} in Python. "
                f"{_REMEDY} Or pass compiled=False (--no-compiled)."
            )

    def rewards(self, candidates: ArrayLike, seeds: ArrayLike, workers: Workers | None = None) -> Points:
        """The total reward of each candidate in the episode of each seed, (candidates, seeds)."""
        points, seeds = as_points(candidates, self.dim), np.array(seeds, np.uint32, ndmin=1)
        if not len(points) * len(seeds):
            return np.empty((len(points), len(seeds)))
        totals, steps = (self._play_compiled if self._programs else self._play_plain)(points, seeds, workers)
        with _counting:
            self.steps_taken += steps
        return totals

    def model(self, x: Vector) -> Policy:
        return self.design.policy(x, *self.scaling)

    def fingerprint(self) -> str:
        return digest(self.name, self.design, self.episodes, self.task.steps)

    def _play_compiled(self, points: Points, seeds: Seeds, workers: Workers | None) -> tuple[Points, int]:
        shares = min(workers.threads if workers else 1, len(points), len(points) * len(seeds) // _WORTH_A_THREAD)
        if workers is None or shares < 2:
            return self._in_lanes(points, seeds, self.task.steps)
        results: list[Any] = np.array_split(points, shares)

        def run(share: int) -> None:
            results[share] = self._in_lanes(results[share], seeds, self.task.steps)

        workers.share(run, shares)
        return np.concatenate([totals for totals, _ in results]), sum(steps for _, steps in results)

    def _in_lanes(self, points: Points, seeds: Seeds, steps: int) -> tuple[Points, int]:
        from metanet.control.fused.lanes import play

        assert self._programs is not None
        return play(self._programs, self._scaling_slots, steps, points, seeds)

    def _play_plain(self, points: Points, seeds: Seeds, workers: Workers | None) -> tuple[Points, int]:
        pieces = np.array_split(seeds, math.ceil(len(seeds) / max(self.episodes, 8)))
        jobs = [(self.model(x).weights, piece) for x in points for piece in pieces]
        results = list(spread(partial(_play, self.task, self.design), jobs, workers or None))
        totals = np.concatenate([totals for totals, _ in results]).reshape(len(points), len(seeds))
        return totals, sum(steps for _, steps in results)

    @cached_property
    def _scaling_slots(self) -> Array:
        centre, scale = self.scaling
        return np.column_stack([centre, 1 / scale]).reshape(-1, 1)

    def _compile(self, simulator: Simulator) -> None:
        self._programs, hindrance = trace(simulator, self.design)
        if self._programs is not None and (fault := self._infidelity(simulator)):
            self._programs = None
            hindrance = f"runs as plain Python, thousands of times slower than compiled, because {fault}. {_REMEDY}"
        if hindrance:
            warnings.warn(f"{self.name} {hindrance}", SlowSimulatorWarning, stacklevel=4)

    def _infidelity(self, simulator: Simulator) -> str | None:
        """How compiled episodes of random policies differ from plain ones, if they do."""
        points = np.random.default_rng(0).uniform(*self.design.start_range(), (12, self.dim))
        steps = min(self.task.steps, _MOST_COMPARED)
        for x in points[:2]:
            if number := too_fine(SimulatorEnvironment(simulator), self.model(x), _SURVEY_SEED, min(steps, 200)):
                return f"{number}, which float32 cannot follow"
        early = early_gap(self._both_ways(points, _SURVEY_SEED, min(steps, 10)), 0.02)
        if totals := gap(self._both_ways(points, _SURVEY_SEED, steps), 0.02) or early:
            return "its episodes are worth {:.6g} when compiled to float32, and {:.6g} in Python".format(*totals)
        return None

    def _both_ways(self, points: Iterable[Vector], first_seed: int, steps: int) -> Iterator[Pair]:
        for seed, x in enumerate(points, first_seed):
            plain = [reward for _, _, reward in islice(self.task.episode(self.model(x).act, seed), steps)]
            yield self._in_lanes(x[None], _seeds(seed, 1), steps)[0].item(), np.array(plain)


def _play(task: Task, design: Design, job: tuple[Vector, Seeds]) -> tuple[list[float], int]:
    policy, totals, steps = Policy(design.architecture, job[0], design.interface), [], 0
    for seed in job[1]:
        policy.reset()
        rewards = [reward for _, _, reward in task.episode(policy.act, seed)]
        totals.append(sum(rewards))
        steps += len(rewards)
    return totals, steps


def _seeds(first: int, count: int) -> Seeds:
    return np.arange(first, first + count, dtype=np.uint32)


def _resolve(task: Any) -> tuple[Simulator | None, Task, Survey]:
    if isinstance(task, str) and task in registry.problems():
        if not isinstance(problem := get_problem(task), ControlProblem):
            raise MetanetError(f"{task} is not a control task. Give it to minimize.")
        return problem.simulator, problem.task, problem.survey
    simulator, made = _make_task(task)
    return simulator, made, survey(made, _SURVEY_SEED)


def _make_task(task: Any) -> tuple[Simulator | None, Task]:
    if isinstance(task, type) and issubclass(task, Simulator):
        task = task()
    if isinstance(task, Simulator):
        return task, Task(partial(SimulatorEnvironment, task))
    if isinstance(task, str) and task.replace("_", "").isalnum() and task.islower():  # an id has a version or capitals
        raise unknown_name("task", task, registry.problems())
    if not (isinstance(task, str) or callable(task)):
        raise MetanetError(
            f"A task is a Simulator, a name, a Gymnasium id or a function that makes an environment, not {task!r:.80}."
        )
    from metanet.interop.gymnasium import GymnasiumEnvironment, maker

    return None, Task(partial(GymnasiumEnvironment, maker(task) if isinstance(task, str) else task))
