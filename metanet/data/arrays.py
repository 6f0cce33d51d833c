"""A data set from arrays that are already a network's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metanet.core.support.errors import MetanetError
from metanet.data.dataset import Dataset, Split
from metanet.data.encoding import targets
from metanet.data.encoding.encoding import Encoding, Label
from metanet.data.encoding.features import Number, first_cell


def dataset_from_arrays(name: str, pairs: list[Any], task: str | None, classes: Sequence[Label] | None) -> Dataset:
    """`pairs` holds (x, y) or None for training, validation and test."""
    x, y = _checked(pairs[0])
    if not len(x):
        raise MetanetError("There are no training rows.")
    parts = [(x, y), *((x[:0], y[:0]) if pair is None else _checked(pair) for pair in pairs[1:])]
    if any((other_x.shape[1], other_y.shape[1]) != (x.shape[1], y.shape[1]) for other_x, other_y in parts):
        raise MetanetError("The validation and test arrays must have as many columns as the training arrays.")
    features = tuple(Number(str(position + 1)) for position in range(x.shape[1]))
    layout = (tuple(feature.name for feature in features) + tuple(y), features, tuple(y))
    task = task or ("classification" if classes is not None else None)
    if targets.choose_task([y[column] for column in y], task) == "regression":
        if classes is not None:
            raise MetanetError("classes= does not apply to regression.")
        values = [targets.target_values([frame[column] for column in frame], ".") for _, frame in parts]
        if any(np.isnan(part).any() for part in values):
            raise MetanetError("y holds missing values. load_dataset leaves such rows out.")
        encoding = Encoding(*layout, **targets.target_scaling(values[0]))
        encoded: list[Any] = [encoding.standardise(part) for part in values]
    else:
        labels = [frame["y"] for _, frame in parts]
        seen = pd.concat([part for part in labels[:2] if len(part)]) if classes is None else pd.Series([*classes] * 2)
        encoding = Encoding(*layout, classes=targets.find_classes(seen.rename("y")))
        encoded = [targets.class_indices(part, encoding.classes) for part in labels]
        for part, indices in zip(labels, encoded, strict=True):
            if (indices < 0).any():
                raise MetanetError(f"y holds {first_cell(part, indices < 0)}, which is not among the classes.")
    train, validation, test = (Split(inputs, outputs) for (inputs, _), outputs in zip(parts, encoded, strict=True))
    return Dataset(name, train, validation, test, encoding)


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
