"""Calling a problem's methods, on the run's threads or executor where it has any."""

import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Values, as_numbers
from metanet.core.support.workers import Workers


def _one_number(value: Any) -> float:
    return as_numbers(value, 1, "evaluate")[0]


def each_value(
    function: Callable[[Any], Any], items: Any, workers: Workers | None, read: Callable[[Any], Any] = _one_number
) -> Values:
    """One number, or a row, for each item. `read` makes it of any result that is not a float.

    If a call raises, the values before it ride on the exception.
    """
    values = []
    try:
        for value in spread(function, items, workers):
            values.append(value if isinstance(value, float) else read(value))
    except BaseException as error:
        error.values_so_far = np.array(values)  # type: ignore[attr-defined]
        raise
    return np.array(values)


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
