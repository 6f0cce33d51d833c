"""Fitting an encoding on a table's training rows, and saying which of its choices were guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import listing
from metanet.data.columns import effects
from metanet.data.columns.kinds import Column, Role, read_column
from metanet.data.columns.options import option
from metanet.data.columns.targets import Label, spelling_notes
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Date, Feature
from metanet.data.encoding.roles import CLOCK, ROW_ID, SELDOM_REPEATS, fit_column, with_spellings
from metanet.data.encoding.scales import target_scaling
from metanet.data.encoding.trends import trend_helps
from metanet.data.reading.table import Table


def fit_encoding(
    table: Table,
    rows: NDArray[np.intp],
    targets: Sequence[str],
    classes: tuple[Label, ...],
    y: NDArray[Any],
    roles: Mapping[str, Role],
) -> tuple[Encoding, list[str]]:
    """The encoding of the training `rows`, whose targets are `y`, and notes. A column without a role was dropped."""
    train = table.take(rows)
    ignored: dict[str, str] = {name: roles.get(name, "dropped") for name in train.names if name not in targets}
    candidates = [name for name, role in ignored.items() if role not in ("dropped", "the group", ROW_ID)]
    sample = effects.evenly(len(rows))
    features: dict[str, Feature] = {}
    samples: dict[str, Column] = {}
    notes: list[str] = []
    for name in candidates:
        column = read_column(train[name], train.decimal, as_written=roles[name] == "as it is")
        fitted = fit_column(column, y, roles[name], alone=len(candidates) == 1)
        if isinstance(fitted, str):
            ignored[name] = fitted
            continue
        if isinstance(fitted, Category):
            fitted = with_spellings(fitted, table[name])
            notes += spelling_notes(name, column.labels, is_target=False) if column.labels else []
        features[name], samples[name] = (
            fitted,
            replace(column, cells=column.cells.iloc[sample], values=column.values[sample]),
        )
        del ignored[name]
    others = effects.some([column for name, column in samples.items() if roles[name] != "clock"])
    for name in [name for name in features if roles[name] == "clock"]:
        clock = features[name]
        cycles = clock.cycles if isinstance(clock, Date) else ()
        if (len(features) == 1 and not cycles) or trend_helps(samples[name], others, y[sample], cycles):
            continue
        if cycles:
            features[name] = structs.replace(clock, has_trend=False)
        else:
            del features[name]
            ignored[name] = CLOCK
    if not features:
        reasons = listing(f"{name} ({reason})" for name, reason in ignored.items()) or "the table has no other column"
        if len(train) < 3 and candidates:
            reasons = "too few rows are left to learn from. Hold none out, with validation=0 and test=0"
        raise MetanetError(f"No column is left to predict {listing(targets)} from: {reasons}.")
    if ids := [name for name, reason in ignored.items() if reason in (ROW_ID, SELDOM_REPEATS, CLOCK)]:
        notes.append(f"If {listing(map(repr, ids), 4)} should be an input after all, use {option('keep', ids[0])}.")
    outputs = {"classes": classes} if classes else target_scaling(y)
    layout = tuple(train.names), tuple(features.values()), tuple(targets)
    return Encoding(*layout, ignored=ignored, named=train.named, decimal=train.decimal, **outputs), notes
