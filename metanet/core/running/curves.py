"""A run's training and validation curves, and its front."""

from pathlib import Path

import matplotlib  # noqa: F401  (waits for another thread's import of matplotlib, which the submodule's would not)
import pandas as pd
from matplotlib.figure import Figure

from metanet.core.problems.arrays import Points
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike, replacing, require_same_kind


def figure_format(path: PathLike) -> str:
    """The image format that a file name asks for."""
    suffix, known = Path(path).suffix.lower().lstrip(".") or "png", ("png", "svg", "pdf", "jpg", "jpeg", "eps")
    if suffix not in known:
        raise unknown_name("image format", suffix, known)
    if not Path(path).suffix:
        require_same_kind(path, "a PNG image", lambda file: file.read(4) == b"\x89PNG")
    return suffix


def plot_history(history: pd.DataFrame, title: str, path: PathLike | None = None) -> Figure:
    panels = [("best", "training loss")]
    if history.validation.notna().any():
        panels.append(("validation", "validation error"))
    figure = Figure(figsize=(7, 1.5 + 2 * len(panels)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for colour, (axis, (column, label)) in enumerate(zip(axes, panels, strict=True)):
        axis.plot(history.evaluations, history[column], drawstyle="steps-post", color=f"C{colour}")
        axis.set_ylabel(label if len(panels) > 1 else "best value")
        axis.grid(alpha=0.3)
        if history[column].max() > 20 * history[column].min() > 0:
            axis.set_yscale("log")
    axes[-1].set_xlabel("evaluations")
    axes[0].set_title(title, parse_math=False)
    return _saved(figure, path)


def plot_front(f: Points, path: PathLike | None = None) -> Figure:
    """A panel for each pair of the first six objectives."""
    sides = min(f.shape[1], 6) - 1
    figure = Figure(figsize=(3 + 2.5 * sides, 2 + 2.2 * sides), layout="constrained")
    for row in range(sides):
        for column in range(row + 1):
            axis = figure.add_subplot(sides, sides, row * sides + column + 1)
            axis.scatter(f[:, column], f[:, row + 1], s=24 if len(f) < 200 else 5)
            axis.set(xlabel=f"objective {column + 1}", ylabel=f"objective {row + 2}")
            axis.grid(alpha=0.3)
    figure.suptitle(f"Front of {len(f):,} points" if len(f) else "No feasible point was found")
    return _saved(figure, path)


def _saved(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        with replacing(path) as draft:
            figure.savefig(draft, format=figure_format(path), dpi=150)
    return figure
