"""Calling a problem's methods, on the run's threads or executor where it has any."""

import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Values, as_numbers
from metanet.core.support.workers import Workers


def each_value(function: Callable[[Any], Any], items: Any, workers: Workers | None, width: int = 1) -> Values:
    """One number, or a row, for each item. If a call raises, the values before it ride on the exception."""
    values, done = np.empty(len(items) if width == 1 else (len(items), width)), 0
    try:
        for value in spread(function, items, workers):
            values[done] = value if isinstance(value, float) else as_numbers(value, width, "evaluate").squeeze()
            done += 1
    except BaseException as error:
        error.values_so_far = values[:done]  # type: ignore[attr-defined]
        raise
    return values


def spread(function: Callable[[Any], Any], items: Any, workers: Workers | None) -> Iterable[Any]:
    if workers is None:
        return map(function, items)
    if isinstance(workers.executor, ProcessPoolExecutor):
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError):  # A lambda or a local function has to travel as code.
            from joblib import wrap_non_picklable_objects

            function = wrap_non_picklable_objects(function)
    return workers.map(function, items)
