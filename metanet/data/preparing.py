"""From a user's tables to a data set: split the rows, fit the encoding on the training rows, and encode."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.dataset import Dataset, Split
from metanet.data.encoding import targets as targeting
from metanet.data.encoding.encoding import Encoding, Label, listing
from metanet.data.encoding.features import first_cell
from metanet.data.encoding.roles import fit_column
from metanet.data.reading.table import Table
from metanet.data.splitting.dealing import split_rows


def prepare(
    name: str,
    table: Table,
    targets: Sequence[str],
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    task: str | None = None,
    validation: Table | float = 0.0,
    test: Table | float = 0.0,
    seed: int = 0,
    sample_weight: Any = None,
) -> Dataset:
    """`validation` and `test` are each a table of their own, or a share of `table`."""
    notes = list(table.notes)
    weight = _checked_weights(sample_weight, len(table))
    if weight is not None:
        table = _only(table, weight > 0, "a weight of zero", notes)
    decimal = table.decimal
    columns = [table[target] for target in targets]
    if targeting.choose_task(columns, task, decimal) == "classification":
        classes = targeting.find_classes(columns[0], table.untyped)
        y: NDArray[Any] = targeting.class_indices(columns[0], classes)
    else:
        classes, y = (), targeting.target_values(columns, decimal)
    labelled = _has_target(y)
    table, y = _only(table, labelled, "no target", notes), y[labelled]
    if not len(table):
        raise MetanetError(f"No row has a value for the target {listing(targets)}.")

    shares = [0.0 if isinstance(part, Table) else part for part in (validation, test)]
    rows = split_rows(y if classes else np.zeros(len(y), dtype=np.int64), shares[0], shares[1], seed)
    parts = [table.take(positions) for positions in rows]
    encoding = _fit_encoding(parts[0], targets, drop, set(keep), classes, y[rows[0]])
    if classes:
        rare = [label for label, count in zip(classes, np.bincount(y), strict=True) if count < 5]
        if rare:
            notes.append(f"Classes with under 5 rows, too few to learn or test well: {listing(rare)}.")

    splits = []
    for role, part, own in zip(("training", "validation", "test"), parts, (0, validation, test), strict=True):

        def notify(notice: str, role: str = role) -> None:
            notes.append(f"In the {role} rows: {notice}")

        try:
            if isinstance(own, Table):
                splits.append(_encode(encoding, own, None, notify))
            else:
                splits.append(_encode(encoding, replace(part, named=True, notes=()), weight, notify))
        except MetanetError as error:
            raise MetanetError(f"In the {role} rows: {error}") from error
    return Dataset(name, splits[0], splits[1], splits[2], encoding, notes=tuple(notes))


def _checked_weights(sample_weight: Any, rows: int) -> NDArray[np.float32] | None:
    if sample_weight is None:
        return None
    try:
        weight = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise MetanetError(f"sample_weight must hold numbers: {error}") from error
    if weight.shape != (rows,):
        raise MetanetError(
            f"sample_weight needs one number for each of the {rows:,} rows; its shape is {weight.shape}."
        )
    if not ((weight >= 0) & (weight < 1e38)).all() or not weight.astype(np.float32).any():
        raise MetanetError("Each sample_weight must be finite and not negative, and the weights cannot all be zero.")
    return weight.astype(np.float32)


def _has_target(y: NDArray[Any]) -> Any:
    return y >= 0 if y.ndim == 1 else ~np.isnan(y).any(axis=1)


def _only(table: Table, kept: NDArray[np.bool_], reason: str, notes: list[str]) -> Table:
    if kept.all():
        return table
    notes.append(f"Left out {np.sum(~kept):,} of {len(kept):,} rows with {reason}.")
    return table.take(np.flatnonzero(kept))


def _fit_encoding(
    train: Table, targets: Sequence[str], drop: Sequence[str], keep: set[str], classes: tuple[Label, ...], y: Any
) -> Encoding:
    decimal = train.decimal
    candidates = [name for name in train.names if name not in targets and name not in drop]
    values, alone = None if classes else y, len(candidates) == 1
    fitted = {name: fit_column(train[name], decimal, values, keep=name in keep, alone=alone) for name in candidates}
    ignored = dict.fromkeys(drop, "dropped") | {name: fit for name, fit in fitted.items() if isinstance(fit, str)}
    features = tuple(fit for fit in fitted.values() if not isinstance(fit, str))
    if not features:
        reasons = listing(f"{name} ({reason})" for name, reason in ignored.items()) or "the table has no other column"
        raise MetanetError(
            f"No column is left to predict {listing(targets)} from in {len(train):,} training rows: {reasons}."
        )
    outputs = {"classes": classes} if classes else targeting.target_scaling(y)
    layout = tuple(train.names), features, tuple(targets)
    return Encoding(*layout, ignored=ignored, named=train.named, decimal=decimal, **outputs)


def _encode(
    encoding: Encoding, table: Table, weight: NDArray[np.float32] | None, notify: Callable[[str], None]
) -> Split:
    """Encodes the rows that have a usable target."""
    table = encoding.align(table, with_targets=True)
    columns: list[pd.Series] = [table[target] for target in encoding.targets]
    if encoding.classes:
        y: NDArray[Any] = targeting.class_indices(columns[0], encoding.classes)
    else:
        y = encoding.standardise(targeting.target_values(columns, table.decimal or encoding.decimal))
    usable = _has_target(y)
    if not usable.all():
        example = first_cell(columns[0], ~usable)
        if not usable.any():
            raise MetanetError(f"Every target is missing or unseen in training, such as {example}.")
        notify(f"Left out {np.sum(~usable):,} whose target is missing or unseen in training, such as {example}.")
        table = table.take(np.flatnonzero(usable))
    weight = None if weight is None else weight[table[encoding.targets[0]].index]
    return Split(encoding.encode(table, notify), y[usable], weight)
