"""A control task as a problem: a policy's weights go in, and its mean reward over some episodes comes out."""

import math
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.control.fused.programs import Programs, trace
from metanet.control.mismatch import EpisodePair, early_mismatch, precision_loss, systematic_mismatch
from metanet.control.policy import Policy, PolicyShape
from metanet.control.race import Race
from metanet.control.random_episodes import EpisodeStatistics, random_episode_statistics
from metanet.control.simulator import Simulator, hash32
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

# Each purpose has its own range of seeds, which starts here. All lie above the small seeds that people test with.
_SETUP_SEED, _VALIDATION_SEED, TEST_SEED, _SEARCH_SEED = 2**29, 2**30, 2**30 + 2**29, 2**31

# Costs in microseconds. They are fixed, not measured, so that a seeded run repeats on any machine.
_COMPILED_OPERATION_COST = 6e-6
_PLAIN_STEP_COST = 30.0
_TARGET_EVALUATION_COST = 60.0  # what the default number of compiled episodes aims at

_MIN_EPISODES_PER_THREAD = 64
_MAX_FAILED_SHARE = 0.05  # of the validation episodes

# Comparing compiled episodes with plain ones. The tolerances are relative.
_COMPARED_EPISODES, _MAX_COMPARED_STEPS = 12, 2_000
_TOLERANCE_BEFORE_SEARCH, _TOLERANCE_AFTER_SEARCH = 0.02, 0.1
_REMEDY = (
    "Choose units and origins that keep its numbers near 1, keep np.exp below 1e38, and avoid `is`, `isinstance` or "
    "`try` on changing numbers."
)
_steps_lock = threading.Lock()


class SlowSimulatorWarning(UserWarning):
    """A simulator works, but slowly. The message gives the cause, and what to write instead."""


class ControlProblem(Problem):
    """Searches for the policy with the highest mean reward. `result.model` is the `Policy`.

    All candidates of a generation play the same episodes, and each generation plays new ones. The model is chosen on
    separate validation episodes. Observations are normalized by their median and spread under random actions.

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
    validation_episodes: int
    test_episodes: int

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
        self.simulator, self.task, self.statistics = _resolve_task(task)
        self.scaling = self.statistics.centre, self.statistics.scale
        self.name = self.task.name
        self.policy_shape = PolicyShape(self.task.interface, hidden_sizes(hidden), bool(recurrent))
        if recurrent and not self.policy_shape.hidden:
            raise MetanetError("A recurrent policy needs a hidden layer.")
        self.architecture = self.policy_shape.architecture
        limits.require_memory(500.0 * self.architecture.dim, f"A {self.architecture} policy")
        super().__init__(self.architecture.dim, init_range=self.policy_shape.start_range())
        #: Steps played so far, in episodes of any purpose.
        self.steps_taken = 0
        self._programs: Programs | None = None
        if compiled and self.simulator is not None:
            self._compile(self.simulator)
        self.is_compiled = self._programs is not None

        # An episode's cost is that of its full length, though it may end sooner.
        if self._programs is not None:
            episode_cost = self.task.steps * (_COMPILED_OPERATION_COST * self._programs.operations)
            default_episodes = min(32, max(8, int(_TARGET_EVALUATION_COST / episode_cost)))
            self.validation_episodes, self.test_episodes = 512, 1000
        else:
            episode_cost = self.task.steps * _PLAIN_STEP_COST
            default_episodes = min(8, round(1000 / self.statistics.mean_length))
            self.validation_episodes, self.test_episodes = max(16, 8 * default_episodes), 100
        self.episodes = int(episodes or default_episodes)
        evaluation_cost = self.episodes * episode_cost
        self.costs = Costs(evaluation_cost, evaluation_cost, self.validation_episodes * episode_cost)

    def __repr__(self) -> str:
        mode = "compiled" if self.is_compiled else "plain Python"
        return f"<ControlProblem {self.name}: {self.architecture}, {mode}>"

    def evaluate(self, candidates: ArrayLike, key: int = 0, workers: Workers | None = None) -> Values:
        """Each candidate's mean reward on the episodes that `key` selects. NaN if any of them overflowed."""
        first = hash32(int(key)) % (2**31 - self.episodes)
        return self.rewards(candidates, _seeds(_SEARCH_SEED + first, self.episodes), workers).mean(axis=1)

    def validate(self, points: Points, workers: Workers | None = None) -> tuple[Values, Values]:
        """Each point's mean reward on the validation episodes.

        Some starts may overflow under every policy. So if only a few of a point's episodes fail, each counts as its
        worst one. If more do, its mean is NaN.
        """
        rewards = self.rewards(points, _seeds(_VALIDATION_SEED, self.validation_episodes), workers)
        failed = np.isnan(rewards)
        worst = np.fmin.reduce(rewards, axis=1, keepdims=True)
        means = np.where(failed, worst, rewards).mean(axis=1)
        means[failed.mean(axis=1) > _MAX_FAILED_SHARE] = np.nan
        return means, means

    def test(self, x: Vector, workers: Workers | None = None) -> Values:
        """A candidate's total reward in each test episode. Neither the search nor validation plays those."""
        return self.rewards(x, _seeds(TEST_SEED, self.test_episodes), workers)[0]

    def confirm(self, x: Vector) -> None:
        """Fails if a candidate earns other rewards in plain Python than compiled. A search exploits any difference."""
        if not self.is_compiled:
            return
        episodes = self._episode_pairs([x] * _COMPARED_EPISODES, TEST_SEED, self.task.steps)
        mismatch = systematic_mismatch(episodes, _TOLERANCE_AFTER_SEARCH)
        if mismatch is not None:
            raise MetanetError(
                f"The policy scores {mismatch.compiled:.6g} on {self.name} compiled to float32, "
                f"but {mismatch.plain:.6g} in Python. {_REMEDY} Or pass compiled=False (--no-compiled)."
            )

    def rewards(self, candidates: ArrayLike, seeds: ArrayLike, workers: Workers | None = None) -> Points:
        """The total reward of each candidate in the episode of each seed, (candidates, seeds)."""
        points, seeds = as_points(candidates, self.dim), np.array(seeds, np.uint32, ndmin=1)
        if len(points) == 0 or len(seeds) == 0:
            return np.empty((len(points), len(seeds)))
        play = self._play_compiled if self._programs else self._play_plain
        totals, steps = play(points, seeds, workers)
        with _steps_lock:
            self.steps_taken += steps
        return totals

    def model(self, x: Vector) -> Policy:
        return self.policy_shape.policy(x, *self.scaling)

    def fingerprint(self) -> str:
        return digest(self.name, self.policy_shape, self.episodes, self.task.steps)

    def _play_compiled(self, points: Points, seeds: Seeds, workers: Workers | None) -> tuple[Points, int]:
        """The totals, (points, seeds), and the steps taken. The points are divided among threads."""
        useful_threads = min(len(points), len(points) * len(seeds) // _MIN_EPISODES_PER_THREAD)
        threads = min(workers.threads if workers else 1, useful_threads)
        if workers is None or threads < 2:
            return self._run_programs(points, seeds, self.task.steps)
        chunks = np.array_split(points, threads)
        results: list[Any] = [None] * threads

        def run(thread: int) -> None:
            results[thread] = self._run_programs(chunks[thread], seeds, self.task.steps)

        workers.share(run, threads)
        return _joined(results)

    def _run_programs(self, points: Points, seeds: Seeds, max_steps: int) -> tuple[Points, int]:
        from metanet.control.fused.episode_loop import play

        assert self._programs is not None
        return play(self._programs, self._scaling_slots, max_steps, points, seeds)

    def _play_plain(self, points: Points, seeds: Seeds, workers: Workers | None) -> tuple[Points, int]:
        """The totals, (points, seeds), and the steps taken. A worker's job is one point on a few seeds."""
        seeds_per_job = max(self.episodes, 8)
        chunks = np.array_split(seeds, math.ceil(len(seeds) / seeds_per_job))
        jobs = [(self.model(x).weights, chunk) for x in points for chunk in chunks]
        play_job = partial(_play_job, self.task, self.policy_shape)
        totals, steps = _joined(spread(play_job, jobs, workers or None))
        return totals.reshape(len(points), len(seeds)), steps

    @cached_property
    def _scaling_slots(self) -> Array:
        """The scaling as the compiled programs read it: each observation's centre, then 1 / its scale."""
        centre, scale = self.scaling
        return np.column_stack([centre, 1 / scale]).reshape(-1, 1)

    def _compile(self, simulator: Simulator) -> None:
        """Sets `_programs` if the simulator compiles and matches plain Python. Warns of anything that slows it."""
        self._programs, warning = trace(simulator, self.policy_shape)
        mismatch = None if self._programs is None else self._find_mismatch(simulator)
        if mismatch is not None:
            self._programs = None
            warning = f"runs as plain Python, thousands of times slower than compiled, because {mismatch}. {_REMEDY}"
        if warning:
            warnings.warn(f"{self.name} {warning}", SlowSimulatorWarning, stacklevel=4)

    def _find_mismatch(self, simulator: Simulator) -> str | None:
        """Says how compiled episodes of policies with random weights differ from plain ones, if they do."""
        low, high = self.policy_shape.start_range()
        points = np.random.default_rng(0).uniform(low, high, (_COMPARED_EPISODES, self.dim))
        steps = min(self.task.steps, _MAX_COMPARED_STEPS)
        for x in points[:2]:
            loss = precision_loss(SimulatorEnvironment(simulator), self.model(x), _SETUP_SEED, min(steps, 200))
            if loss is not None:
                return f"{loss}, which float32 cannot follow"

        early = early_mismatch(self._episode_pairs(points, _SETUP_SEED, min(steps, 10)), _TOLERANCE_BEFORE_SEARCH)
        systematic = systematic_mismatch(self._episode_pairs(points, _SETUP_SEED, steps), _TOLERANCE_BEFORE_SEARCH)
        found = systematic or early
        if found is None:
            return None
        return f"its episodes are worth {found.compiled:.6g} when compiled to float32, and {found.plain:.6g} in Python"

    def _episode_pairs(self, points: Iterable[Vector], first_seed: int, max_steps: int) -> Iterator[EpisodePair]:
        """One episode for each point, played both ways when it is asked for."""
        for seed, x in enumerate(points, first_seed):
            plain_steps = islice(self.task.episode(self.model(x).act, seed), max_steps)
            plain_rewards = np.array([reward for _, _, reward in plain_steps])
            compiled_totals, _ = self._run_programs(x[None], _seeds(seed, 1), max_steps)
            yield EpisodePair(compiled_totals.item(), plain_rewards)


def _play_job(task: Task, shape: PolicyShape, job: tuple[Vector, Seeds]) -> tuple[list[float], int]:
    """One policy's total reward for each seed in plain Python, and the steps taken."""
    weights, seeds = job
    policy = Policy(shape.architecture, weights, shape.interface)
    totals, steps = [], 0
    for seed in seeds:
        policy.reset()
        rewards = [reward for _, _, reward in task.episode(policy.act, seed)]
        totals.append(sum(rewards))
        steps += len(rewards)
    return totals, steps


def _joined(results: list[tuple[Any, int]]) -> tuple[Array, int]:
    """Several pairs of totals and steps, as one."""
    return np.concatenate([totals for totals, _ in results]), sum(steps for _, steps in results)


def _seeds(first: int, count: int) -> Seeds:
    return np.arange(first, first + count, dtype=np.uint32)


def _resolve_task(given: Any) -> tuple[Simulator | None, Task, EpisodeStatistics]:
    """Reads `task=`. The simulator is None for a Gymnasium environment."""
    if isinstance(given, str) and given in registry.problems():
        problem = get_problem(given)
        if not isinstance(problem, ControlProblem):
            raise MetanetError(f"{given} is not a control task. Give it to minimize.")
        return problem.simulator, problem.task, problem.statistics

    if isinstance(given, type) and issubclass(given, Simulator):
        given = given()
    if isinstance(given, Simulator):
        simulator, task = given, Task(partial(SimulatorEnvironment, given))
    else:
        simulator, task = None, _gymnasium_task(given)
    return simulator, task, random_episode_statistics(task, _SETUP_SEED)


def _gymnasium_task(given: Any) -> Task:
    # A Gymnasium id has a version or capitals, so a name with neither is a misspelt built-in task.
    if isinstance(given, str) and given.replace("_", "").isalnum() and given.islower():
        raise unknown_name("task", given, registry.problems())
    if not (isinstance(given, str) or callable(given)):
        raise MetanetError(
            f"A task is a Simulator, a name, a Gymnasium id or a function that makes an environment, not {given!r:.80}."
        )
    from metanet.interop.gymnasium import GymnasiumEnvironment, maker

    make_environment = maker(given) if isinstance(given, str) else given
    return Task(partial(GymnasiumEnvironment, make_environment))
