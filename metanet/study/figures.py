"""The figures of a report. Names come from users, so no text is ever read as a formula."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import unknown_name
from metanet.study.statistics import Ranking

# Distinct to readers with the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_DASHES = ("-", "--", ":", "-.")
_CURVE_COLUMNS = {"evaluations": 0, "seconds": 1, "loss": 2, "validation": 3}
_WIDTH = 4.8
_PLAIN: dict[str, Any] = {"parse_math": False}


def convergence_figure(
    curves: Mapping[str, Sequence[Points]], label: str, *, x: str = "evaluations", y: str = "loss", title: str = ""
) -> Figure:
    """Each algorithm's median over its runs, in a band from the lower to the upper quartile.

    `curves` comes from `Study.curves`. `x` is "evaluations" or "seconds"; `y` is "loss" or "validation".
    """
    for name in (x, y):
        if name not in _CURVE_COLUMNS:
            raise unknown_name("axis", name, _CURVE_COLUMNS)
    across, up = _CURVE_COLUMNS[x], _CURVE_COLUMNS[y]
    axes = _axes(x, label, title)
    for index, runs in enumerate(curves.values()):
        end = max(1e-7, *(run[-1, across] for run in runs))
        start = max(end / 1000, float(np.median([run[_first_dense_row(run), across] for run in runs])))
        grid = np.geomspace(start, end, 100)
        # A run that has ended holds its last value.
        values = [np.interp(grid, run[:, across], run[:, up]) for run in runs]
        low, median, high = np.percentile(values, [25, 50, 75], axis=0)
        axes.fill_between(grid, low, high, color=_style(index)["color"], alpha=0.17, linewidth=0)
        axes.plot(grid, median, **_style(index))
    axes.set_xscale("log")
    if not _spans_decades(np.array(axes.get_xlim()), 200):
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if x == "seconds" else (1, 2, 5)))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep="") if x == "evaluations" else "{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    medians = np.array([line.get_ydata() for line in axes.lines])
    if y == "loss" and (medians >= 0).all() and _spans_decades(medians[medians > 0], 100):
        # One algorithm that reaches rounding error would flatten all the others, so it leaves by the bottom.
        floor = min(medians.max() / 1e4, np.median(medians[:, -1]) / 10)
        axes.set_yscale("log")
        axes.set_ylim(max(floor, medians[medians > 0].min() / 2), 2 * medians.max())
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    return _finished(axes, list(curves), axes.lines)


def box_figure(samples: Mapping[str, Values], label: str, *, title: str = "") -> Figure:
    """A box for each name, with its runs as dots."""
    axes = _axes(label, "", title, height=max(3.3, 1 + 0.32 * len(samples)))
    for index, scores in enumerate(samples.values()):
        colour = _style(index)["color"]
        parts = {"boxprops": {"facecolor": f"{colour}44", "edgecolor": colour}, "medianprops": {"color": "black"}}
        shape: dict[str, Any] = {"widths": 0.55, "patch_artist": True, "showfliers": False, **parts}
        axes.boxplot(scores, positions=[index], orientation="horizontal", manage_ticks=False, **shape)
        shown = scores[:100]
        axes.plot(shown, index + np.linspace(-0.2, 0.2, len(shown) + 2)[1:-1], ".", color=colour, markersize=5)
    axes.set_yticks(range(len(samples)), map(_wrapped, samples), **_PLAIN)
    axes.set_ylim(len(samples) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)
    if _spans_decades(np.concatenate(list(samples.values())), 1000):
        axes.set_xscale("log")
    return _finished(axes)


def sweep_figure(runs: pd.DataFrame, column: str, setting: str, label: str, *, title: str = "") -> Figure:
    """The mean of `column` against the runs' `value`, with bars of one s.d., and a line for each `series`."""
    axes = _axes(setting, label, title)
    values = list(dict.fromkeys(runs.value))
    numeric = all(isinstance(value, int | float) for value in values)
    places = {value: value if numeric else place for place, value in enumerate(sorted(values) if numeric else values)}
    lines = {}
    for index, (name, line) in enumerate(runs.groupby("series", sort=False)):
        scores = line[column].astype(float).groupby(line.value.map(places))
        bars: dict[str, Any] = {"yerr": scores.std().fillna(0), "marker": "o", "markersize": 4, "capsize": 3}
        lines[name] = axes.errorbar(scores.mean().index, scores.mean(), **bars, **_style(index))[0]
    if numeric and _spans_decades(np.array(values), 8):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    if _spans_decades(np.concatenate([np.array(line.get_ydata(), dtype=np.float64) for line in lines.values()]), 100):
        axes.set_yscale("log")
    if len(values) <= 12 or not numeric:
        names = [_wrapped(value) if isinstance(value, str) else f"{value:g}" for value in places]
        axes.set_xticks(list(places.values()), names, **_PLAIN)
    return _finished(axes, list(lines), list(lines.values()))


def critical_difference_figure(ranking: Ranking) -> Figure:
    """Mean ranks on one axis. A bar joins algorithms among which no difference was found."""
    count, groups = len(ranking.ranks), ranking.groups()
    rows = (count + 1) // 2
    figure = Figure(figsize=(6.4, 1.1 + 0.16 * len(groups) + 0.34 * rows), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(1, count), ylim=(0.5 * len(groups) + rows + 0.4, 0), xticks=range(1, count + 1), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.tick_top()
    axes.set_title("mean rank (1 is best)", fontsize=10)
    for place, (name, rank) in enumerate(ranking.ranks.items()):
        left = place < rows
        depth = 0.5 * len(groups) + 1 + (place if left else count - 1 - place)
        edge = 1 - 0.04 * (count - 1) if left else count + 0.04 * (count - 1)
        axes.plot([rank, rank, edge], [0, depth, depth], color="#555555", linewidth=1, clip_on=False)
        beside: dict[str, Any] = {"xytext": (-4 if left else 4, 0), "textcoords": "offset points", "va": "center"}
        text = f"{_wrapped(name)} ({rank:.2f})"
        axes.annotate(text, (edge, depth), ha="right" if left else "left", annotation_clip=False, **beside, **_PLAIN)
    for row, group in enumerate(groups):
        bar: dict[str, Any] = {"linewidth": 4, "solid_capstyle": "round", "clip_on": False}
        axes.plot(ranking.ranks.iloc[list(group)], [0.5 * (row + 1)] * 2, color=_COLOURS[1], **bar)
    return figure


def _first_dense_row(run: Points) -> int:
    """A fast run is first looked at rarely, and a line across those gaps would be invented."""
    gaps = np.flatnonzero(run[1:-1, 0] > 3 * run[:-2, 0])
    return int(gaps[-1]) + 1 if len(gaps) else 0


def _axes(across: str, up: str, title: str, height: float = 3.3) -> Axes:
    axes = Figure(figsize=(_WIDTH, height), layout="constrained").subplots()
    axes.set_xlabel(across, **_PLAIN)
    axes.set_ylabel(up, **_PLAIN)
    axes.set_title(_wrapped(title, 40), loc="left", fontsize=11, fontweight="bold", **_PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    axes.set_axisbelow(True)
    return axes


def _finished(axes: Axes, names: Sequence[str] = (), lines: Sequence[Any] = ()) -> Figure:
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    if names:
        labels = [_wrapped(name, 50) for name in names]
        columns = max(1, 60 // (max(map(len, labels)) + 6))
        figure.set_figheight(figure.get_figheight() + 0.2 * (sum(1 + text.count("\n") for text in labels) // columns))
        layout: dict[str, Any] = {"ncols": columns, "frameon": False, "columnspacing": 1, "handlelength": 1.4}
        # Labels go in afterwards: matplotlib drops one that starts with an underscore.
        legend = figure.legend(lines, ["."] * len(labels), loc="outside lower center", fontsize=9, **layout)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **_PLAIN)
    return figure


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index // len(_COLOURS) % len(_DASHES)]}


def _spans_decades(values: Values, ratio: float) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 0 and values.min() > 0 and values.max() >= ratio * values.min()


def _wrapped(name: str, width: int = 24) -> str:
    return textwrap.fill(name, width, max_lines=4, placeholder="…")
