"""`evolve`: from a task to a policy, with its reward on unseen episodes."""

import math
import warnings
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from metanet.control.policy import Policy
from metanet.control.problem import ControlProblem
from metanet.control.race import Race
from metanet.core.optimizers import specs
from metanet.core.running.minimize import minimize
from metanet.core.running.result import Progress, Result
from metanet.core.support import limits, settings
from metanet.core.support.files import PathLike, require_writable
from metanet.core.support.processes import process_executor
from metanet.core.support.workers import Workers
from metanet.network.architecture import Hidden


def evolve(
    task: Any,
    algorithm: specs.Algorithm | None = None,
    *,
    hidden: Hidden = 16,
    recurrent: bool = False,
    episodes: int | None = None,
    compiled: bool = True,
    budget: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    plot: PathLike | None = None,
    progress: bool = False,
) -> Policy:
    """Evolves a policy for a task. `policy.report["reward"]` is its mean reward on unseen test episodes.

    An exception that ends the search, Ctrl-C included, carries the policy so far as `.policy`, if there is one.

    Args:
        task: A `Simulator`, the name of a built-in one, a Gymnasium id, or a function that makes an environment.
        algorithm: Any name, spec or optimizer. By default, a race between runs of CMA-ES.
        hidden: The width of the hidden layer of tanh units, a list of widths, or 0 for a linear policy.
        recurrent: Give the policy a memory, for a task whose observations leave something out.
        episodes: How many episodes make one evaluation. The default is `ControlProblem`'s.
        compiled: With False, a `Simulator` runs as plain Python, in float64.
        budget: Evaluations. Without it or `seconds`, up to 100,000 where episodes are compiled, and otherwise 20,000;
            the search then also ends after half that many evaluations without improvement.
        seconds: A time limit for the search.
        target: Stop once the mean reward on the validation episodes is this or higher.
        seed: Repeats a run. Without it, one is drawn and reported.
        jobs: Threads for compiled episodes, and processes for others. The result does not depend on it.
        executor: Send episodes that are not compiled to this executor, such as Dask's `client.get_executor()`.
        checkpoint: A file to save the run in, and to resume from if it exists.
        plot: Draw the learning curve and one episode in this image file.
        progress: Show a progress bar.
    """
    settings.check("jobs", jobs, "int", low=1, high=limits.THREADS)
    settings.check("target", target, "float | None")
    optimizer = Race() if algorithm is None else specs.get(algorithm)
    if plot is not None:
        from metanet.core.running.curves import figure_format

        require_writable(plot)
        figure_format(plot)
    problem = ControlProblem(task, hidden, recurrent=recurrent, episodes=episodes, compiled=compiled)

    def reached_target(state: Progress) -> bool:
        return target is not None and state.validation is not None and state.validation >= target

    stopping: dict[str, Any] = {"budget": budget, "seconds": seconds, "callback": reached_target}
    if budget is None and seconds is None:
        budget = Race().default_budget(problem)
        stopping |= {"budget": budget, "patience": budget // 2}

    with ExitStack() as stack:
        if executor is None and jobs > 1 and not problem.is_compiled:
            executor = stack.enter_context(process_executor(jobs))
        parallelism: dict[str, Any] = {"threads": jobs} if problem.is_compiled else {"executor": executor}
        try:
            result = minimize(
                problem, optimizer, seed=seed, checkpoint=checkpoint, progress=progress, **parallelism, **stopping
            )
        except BaseException as error:
            so_far = getattr(error, "result", None)
            if so_far is not None:
                # After any error but Ctrl-C, test episodes would only raise it again.
                so_far = _policy_with_report(problem, so_far, None, run_tests=isinstance(error, KeyboardInterrupt))
            error.policy = so_far  # type: ignore[attr-defined]
            raise
        problem.confirm(result.chosen)
        with closing(Workers(**parallelism)) as workers:
            policy = _policy_with_report(problem, result, workers, run_tests=True)
    if plot is not None:
        from metanet.control.figure import plot_policy

        plot_policy(problem, policy, plot)
    return policy


def _policy_with_report(problem: ControlProblem, result: Result, workers: Workers | None, run_tests: bool) -> Policy:
    """The policy that the run chose, with its report and learning curve."""
    steps = problem.steps_taken  # Read first, to leave the test episodes out.
    tested = problem.test(result.chosen, workers) if run_tests else np.empty(0)
    rewards = tested[~np.isnan(tested)]
    failed = len(tested) - len(rewards)
    if failed:
        warnings.warn(
            f"In {failed:,} of {len(tested):,} test episodes, a state, observation or reward of {problem.name} became "
            "NaN or infinite. The reported reward leaves those out.",
            stacklevel=3,
        )
    if not len(rewards):
        rewards = np.array([math.nan])
    report = {
        "task": problem.name,
        "algorithm": result.algorithm,
        "reward": float(rewards.mean()),
        "reward_sd": float(rewards.std()),
        "reward_min": float(rewards.min()),
        "reward_max": float(rewards.max()),
        "test_episodes": len(tested),
        "failed_episodes": failed,
        "evaluations": result.evaluations,
        "episodes": problem.episodes,
        "steps": steps,
        "seconds": result.seconds,
        "stopped": "target" if result.stopped == "callback" else result.stopped,
        "seed": result.seed,
        "compiled": problem.is_compiled,
    }
    history = result.history[["evaluations", "seconds"]].assign(reward=result.history.validation)
    return replace(result.model, report=report, history=history)
