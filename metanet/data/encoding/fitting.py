"""Fitting an encoding on a table's training rows, and saying which of its choices were guesses."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import listing
from metanet.data.columns.kinds import is_row_id, read_column
from metanet.data.columns.options import option
from metanet.data.columns.targets import Label, spelling_notes
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Feature, Number
from metanet.data.encoding.roles import ROW_ID, SELDOM_REPEATS, fit_column, with_spellings
from metanet.data.encoding.scales import target_scaling
from metanet.data.reading.table import Table


def fit_encoding(
    table: Table,
    rows: NDArray[np.intp],
    targets: Sequence[str],
    classes: tuple[Label, ...],
    y: NDArray[Any],
    unused: Mapping[str, str],
    keep: Collection[str],
) -> tuple[Encoding, list[str]]:
    """The encoding of the training `rows`, whose targets are `y`, and notes. `unused` gives columns with reasons."""
    train = table.take(rows)
    candidates = [name for name in train.names if name not in targets and name not in unused]
    features: list[Feature] = []
    notes: list[str] = []
    ignored, counters = dict(unused), []
    for name in candidates:
        column = read_column(train[name], train.decimal, as_written=name in keep)
        alone = len(candidates) == 1
        fitted = fit_column(column, y, keep=name in keep, alone=alone)
        if isinstance(fitted, str):
            ignored[name] = fitted
            continue
        if isinstance(fitted, Category):
            fitted = with_spellings(fitted, table[name])
            notes += spelling_notes(name, column.labels, is_target=False) if column.labels else []
        elif type(fitted) is Number and not (alone or name in keep) and is_row_id(column):
            counters.append(name)
        features.append(fitted)
    if not features:
        reasons = listing(f"{name} ({reason})" for name, reason in ignored.items()) or "the table has no other column"
        if len(train) < 3 and candidates:
            reasons = "too few rows are left to learn from. Hold none out, with validation=0 and test=0"
        raise MetanetError(f"No column is left to predict {listing(targets)} from: {reasons}.")
    if ids := [name for name, reason in ignored.items() if reason in (ROW_ID, SELDOM_REPEATS)]:
        notes.append(f"If {listing(map(repr, ids), 4)} should be an input after all, use {option('keep', ids[0])}.")
    for name in counters:
        notes.append(f"{name!r} is an input, as the target follows it. If it is an id, use {option('drop', name)}.")
    outputs = {"classes": classes} if classes else target_scaling(y)
    layout = tuple(train.names), tuple(features), tuple(targets)
    return Encoding(*layout, ignored=ignored, named=train.named, decimal=train.decimal, **outputs), notes
