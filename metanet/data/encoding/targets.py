"""What is to be predicted: the task, the labels, and the targets' scale."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.cells.numerals import holds_numbers, is_number, read_numbers
from metanet.data.cells.text import NO_VALUE, category_key, distinct_texts, positions_among, tally, tidy
from metanet.data.encoding.encoding import Label
from metanet.data.encoding.features import first_cell, require_finite

TASKS = ("classification", "regression")
_CONTINENTS = {"AF", "AN", "AS", "EU", "OC", "SA"}
_CLASS_NAME = re.compile(r"class|label|categor|type|species|digit|group|cluster|letter", re.IGNORECASE)


def choose_task(columns: Sequence[pd.Series], task: str | None, decimal: str | None = ".") -> str:
    """Checks the task that was asked for, or guesses it."""
    if task is not None and task not in TASKS:
        raise unknown_name("task", task, TASKS)
    if len(columns) == 1:
        return task or _guess_task(columns[0], decimal)
    if task == "classification" or not all(map(_is_numeric, columns)):
        raise MetanetError("Several targets must all be numbers, for regression. Train one classifier for each label.")
    return "regression"


def _is_numeric(column: pd.Series) -> bool:
    """Whether the column holds numbers; among many, a stray word is a mistake and not a class."""
    if is_datetime64_any_dtype(column):
        raise MetanetError(f"The target {column.name!r} holds dates. Name another column as the target.")
    if holds_numbers(column):
        return True
    numeric = [is_number(text) for text in distinct_texts(column)[1] if text.casefold() not in NO_VALUE]
    return sum(numeric) > 0.9 * len(numeric)


def _guess_task(column: pd.Series, decimal: str | None) -> str:
    if not _is_numeric(column) or is_bool_dtype(column) or column.dtype == "category":
        return "classification"
    values = read_numbers(column, decimal)[0]
    require_finite(values, column)
    values = values[~np.isnan(values)]
    levels = np.unique(values)
    if len(levels) <= 2:
        return "classification"
    if (levels % 1).any() or len(values) < 2 * len(levels):
        return "regression"
    if len(levels) <= 10 or (_CLASS_NAME.search(str(column.name)) and len(levels) <= limits.CLASSES):
        return "classification"
    # Codes for many classes run without gaps, and none is rare. Counts and scores thin out toward their ends.
    counts = np.unique(values, return_counts=True)[1]
    coded = levels[0] in (0, 1) and np.ptp(levels) == len(levels) - 1 <= 100
    return "classification" if coded and counts.min() >= max(5, counts.max() / 3) else "regression"


def _label_texts(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """As `distinct_texts`, with "" for every missing label."""
    codes, texts = distinct_texts(column)
    if holds_numbers(column):
        require_finite(read_numbers(column, ".")[0], column)
    labels = [text for text in texts if category_key(text) and text.casefold() not in NO_VALUE]
    if labels and all(map(is_number, labels)):
        return codes, ["" if text.casefold() in NO_VALUE else text for text in texts]
    # Beside EU and AS, NA is North America; among many such codes, Namibia.
    places = set(labels) <= _CONTINENTS or len(labels) > 20
    codes_like_na = bool(labels) and places and all(re.fullmatch("[A-Z]{2}", text) for text in labels)
    return codes, [text if category_key(text) or (text == "NA" and codes_like_na) else "" for text in texts]


def find_classes(column: pd.Series, untyped: bool = False) -> tuple[Label, ...]:
    """The sorted labels, each in its commonest spelling.

    Labels from an `untyped` source, a text file, become numbers or truth values where that changes no spelling.
    """
    codes, texts = _label_texts(column)
    spellings = tally(codes, texts)[0]
    spellings.pop("", None)
    labels = [texts[position] for position in spellings.values()]
    if not labels:
        raise MetanetError(f"The target {column.name!r} has no values. Name another column as the target.")
    if len(labels) == 1:
        raise MetanetError(f"The target {column.name!r} has only one class or value, {labels[0]!r}. It needs two.")
    if len(labels) > limits.CLASSES or (len(labels) > 20 and len(labels) > 0.9 * len(column)):
        raise MetanetError(
            f"The target {column.name!r} has {len(labels):,} different values in {len(column):,} rows, too many to be "
            "classes. Name another column as the target, or choose regression if these are numbers."
        )
    first_rows = dict(zip(*np.unique(codes, return_index=True), strict=True))
    cells = [column.iloc[first_rows[position]] for position in spellings.values()]
    if not untyped and all(isinstance(cell, str) for cell in cells):
        return tuple(sorted(map(str, cells)))
    if set(labels) == {"False", "True"}:
        return (False, True)
    for number in (int, float):
        if all(_survives(number, label) for label in labels):
            return tuple(sorted(map(number, labels)))
    return tuple(sorted(labels))


def _survives(number: type, text: str) -> bool:
    try:
        return str(number(text)) == text and abs(number(text)) < 2**63
    except ValueError:
        return False


def class_indices(column: pd.Series, classes: Sequence[Label]) -> NDArray[np.int64]:
    """Each row's class; -1 for a label that is not among `classes`, and -2 for none."""
    codes, texts = _label_texts(column)
    return np.where([bool(text) for text in texts], positions_among(map(tidy, classes), texts), -2)[codes]


def target_values(columns: Sequence[pd.Series], decimal: str | None) -> NDArray[np.float64]:
    """Regression targets (rows, outputs), NaN where missing."""
    targets = []
    for column in columns:
        values, unread = read_numbers(column, decimal)
        if unread.any():
            raise MetanetError(
                f"Regression needs numbers, but the target {column.name!r} holds {first_cell(column, unread)}."
            )
        require_finite(values, column)
        targets.append(values)
    return np.column_stack(targets)


def target_scaling(values: NDArray[np.float64]) -> dict[str, Any]:
    """The `means` and `scales` of an encoding."""
    spans = np.ptp(values, axis=0)  # Dividing by these first keeps the squares of tiny or huge targets in range.
    scales = spans * (values / np.where(spans > 0, spans, 1)).std(axis=0)
    return {"means": tuple(values.mean(axis=0).tolist()), "scales": tuple(np.where(scales > 0, scales, 1).tolist())}
