"""The scale of numeric targets, and the wild values that would ruin it."""

from typing import Any

import numpy as np

from metanet.data.columns.kinds import Floats

_FEWEST_ROWS = 20


def target_scaling(values: Floats) -> dict[str, Any]:
    """The `means` and `scales` of an encoding."""
    spans = np.ptp(values, axis=0)  # Dividing by these first keeps the squares of tiny or huge targets in range.
    scales = spans * (values / np.where(spans > 0, spans, 1)).std(axis=0)
    return {"means": tuple(values.mean(axis=0).tolist()), "scales": tuple(np.where(scales > 0, scales, 1).tolist())}


def tame_range(values: Floats) -> tuple[float, float]:
    """Past these limits, a value of one target is wild: a slip of the decimal point, or 9999 for "unknown".

    They must lie beyond a gap, which must be the wider the longer the others' tail. Up to 1% of the distinct values
    can be wild, in up to a tenth of the rows.
    """
    median = float(np.median(values))
    distances = np.abs(values - median)
    distances = distances[distances > 0]
    if len(distances) < _FEWEST_ROWS / 2 or len(values) < _FEWEST_ROWS:
        return -np.inf, np.inf
    levels, counts = (each[::-1] for each in np.unique(distances, return_counts=True))
    most = min(max(2, len(levels) // 100), int(np.count_nonzero(counts.cumsum() <= 0.1 * len(distances) + 1)))
    largest = levels[: 1 + most]
    with np.errstate(over="ignore"):
        fences = largest * np.maximum(3, largest / np.median(distances))
    gaps = np.flatnonzero(largest[:-1] > fences[1:])
    reach = fences[gaps[-1] + 1 if len(gaps) else 0]
    return median - reach, median + reach
