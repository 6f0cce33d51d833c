"""What is to be predicted: the task, and each row's class or numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.cells.labels import Labels, positions_among
from metanet.data.cells.numerals import holds_numbers, is_number, read_numbers
from metanet.data.cells.text import NO_VALUE, distinct_texts, first_cell, listing, require_finite, tidy
from metanet.data.cells.units import main_unit, without_unit
from metanet.data.columns import names
from metanet.data.columns.kinds import SAMPLE, Floats
from metanet.data.columns.options import option
from metanet.data.reading.table import Table

Label = str | bool | int | float
_FEW_CLASSES = 10
TASKS = ("classification", "regression")


@dataclass(frozen=True, eq=False)
class Targets:
    """`y` is each row's place in `classes`, or -1. Without classes it is the row's numbers, NaN where missing."""

    classes: tuple[Label, ...]
    y: NDArray[Any]
    notes: tuple[str, ...] = ()

    def with_positive(self, label: Label) -> "Targets":
        """The same, with this class as the second of two."""
        if len(self.classes) != 2:
            raise MetanetError("positive names one of two classes, but the target does not have two.")
        place = positions_among(map(tidy, self.classes), [tidy(label)])[0]
        if place < 0:
            raise unknown_name("positive class", label, map(str, self.classes))
        return self if place else Targets(self.classes[::-1], np.where(self.y < 0, -1, 1 - self.y), self.notes)


def read_targets(
    columns: Sequence[pd.Series],
    task: str | None,
    decimal: str | None = ".",
    untyped: bool = False,
    as_written: bool = False,
) -> Targets:
    """Checks the task that was asked for, or guesses it. With `as_written`, no two spellings are one class."""
    if task is not None and task not in TASKS:
        raise unknown_name("task", task, TASKS)
    if len(columns) > 1:
        return _several(columns, task, decimal)
    column = columns[0]
    chosen, is_doubtful = (task, False) if task else _guess_task(column, decimal)
    other = TASKS[chosen == "classification"]
    doubt = [f"The target holds whole numbers, so {chosen} is a guess; else use {option('task', other)}."] * is_doubtful
    if chosen == "regression":
        return Targets((), target_values(columns, decimal), tuple(doubt))
    if holds_numbers(column):
        require_finite(read_numbers(column, ".")[0], column)
    labels = Labels.of(column, as_written)
    classes = _typed(column, labels, untyped)
    order = sorted(range(len(classes)), key=lambda place: classes[place])
    y = np.append(np.argsort(order), -1)[labels.codes]
    return Targets(
        tuple(classes[place] for place in order), y, (*doubt, *spelling_notes(str(column.name), labels, True))
    )


def spelling_notes(name: str, labels: Labels, is_target: bool) -> Iterator[str]:
    """What was merged, or could have been. Among inputs, NA for a missing value is too usual to mention."""
    merges = [
        f"{text!r} as {repr(label) if label else 'missing'}"
        for text, label in labels.merged.items()
        if label or is_target
    ]
    if merges:
        yield f"In {name!r}, read {listing(merges, 6)}. To take each spelling as it is, use {option('keep', name)}."
    if labels.kept_apart:
        yield (
            f"In {name!r}, kept apart {listing(map(repr, labels.kept_apart), 6)}, as each is common. "
            "If some mean the same, spell them alike."
        )


def _several(columns: Sequence[pd.Series], task: str | None, decimal: str | None) -> Targets:
    if task != "regression" and is_one_hot(columns, decimal):
        note = f"The targets are one-hot, so each is a class. For an output each, use {option('task', 'regression')}."
        classes = tuple(str(column.name) for column in columns)
        return Targets(classes, class_indices(columns, classes, decimal), () if task else (note,))
    if task == "classification" or not all(map(_is_numeric, columns)):
        raise MetanetError(
            "Several targets must all be numbers, for regression, or be one-hot. Train one classifier for each label."
        )
    return Targets((), target_values(columns, decimal))


def is_one_hot(columns: Sequence[pd.Series], decimal: str | None) -> bool:
    """Whether each filled row has a 1 in exactly one of the columns, and 0 in the others."""
    totals = np.sum([_flags(column, decimal) for column in columns], axis=0)
    return len(columns) <= limits.CLASSES and set(np.unique(totals[~np.isnan(totals)])) == {1}


def one_hot_block(table: Table, name: str) -> list[str]:
    """The columns around `name` that are one-hot together with it; or none."""
    sample = table.take(np.arange(0, len(table), max(1, len(table) // SAMPLE)))
    if not is_one_hot([flags := sample[name], pd.Series(1 - _flags(flags, table.decimal))], table.decimal):
        return []
    place, total = table.names.index(name), _flags(flags, table.decimal)
    block = [name]
    for neighbours in (table.names[:place][::-1], table.names[place + 1 :]):
        for neighbour in neighbours[: limits.CLASSES]:
            wider = total + _flags(sample[neighbour], table.decimal)
            if not (total == 0).any() or (wider > 1).any() or np.isnan(wider).sum() > np.isnan(total).sum():
                break
            block, total = [*block, neighbour], wider
    block.sort(key=table.names.index)
    return block if len(block) > 1 and is_one_hot([table[each] for each in block], table.decimal) else []


def _flags(column: pd.Series, decimal: str | None) -> Floats:
    """0 or 1; NaN for a missing cell, and infinity for anything else."""
    if is_datetime64_any_dtype(column):
        return np.full(len(column), np.inf)
    values, unread = read_numbers(column, decimal or ".")
    return np.where(unread | ((values != 0) & (values != 1) & ~np.isnan(values)), np.inf, values)


def _is_numeric(column: pd.Series) -> bool:
    """Whether the column holds numbers; among many, a stray word is a mistake and not a class."""
    if is_datetime64_any_dtype(column):
        raise MetanetError(f"The target {column.name!r} holds dates. Name another column as the target.")
    if holds_numbers(column):
        return True
    numeric = [is_number(text) for text in distinct_texts(column)[1] if text.casefold() not in NO_VALUE]
    return sum(numeric) > 0.9 * len(numeric)


def _guess_task(column: pd.Series, decimal: str | None) -> tuple[str, bool]:
    """The task, and whether the other one would be reasonable too."""
    if main_unit(column) and column.nunique() > _FEW_CLASSES:
        return "regression", False
    if not _is_numeric(column) or is_bool_dtype(column) or column.dtype == "category":
        return "classification", False
    values = read_numbers(column, decimal)[0]
    require_finite(values, column)
    values = values[~np.isnan(values)]
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) <= 2:
        return "classification", False
    if (levels % 1).any() or len(values) < 2 * len(levels) or len(levels) > limits.CLASSES:
        return "regression", False
    if len(levels) <= _FEW_CLASSES:
        return "classification", True
    # Codes for many classes run without gaps, and none is rare. Counts and scores thin out toward their ends.
    span = np.ptp(levels)
    if levels[0] in (0, 1) and span == len(levels) - 1 <= 100 and counts.min() >= max(5, counts.max() / 3):
        return "classification", True
    ends = np.mean(values < levels[0] + span / 10), np.mean(values > levels[-1] - span / 10)
    thins_out = max(ends) < 0.04 and len(levels) > span / 2
    is_class = names.is_class(str(column.name))
    return "classification" if is_class and not thins_out else "regression", is_class or len(levels) <= 30


def _typed(column: pd.Series, labels: Labels, untyped: bool) -> list[Any]:
    """The labels as the user has them. Those of an `untyped` source are numbers where that changes no spelling."""
    texts = labels.texts
    if not texts:
        raise MetanetError(f"The target {column.name!r} has no values. Name another column as the target.")
    if len(texts) == 1:
        raise MetanetError(f"The target {column.name!r} has only one class or value, {texts[0]!r}. It needs two.")
    if len(texts) > limits.CLASSES or (len(texts) > 20 and len(texts) > 0.9 * len(column)):
        raise MetanetError(
            f"The target {column.name!r} has {len(texts):,} different values in {len(column):,} rows, too many to be "
            "classes. Name another column as the target, or choose regression if these are numbers."
        )
    if not untyped:
        codes, spellings = distinct_texts(column)
        commonest_last = np.argsort(np.bincount(codes, minlength=len(spellings))[:-1], kind="stable")
        code_of = {spellings[code]: code for code in commonest_last}
        cells = [column.iloc[np.argmax(codes == code_of[text])] for text in texts]
        if all(isinstance(cell, str) for cell in cells):
            return list(map(str, cells))
    if set(texts) == {"False", "True"}:
        return [text == "True" for text in texts]
    for number in (int, float):
        if all(_survives(number, text) for text in texts):
            return list(map(number, texts))
    return texts


def _survives(number: type, text: str) -> bool:
    try:
        return str(number(text)) == text and abs(number(text)) < 2**63
    except ValueError:
        return False


def class_indices(columns: Sequence[pd.Series], classes: Sequence[Label], decimal: str | None) -> NDArray[np.int64]:
    """Each row's place among `classes`, or -1, from one column of labels or from one-hot columns."""
    if len(columns) > 1:
        flags = np.column_stack([_flags(column, decimal) for column in columns])
        return np.where(flags.sum(axis=1) == 1, flags.argmax(axis=1), -1)
    codes, texts = distinct_texts(columns[0])
    return positions_among(map(tidy, classes), texts)[codes]


def target_values(columns: Sequence[pd.Series], decimal: str | None) -> Floats:
    """Regression targets (rows, outputs), NaN where missing."""
    targets = []
    for column in columns:
        values, unread = read_numbers(without_unit(column, main_unit(column)), decimal)
        if unread.any():
            raise MetanetError(
                f"Regression needs numbers, but the target {column.name!r} holds {first_cell(column, unread)}."
            )
        require_finite(values, column)
        targets.append(values)
    return np.column_stack(targets)


def has_target(y: NDArray[Any]) -> Any:
    return y >= 0 if y.ndim == 1 else ~np.isnan(y).any(axis=1)
