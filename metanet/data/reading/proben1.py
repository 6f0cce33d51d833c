"""The `.dt` files of PROBEN1: seven counts, then the training, validation and test rows."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metanet.core.support import limits

_COUNTS = ("bool_in", "real_in", "bool_out", "real_out", "training_examples", "validation_examples", "test_examples")


@dataclass(frozen=True)
class Proben1File:
    """All rows, in the file's order. `sizes` counts the training, validation and test rows."""

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]
    sizes: list[int]
    has_real_outputs: bool


def parse_proben1(text: str) -> Proben1File:
    """Raises a ValueError that says what is wrong with the file."""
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
    return Proben1File(rows[:, :inputs], rows[:, inputs:], sizes, real_out > 0)
