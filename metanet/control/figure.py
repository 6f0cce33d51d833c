"""A policy's learning curve, beside one of its episodes."""

import matplotlib  # noqa: F401  (waits for another thread's import of matplotlib, which the submodule's would not)
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from metanet.control.policy import Policy
from metanet.control.problem import TEST_SEED, ControlProblem
from metanet.core.running.curves import figure_format
from metanet.core.support.files import PathLike, replacing

_MOST_LINES = 8


def plot_policy(problem: ControlProblem, policy: Policy, path: PathLike) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.subplot_mosaic([["curve", "observations"], ["curve", "actions"]])
    curve, history, report = axes["curve"], policy.history.dropna(), policy.report
    curve.plot(history.evaluations, history.reward.cummax(), drawstyle="steps-post")
    curve.xaxis.set_major_formatter(EngFormatter(sep=""))
    curve.set(xlabel="evaluations", ylabel="best mean reward on the validation episodes")
    curve.set_title(
        f"{report['task']}: {report['reward']:.4g} on unseen episodes, in {report['seconds']:.1f} s", parse_math=False
    )

    policy.reset()
    seen, actions, rewards = map(np.array, zip(*problem.task.episode(policy.act, TEST_SEED), strict=True))
    policy.reset()
    seen = (seen - problem.survey.centre) / problem.survey.scale  # so that all fit one axis
    for name, values in (("observations", seen), ("actions", actions.reshape(len(actions), -1))):
        lines = axes[name].plot(values[:, :_MOST_LINES], drawstyle="steps-post" if name == "actions" else "default")
        axes[name].set_ylabel(name)
        if len(lines) > 1:
            axes[name].legend(
                lines, map(str, range(len(lines))), ncols=_MOST_LINES, fontsize="x-small", loc="upper right"
            )
    axes["observations"].set_title(f"One unseen episode: {rewards.sum():.4g}")
    axes["observations"].set_ylabel("observations, scaled")
    axes["actions"].set_xlabel("step")
    for axis in axes.values():
        axis.grid(alpha=0.3)
    with replacing(path) as draft:
        figure.savefig(draft, format=figure_format(path), dpi=120)
