"""The figures of a report. Names come from users, so matplotlib's parsing of $...$ is off for all text."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import unknown_name
from metanet.study.statistics import MeanRanks

# Distinct to readers with the common kinds of colour blindness. Black and grey are kept for medians and baselines.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c6d31")
_MARKERS = "os^DvP<X>*"
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_CURVE_COLUMNS = {"evaluations": 0, "seconds": 1, "loss": 2, "validation": 3}
# Between two measurements that are further apart than this factor, the line is dotted, since it is a guess.
_WIDEST_GAP = 3
_WIDTH = 4.8
_PLAIN: dict[str, Any] = {"parse_math": False}


def convergence_figure(
    curves: Mapping[str, Sequence[Points]],
    label: str,
    *,
    x: str = "evaluations",
    y: str = "loss",
    title: str = "",
    names: Sequence[str] = (),
) -> Figure:
    """Each algorithm's median over its runs, in a band from the lower to the upper quartile.

    `curves` comes from `Study.curves`. `x` is "evaluations" or "seconds"; `y` is "loss" or "validation". Across a
    stretch in which nothing was measured, the line is dotted. `names` lists all of a report's algorithms, so that
    each has one colour in every figure.
    """
    for name in (x, y):
        if name not in _CURVE_COLUMNS:
            raise unknown_name("axis", name, _CURVE_COLUMNS)
    axes, lines = _axes(x, label, title), {}
    axes.set_xscale("log")
    bands = {name: _quartiles(runs, _CURVE_COLUMNS[x], _CURVE_COLUMNS[y]) for name, runs in curves.items()}
    bands = {name: band for name, band in bands.items() if band.size}
    for index, (name, band) in enumerate(bands.items()):
        # Each line is thinner than the one below it, so that equal curves do not hide each other.
        depth = index / max(1, len(bands) - 1)
        style = _style(name, names or list(curves)) | {"linewidth": 2.6 - 1.6 * depth}
        lines[name] = _draw_curve(axes, band, style, (index + 0.5) / len(bands))
    if not _spans_decades(np.array(axes.get_xlim()), 200):
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if x == "seconds" else (1, 2, 5)))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep="") if x == "evaluations" else "{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    if bands and y == "loss":
        _choose_scale(axes, "y", np.concatenate([band[2] for band in bands.values()]), 100)
    return _with_legend(axes, list(lines), list(lines.values()))


def _quartiles(runs: Sequence[Points], x_column: int, y_column: int) -> Points:
    """Four rows: the x values at which the longest run was measured, and the runs' three quartiles of y there."""
    measured = [run[np.isfinite(run[:, y_column]) & (run[:, x_column] > 0)] for run in runs]
    measured = [run for run in measured if len(run)]
    if not measured:
        return np.empty((4, 0))
    evaluations = _CURVE_COLUMNS["evaluations"]
    x = max(measured, key=lambda run: run[-1, evaluations])[:, evaluations]
    if x_column != evaluations:  # the median time at which those evaluations were reached
        x = np.median([np.interp(x, run[:, evaluations], run[:, x_column]) for run in measured], axis=0)
    x = np.unique(x)
    # A run that has ended holds its last value.
    y = [np.interp(np.log(x), np.log(run[:, x_column]), run[:, y_column]) for run in measured]
    return np.vstack([x, np.percentile(y, [25, 50, 75], axis=0)])


def _draw_curve(axes: Axes, band: Points, style: dict[str, Any], stagger: float) -> Line2D:
    """Draws the median and the band of `_quartiles`.

    Markers go at the ends of each gap, at the last value, and at four more places. `stagger`, from 0 to 1, shifts those
    four, so that they do not cover the markers of other curves.
    """
    x, colour = band[0], style["color"]
    gaps = np.flatnonzero(x[1:] > _WIDEST_GAP * x[:-1])
    evenly_spaced = x[0] * (x[-1] / x[0]) ** ((np.arange(4) + stagger) / 4)
    marked = np.isin(np.arange(len(x)), [*gaps, *gaps + 1, *np.searchsorted(x, evenly_spaced), len(x) - 1])
    broken = np.insert(band, gaps + 1, np.nan, axis=1)  # matplotlib breaks a line at NaN
    marks = {"markevery": np.insert(marked, gaps + 1, False), "markersize": 2 + 1.8 * style["linewidth"]}
    axes.fill_between(broken[0], broken[1], broken[3], color=colour, alpha=0.15, linewidth=0)
    (line,) = axes.plot(broken[0], broken[2], markerfacecolor="white", **marks, **style)
    for gap in gaps:
        axes.plot(x[gap : gap + 2], band[2, gap : gap + 2], ":", color=colour, linewidth=0.9, zorder=1.5)
    return line


def _choose_scale(axes: Axes, axis: str, values: Values, ratio: float) -> None:
    """Makes an axis logarithmic if the values span a factor of `ratio`. Near zero it is linear, if values lie there."""
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if (values < 0).any() or not _spans_decades(positive, ratio):
        return
    floor = 10 ** np.floor(np.log10(max(positive.min(), positive.max() / 1e8)))
    set_scale, set_limits = getattr(axes, f"set_{axis}scale"), getattr(axes, f"set_{axis}lim")
    if values.min() >= floor:
        set_scale("log")
        set_limits(values.min() / 2, 2 * values.max())
    else:
        set_scale("symlog", linthresh=floor, linscale=0.8)
        set_limits(-0.5 * floor, 2 * values.max())
    getattr(axes, f"{axis}axis").set_minor_locator(ticker.NullLocator())


def box_figure(
    samples: Mapping[str, Values], label: str, *, title: str = "", names: Sequence[str] = (), baseline: float = np.nan
) -> Figure:
    """A box for each name, with its runs as dots and any `baseline` as a line.

    `names` is as in `convergence_figure`.
    """
    axes = _axes(label, "", title, height=max(3.3, 1 + 0.32 * len(samples)))
    for index, (name, scores) in enumerate(samples.items()):
        colour = _style(name, names or list(samples))["color"]
        parts = {"boxprops": {"facecolor": f"{colour}44", "edgecolor": colour}, "medianprops": {"color": "black"}}
        shape: dict[str, Any] = {"widths": 0.55, "patch_artist": True, "showfliers": False, **parts}
        axes.boxplot(scores, positions=[index], orientation="horizontal", manage_ticks=False, **shape)
        shown = scores[:100]
        axes.plot(shown, index + np.linspace(-0.2, 0.2, len(shown) + 2)[1:-1], ".", color=colour, markersize=5)
    axes.set_yticks(range(len(samples)), map(_wrapped, samples), **_PLAIN)
    axes.set_ylim(len(samples) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)
    _choose_scale(axes, "x", np.concatenate([*samples.values(), [baseline]]), 1000)
    if np.isnan(baseline):
        return _with_legend(axes)
    return _with_legend(axes, ["baseline"], [axes.axvline(baseline, color="#777777", linestyle="--", linewidth=1.2)])


def sweep_figure(runs: pd.DataFrame, column: str, setting: str, label: str, *, title: str = "") -> Figure:
    """The mean of `column` against the runs' `value`, with bars of one s.d., and a line for each `series`.

    A report's colours stand for its algorithms, so these lines differ in their shade, dashes and markers.
    """
    axes = _axes(setting, label, title)
    values = list(dict.fromkeys(runs.value))
    numeric = all(isinstance(value, int | float) for value in values)
    positions = {value: value for value in sorted(values)} if numeric else {value: n for n, value in enumerate(values)}
    lines, drawn_series = {}, []
    by_series = runs.groupby("series", sort=False)
    for index, (name, line) in enumerate(by_series):
        scores = line[column].astype(float).groupby(line.value.map(positions))
        bars: dict[str, Any] = {"yerr": scores.std().fillna(0), "capsize": 3, "elinewidth": 0.8, "markersize": 5}
        grey = str(0.6 * index / len(by_series))
        style: dict[str, Any] = {"color": grey, "marker": _MARKERS[index % len(_MARKERS)]}
        style["linestyle"] = _DASHES[index % len(_DASHES)]
        drawn = axes.errorbar(scores.mean().index, scores.mean(), **bars, **style)
        drawn_series.append(drawn)
        lines[name] = drawn[0]
    if numeric and _spans_decades(np.array(values), 8):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    means = [np.array(line.get_ydata(), dtype=np.float64) for line in lines.values()]
    _choose_scale(axes, "y", np.concatenate(means), 100)
    if len(values) <= 12 or not numeric:
        names = [_wrapped(value) if isinstance(value, str) else f"{value:g}" for value in positions]
        axes.set_xticks(list(positions.values()), names, **_PLAIN)
    _set_side_by_side(axes, drawn_series)
    return _with_legend(axes, list(lines), list(lines.values()))


def _set_side_by_side(axes: Axes, series: list[Any]) -> None:
    """Moves each series sideways by a few points, so that equal ones do not hide each other."""
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for index, drawn in enumerate(series):
        shift = min(4, 20 / len(series)) * (index - (len(series) - 1) / 2)
        for part in drawn.get_children():
            part.set_transform(offset_copy(axes.transData, axes.get_figure(root=True), x=shift, units="points"))


def critical_difference_figure(ranking: MeanRanks, display_name: Callable[[str], str] = str) -> Figure:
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
        text = f"{_wrapped(display_name(name))} ({rank:.2f})"
        axes.annotate(text, (edge, depth), ha="right" if left else "left", annotation_clip=False, **beside, **_PLAIN)
    for row, group in enumerate(groups):
        bar: dict[str, Any] = {"linewidth": 4, "solid_capstyle": "round", "clip_on": False}
        axes.plot(ranking.ranks.iloc[list(group)], [0.5 * (row + 1)] * 2, color="black", **bar)
    return figure


def _axes(x_label: str, y_label: str, title: str, height: float = 3.3) -> Axes:
    axes = Figure(figsize=(_WIDTH, height), layout="constrained").subplots()
    axes.set_xlabel(x_label, **_PLAIN)
    axes.set_ylabel(y_label, **_PLAIN)
    axes.set_title(_wrapped(title, 40), loc="left", fontsize=11, fontweight="bold", **_PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    axes.set_axisbelow(True)
    return axes


def _with_legend(axes: Axes, names: Sequence[str] = (), lines: Sequence[Any] = ()) -> Figure:
    """The figure of `axes`. If there are `names`, it grows to hold a legend below."""
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    if names:
        labels = [_wrapped(name, 50) for name in names]
        columns = max(1, 60 // (max(map(len, labels)) + 8))
        text_lines = sum(1 + label.count("\n") for label in labels)
        figure.set_figheight(figure.get_figheight() + 0.2 * (text_lines // columns))
        layout: dict[str, Any] = {"ncols": columns, "frameon": False, "columnspacing": 1, "handlelength": 2.2}
        # Labels go in afterwards: matplotlib drops one that starts with an underscore.
        legend = figure.legend(lines, ["."] * len(labels), loc="outside lower center", fontsize=9, **layout)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **_PLAIN)
    return figure


def _style(name: str, names: Sequence[str]) -> dict[str, Any]:
    index = list(names).index(name)
    colour = _COLOURS[index] if len(names) <= len(_COLOURS) else to_hex(colormaps["turbo"]((index + 0.5) / len(names)))
    return {"color": colour, "marker": _MARKERS[index % len(_MARKERS)]}


def _spans_decades(values: Values, ratio: float) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 0 and values.min() > 0 and values.max() >= ratio * values.min()


def _wrapped(name: str, width: int = 24) -> str:
    return textwrap.fill(name, width, max_lines=4, placeholder="…")
