"""Splits from arrays that are already a network's inputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import first_cell
from metanet.data.columns.targets import Label, class_indices, read_targets, target_values
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Number
from metanet.data.encoding.scales import target_scaling
from metanet.data.encoding.split import Split
from metanet.data.splitting.copies import find_copies
from metanet.data.splitting.dependence import in_stretches


def splits_of_arrays(
    pairs: list[Any], task: str | None, classes: Sequence[Label] | None, shuffle: bool
) -> tuple[list[Split], Encoding]:
    """`pairs` holds (x, y) or None for training, validation and test."""
    x, y = _checked(pairs[0])
    if not len(x):
        raise MetanetError("There are no training rows.")
    parts = [(x, y), *((x[:0], y[:0]) if pair is None else _checked(pair) for pair in pairs[1:])]
    if any((other_x.shape[1], other_y.shape[1]) != (x.shape[1], y.shape[1]) for other_x, other_y in parts):
        raise MetanetError("The validation and test arrays must have as many columns as the training arrays.")
    features = tuple(Number(str(position + 1)) for position in range(x.shape[1]))
    layout = (tuple(feature.name for feature in features) + tuple(y), features, tuple(y))
    if classes is not None and task == "regression":
        raise MetanetError("classes= does not apply to regression.")
    targets = [[frame[name] for name in frame] for _, frame in parts]
    if classes is not None:
        task = "classification"
    elif y.shape[1] > 1:
        task = task or "regression"
    if classes is not None and y.shape[1] == 1:
        classes = read_targets([pd.Series([*classes] * 2, name="y")], task).classes
    else:
        seen = pd.concat([frame for _, frame in parts[:2] if len(frame)])
        classes = read_targets([seen[name] for name in seen], task).classes
    if classes:
        encoding = Encoding(*layout, classes=classes)
        encoded: list[Any] = [class_indices(columns, classes, ".") for columns in targets]
        for columns, indices in zip(targets, encoded, strict=True):
            if (indices < 0).any():
                raise MetanetError(f"y holds {first_cell(columns[0], indices < 0)}, which is not among the classes.")
    else:
        values = [target_values(columns, ".") for columns in targets]
        if any(np.isnan(part).any() for part in values):
            raise MetanetError("y holds missing values. load_dataset leaves such rows out.")
        encoding = Encoding(*layout, **target_scaling(values[0]))
        encoded = [encoding.standardise(part) for part in values]
    splits = [Split(part[0], y) for part, y in zip(parts, encoded, strict=True)]
    if shuffle:
        return splits, encoding
    known = np.concatenate([x, parts[1][0]]) if len(parts[1][0]) else x
    if (copies := find_copies(list(known.T), np.concatenate(encoded[:2]))) is not None:
        splits[:2] = replace(splits[0], groups=copies[: len(x)]), replace(splits[1], groups=copies[len(x) :])
    return given_in_stretches(splits), encoding


def given_in_stretches(splits: Sequence[Split]) -> list[Split]:
    """`with_stretches` for a given split. The training and validation rows are measured as one: `auto` pools them."""
    train, validation, test = splits
    pool = with_stretches(Split.join([train, validation]) if len(validation) else train)
    if pool is None:
        return [*splits]
    if pool.times is not None:
        test = replace(test, times=len(pool) + np.arange(len(test), dtype=float))
    else:
        test = with_stretches(test) or test
    return [pool.take(slice(len(train))), pool.take(slice(len(train), None)), test]


def with_stretches(split: Split) -> Split | None:
    """The same rows, with their stretches as groups or their order as times. None unless neighbours are alike."""
    if not isinstance(split.x, np.ndarray):
        return None
    found = in_stretches(split.groups, list(np.asarray(split.x).T), split.y, np.arange(len(split)))
    return None if found is None else replace(split, groups=found.groups, times=found.times)


def _checked(pair: Any) -> tuple[Any, pd.DataFrame]:
    try:
        x, y = pair
        with np.errstate(over="ignore"):
            x, y = np.ascontiguousarray(x, dtype=np.float32), pd.DataFrame(np.asarray(y))
    except (TypeError, ValueError) as error:
        raise MetanetError(f"Expected a numeric array x and an array y: {error}") from error
    if x.ndim != 2 or not x.shape[1] or len(x) != len(y):
        raise MetanetError(f"x must be (rows, inputs), with one y for each row; got {x.shape} and {len(y)} targets.")
    if not np.isfinite(x).all():
        raise MetanetError("x holds missing or infinite values. load_dataset can encode missing ones.")
    return x, y.set_axis(["y"] if y.shape[1] == 1 else [f"y{n + 1}" for n in range(y.shape[1])], axis=1)
