"""`load_dataset`: one door for named data sets, files, frames and arrays."""

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import local_path
from metanet.data.columns.targets import Label, one_hot_block
from metanet.data.dataset import Dataset
from metanet.data.preparing import Preparation
from metanet.data.proben1 import read_proben1
from metanet.data.reading.sources import read_table
from metanet.data.reading.table import Expected, Table

Columns = str | int | Iterable[str | int] | None


def load_dataset(
    source: Any,
    *,
    target: Columns = None,
    drop: Columns = (),
    keep: Columns = (),
    task: str | None = None,
    positive: Label | None = None,
    group: str | int | None = None,
    time: str | int | None = None,
    shuffle: bool | None = None,
    validation: Any = None,
    test: Any = None,
    seed: int | None = 0,
    sample_weight: Any = None,
    encoding: str | None = None,
) -> Dataset:
    """Reads, splits and encodes a data set.

    Args:
        source: A registered name, a path, a DataFrame, a 2-D array, an (X, y) pair, or a Dataset.
        target: The column or columns to predict; by default the last.
        drop: Columns to leave out.
        keep: Columns to take as they are: never as ids or clocks, with no spellings merged and no wild value set aside.
        task: "classification" or "regression"; by default a guess from the target.
        positive: Of two classes, the one that F1 and sensitivity speak of. It is listed second.
        group: The column whose rows stay on one side of every split. By default, an id that repeats.
        time: The column of dates or numbers whose latest rows are held out. By default, a date that is in order.
        shuffle: True if the rows are independent, however alike they are. False holds out the table's last rows.
        validation: A table of its own, or the share of the rows to hold out; by default 0.2.
        test: The same, for the test rows.
        seed: Decides the split.
        sample_weight: One weight for each row of `source`.
        encoding: Of text files, such as "cp1252"; by default UTF-8.
    """
    settings.check("seed", seed, "int | None", low=0)
    seed = int(seed or 0)
    targets, dropped, kept = _as_list(target), _as_list(drop), _as_list(keep)
    if (ready := _ready_made(source, seed)) is not None:
        options: dict[str, Any] = {"target": targets or None, "drop": dropped or None, "keep": kept or None}
        options |= {"validation": validation, "test": test, "sample_weight": sample_weight}
        options |= {"positive": positive, "group": group, "time": time, "shuffle": shuffle, "encoding": encoding}
        options["task"] = None if task == ready.task else task
        if given := [option for option, value in options.items() if value is not None]:
            raise MetanetError(
                f"{ready.name} comes with its own columns, task and splits, so {' and '.join(given)} cannot be set."
            )
        return ready

    if isinstance(source, tuple):
        if targets:
            raise MetanetError("target cannot be set for an (X, y) pair: y is the target.")
        table, targets = join_pair(source)
    else:
        table = read_table(source, Expected(targets + dropped + kept + _as_list(group) + _as_list(time)), encoding)
    dropped = named_columns(table, dropped, "column to drop")
    targets = named_columns(table, targets, "target column")
    kept = named_columns(table, kept, "column to keep")
    if both := [name for name in kept if name in dropped]:
        raise MetanetError(f"The column {both[0]!r} cannot be both kept and dropped.")
    if not len(table) or not table.names:
        raise MetanetError(f"The table has no {'columns' if len(table) else 'rows'}.")
    targets = targets or _default_targets(table, dropped, task)
    if isinstance(source, str | os.PathLike):
        dropped += [name for name in table.unused if name not in (*dropped, *kept, *targets)]
    if not targets or set(targets) & set(dropped):
        raise MetanetError("The target cannot be dropped.")
    if not table.named and isinstance(source, str | os.PathLike):
        table = replace(table, notes=(*table.notes, "No header was found, so the first row is data too."))
    held_out = [
        _held_out(role, choice, table, targets, encoding)
        for role, choice in (("validation", validation), ("test", test))
    ]
    if sum(part for part in held_out if not isinstance(part, Table)) >= 1:
        raise MetanetError("The validation and test shares leave no rows for training.")
    preparation = Preparation(
        Path(source).name if isinstance(source, str | os.PathLike) else "table",
        table,
        targets,
        drop=dropped,
        keep=kept,
        task=task,
        positive=positive,
        group=group,
        time=time,
        shuffle=shuffle,
        validation=held_out[0],
        test=held_out[1],
        sample_weight=sample_weight,
    )
    return preparation.dataset(seed)


def _default_targets(table: Table, dropped: list[str], task: str | None) -> list[str]:
    """Those that the file marks; or else the last column, with any that it is one-hot with."""
    last = [name for name in table.names if name not in dropped][-1:]
    if table.targets or not last or task == "regression":
        return list(table.targets) or last
    block = one_hot_block(table, last[0])
    return block if block and len(block) < len(table.names) and not set(block) & set(dropped) else last


def named_columns(table: Table, columns: Columns, kind: str) -> list[str]:
    """The table's own names for the columns that a user gave."""
    return list(dict.fromkeys(table.require(name, kind) for name in _as_list(columns)))


def _as_list(columns: Columns) -> list[Any]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]


def _ready_made(source: Any, seed: int) -> Dataset | None:
    """The data set, if `source` is one that fixes its own splits. A registered name wins over a file's."""
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, str | os.PathLike):
        return None
    path = local_path(source)
    if isinstance(source, str) and source == path.stem:
        from metanet.core.naming.registry import datasets

        if source in datasets() or not path.exists():
            return datasets().factory(source)(seed=seed)
    return read_proben1(path) if path.suffix.lower() == ".dt" and path.is_file() else None


def join_pair(pair: tuple[Any, ...]) -> tuple[Table, list[str]]:
    """One table from (X, y), and the names of its targets."""
    if len(pair) != 2:
        raise MetanetError(f"Expected a pair (X, y); got a tuple of {len(pair)}.")
    x, y = read_table(pair[0]), pair[1]
    if not isinstance(y, pd.DataFrame | pd.Series) and np.asarray(y, dtype=object).ndim not in (1, 2):
        raise MetanetError("y must have one label or number for each row, or one row of numbers.")
    y = pd.DataFrame(y if isinstance(y, pd.DataFrame | pd.Series | list) else np.asarray(y)).reset_index(drop=True)
    if len(x) != len(y):
        raise MetanetError(f"X has {len(x):,} rows, but y has {len(y):,}.")
    names = [name if isinstance(name, str) else f"y{n + 1}" if y.shape[1] > 1 else "y" for n, name in enumerate(y)]
    joined = Table.of(pd.concat([x.frame, y], axis=1), x.names + names)
    return replace(x, frame=joined.frame, untyped=False), joined.names[len(x.names) :]


def _held_out(role: str, choice: Any, table: Table, targets: list[str], encoding: str | None) -> Table | float:
    if choice is None:
        return 0.2
    if isinstance(choice, Real):
        if not 0 <= float(choice) < 1:
            raise MetanetError(f"{role} must be a table, or a share from 0 up to 1; got {choice!r}.")
        return float(choice)
    if isinstance(choice, tuple):
        own, names = join_pair(choice)
        if len(names) != len(targets):
            raise MetanetError(f"{role} has {len(names)} targets, but the training rows have {len(targets)}.")
        return replace(own, frame=own.frame.rename(columns=dict(zip(names, targets, strict=True))))
    return read_table(choice, Expected(table.names), encoding)
