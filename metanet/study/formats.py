"""Formats numbers, lists and names for reports and messages."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MISSING = "–"
# Control characters break SVG, LaTeX and terminals, and lone surrogates (from odd file names) cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", str(text))


def number(value: Any) -> str:
    """Two decimals, or three significant digits where that would hide the value."""
    if value is None or math.isnan(value):
        return MISSING
    return f"{value:.2f}" if value == 0 or 0.5 <= abs(value) < 1e5 else f"{value:#.3g}"


def mean_and_sd(values: ArrayLike, decimals: int | None = None) -> str:
    """Such as "1.87 (0.14)", with the sample's standard deviation."""
    as_text = number if decimals is None else f"{{:.{decimals}f}}".format
    sample = np.asarray(values, dtype=np.float64)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return as_text(sample[0]) if len(sample) else MISSING
    mean, sd = sample.mean(), sample.std(ddof=1)
    if decimals is None and 1 <= abs(mean) < 1e5:
        return f"{mean:.2f} ({sd:.2f})"
    return f"{as_text(mean)} ({as_text(sd)})"


def p_value(p: float) -> str:
    """Two significant digits."""
    return MISSING if math.isnan(p) else f"{p:.2g}"


def series(names: Iterable[str], last_link: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, last = names
    return f"{', '.join(first)} {last_link} {last}" if first else last


def slug(name: str) -> str:
    """A name that is safe for a file on any system, and for a label in LaTeX."""
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "unnamed"


def counted(count: int, noun: str) -> str:
    """Such as "1 run" or "1,200 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
