"""Fitting an encoding on a table's training rows, and saying which of its choices were guesses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import listing
from metanet.data.columns.kinds import Positions, Role, read_column
from metanet.data.columns.options import option
from metanet.data.columns.targets import Label, spelling_notes
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Date, Feature
from metanet.data.encoding.roles import CLOCK, ROW_ID, SELDOM_REPEATS, fit_column, with_spellings
from metanet.data.encoding.scales import target_scaling
from metanet.data.encoding.trends import without_idle_trends
from metanet.data.reading.table import Table


def fit_encoding(
    table: Table,
    y: NDArray[Any],
    targets: Sequence[str],
    classes: tuple[Label, ...],
    roles: Mapping[str, Role],
    *,
    training: Positions,
    validation: Positions,
) -> tuple[Encoding, list[str]]:
    """The encoding of the `training` rows, and notes. A column without a role was dropped.

    The `validation` rows only help to judge trends, since they are the latest that a model may learn from.
    """
    train = table.take(training)
    reasons_by_role = {None: "dropped", "the group": "the group", "row id": ROW_ID}
    columns = [name for name in train.names if name not in targets]
    ignored = {name: reasons_by_role[roles.get(name)] for name in columns if roles.get(name) in reasons_by_role}
    candidates = [name for name in columns if name not in ignored]
    features: list[Feature] = []
    notes: list[str] = []
    training_y = y[training]
    for name in candidates:
        column = read_column(train[name], train.decimal, as_written=roles[name] == "as it is")
        fitted = fit_column(column, training_y, roles[name], alone=len(candidates) == 1)
        if isinstance(fitted, str):
            ignored[name] = fitted
            continue
        if isinstance(fitted, Category):
            fitted = with_spellings(fitted, table[name])
            notes += spelling_notes(name, column.labels, is_target=False) if column.labels else []
        features.append(fitted)
    if clocks := [feature.name for feature in features if roles[feature.name] == "clock"]:
        known = np.concatenate([training, validation])
        features = without_idle_trends(features, clocks, table.take(known), y[known])
        ignored |= {name: CLOCK for name in clocks if all(feature.name != name for feature in features)}
        for name in (feature.name for feature in features if isinstance(feature, Date) and not feature.has_trend):
            notes.append(f"The trend of {name!r} did not help on later rows. To use it, give {option('keep', name)}.")
    if not features:
        reasons = listing(f"{name} ({reason})" for name, reason in ignored.items()) or "the table has no other column"
        if len(train) < 3 and candidates:
            reasons = "too few rows are left to learn from. Hold none out, with validation=0 and test=0"
        raise MetanetError(f"No column is left to predict {listing(targets)} from: {reasons}.")
    if ids := [name for name, reason in ignored.items() if reason in (ROW_ID, SELDOM_REPEATS, CLOCK)]:
        notes.append(f"If {listing(map(repr, ids), 4)} should be an input after all, use {option('keep', ids[0])}.")
    outputs = {"classes": classes} if classes else target_scaling(training_y)
    layout = tuple(train.names), tuple(features), tuple(targets)
    return Encoding(*layout, ignored=ignored, named=train.named, decimal=train.decimal, **outputs), notes
