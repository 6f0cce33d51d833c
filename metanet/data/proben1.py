"""A data set from a PROBEN1 file, which brings its own splits and input values."""

import numpy as np

from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path
from metanet.data.dataset import Dataset
from metanet.data.encoding.arrays import given_in_stretches
from metanet.data.reading.proben1 import Proben1File, parse_proben1


def read_proben1(path: PathLike) -> Dataset:
    """The file's own splits and input values. Boolean outputs are classes 0, 1, ...; real ones are regression."""
    path = local_path(path)
    try:
        return _dataset(path.stem, parse_proben1(path.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        raise MetanetError(f"{path} is not a valid PROBEN1 file: {error}") from error


def _dataset(name: str, file: Proben1File) -> Dataset:
    x, y, outputs = file.inputs, file.outputs, file.outputs.shape[1]
    # The headers of hearta and heartac call their one graded output boolean.
    graded = file.has_real_outputs or (outputs == 1 and not np.isin(y, (0, 1)).all())
    if not graded:
        one_hot = y if outputs > 1 else np.column_stack([1 - y, y])
        if not np.isin(one_hot, (0, 1)).all() or (one_hot.sum(axis=1) != 1).any():
            raise ValueError("exactly one boolean output must be 1 in each row, and the others 0.")
        y = one_hot.argmax(axis=1)
    edges = np.cumsum(file.sizes[:2])
    train, validation, test = zip(np.split(x, edges), np.split(y, edges), strict=True)
    task, classes = ("regression", None) if graded else ("classification", range(max(outputs, 2)))
    data = Dataset.from_arrays(*train, validation=validation, test=test, task=task, classes=classes, shuffle=True)
    # The benchmark counts copies of a row as separate examples. A series such as building1 is still one.
    splits = given_in_stretches([data.train, data.validation, data.test])
    return Dataset(name, splits[0], splits[1], splits[2], data.encoding)
