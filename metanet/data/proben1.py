"""The `.dt` files of PROBEN1: seven counts, then the training, validation and test rows."""

import re
from dataclasses import replace

import numpy as np

from metanet.core.support import limits
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path
from metanet.data.dataset import Dataset

_COUNTS = ("bool_in", "real_in", "bool_out", "real_out", "training_examples", "validation_examples", "test_examples")


def read_proben1(path: PathLike) -> Dataset:
    """The file's own splits and input values. Boolean outputs are classes 0, 1, ...; real ones are regression."""
    path = local_path(path)
    try:
        return _parse(path.stem, path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise MetanetError(f"{path} is not a valid PROBEN1 file: {error}") from error


def _parse(name: str, text: str) -> Dataset:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    header = {match[1]: match[2] for line in lines[:7] if (match := re.fullmatch(r"(\w+) *= *(\d{1,12})", line))}
    if absent := [key for key in _COUNTS if key not in header]:
        raise ValueError(f"its first seven lines must include {absent[0]}=N.")
    bool_in, real_in, bool_out, real_out, *sizes = (int(header[key]) for key in _COUNTS)
    inputs, outputs = bool_in + real_in, bool_out + real_out
    if not (inputs and outputs and sizes[0]) or inputs + outputs > limits.TABLE_COLUMNS:
        raise ValueError(f"it needs inputs, outputs and training rows, in at most {limits.TABLE_COLUMNS:,} columns.")
    if len(lines) - 7 != sum(sizes):
        raise ValueError(f"its header promises {sum(sizes):,} rows, but it has {len(lines) - 7:,}.")
    rows = np.loadtxt(lines[7:], ndmin=2, comments=None)
    if rows.shape[1] != inputs + outputs:
        raise ValueError(f"its header promises {inputs + outputs:,} columns, but it has {rows.shape[1]:,}.")
    x, y = rows[:, :inputs], rows[:, inputs:]
    # The headers of hearta and heartac call their one graded output boolean.
    graded = real_out > 0 or (outputs == 1 and not np.isin(y, (0, 1)).all())
    if not graded:
        one_hot = y if outputs > 1 else np.column_stack([1 - y, y])
        if not np.isin(one_hot, (0, 1)).all() or (one_hot.sum(axis=1) != 1).any():
            raise ValueError("exactly one boolean output must be 1 in each row, and the others 0.")
        y = one_hot.argmax(axis=1)
    edges = np.cumsum(sizes[:2])
    train, validation, test = zip(np.split(x, edges), np.split(y, edges), strict=True)
    task, classes = ("regression", None) if graded else ("classification", range(max(outputs, 2)))
    data = Dataset.from_arrays(*train, validation=validation, test=test, task=task, classes=classes)
    return replace(data, name=name)


def proben1_inputs(path: PathLike) -> np.ndarray:
    """The inputs of every row, in the file's order."""
    data = read_proben1(path)
    return np.vstack([data.train.x, data.validation.x, data.test.x])
