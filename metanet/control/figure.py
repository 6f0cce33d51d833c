"""A figure of a policy's learning curve, beside one of its episodes."""

import matplotlib  # noqa: F401  (waits for another thread's import of matplotlib, which the submodule's would not)
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from metanet.control.policy import Policy
from metanet.control.problem import TEST_SEED, ControlProblem
from metanet.core.running.curves import figure_format
from metanet.core.support.files import PathLike, replacing
from metanet.network.architecture import Array

_MAX_LINES = 8


def plot_policy(problem: ControlProblem, policy: Policy, path: PathLike) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.subplot_mosaic([["curve", "observations"], ["curve", "actions"]])
    _draw_learning_curve(axes["curve"], policy)
    _draw_episode(axes["observations"], axes["actions"], problem, policy)
    for axis in axes.values():
        axis.grid(alpha=0.3)
    with replacing(path) as draft:
        figure.savefig(draft, format=figure_format(path), dpi=120)


def _draw_learning_curve(axis: Axes, policy: Policy) -> None:
    history, report = policy.history.dropna(), policy.report
    axis.plot(history.evaluations, history.reward.cummax(), drawstyle="steps-post")
    axis.xaxis.set_major_formatter(EngFormatter(sep=""))
    axis.set(xlabel="evaluations", ylabel="best mean reward on the validation episodes")
    title = f"{report['task']}: {report['reward']:.4g} on unseen episodes, in {report['seconds']:.1f} s"
    axis.set_title(title, parse_math=False)


def _draw_episode(upper: Axes, lower: Axes, problem: ControlProblem, policy: Policy) -> None:
    policy.reset()
    steps = list(problem.task.episode(policy.act, TEST_SEED))
    policy.reset()
    observations, actions, rewards = (np.array(column) for column in zip(*steps, strict=True))

    centre, scale = problem.scaling  # Scaled observations all fit one axis.
    _draw_columns(upper, (observations - centre) / scale, drawstyle="default")
    upper.set(title=f"One unseen episode: {rewards.sum():.4g}", ylabel="observations, scaled")
    _draw_columns(lower, actions.reshape(len(actions), -1), drawstyle="steps-post")
    lower.set(xlabel="step", ylabel="actions")


def _draw_columns(axis: Axes, values: Array, drawstyle: str) -> None:
    lines = axis.plot(values[:, :_MAX_LINES], drawstyle=drawstyle)
    if len(lines) > 1:
        labels = [str(column) for column in range(len(lines))]
        axis.legend(lines, labels, ncols=_MAX_LINES, fontsize="x-small", loc="upper right")
