"""Dealing rows into training, validation and test."""

import numpy as np
from numpy.typing import NDArray


def split_rows(strata: NDArray[np.int64], validation: float, test: float, seed: int) -> list[NDArray[np.intp]]:
    """Sorted positions of the three splits. Each stratum is shared out in proportion, and always trains."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    counts = np.unique(strata, return_counts=True)[1]
    owner = np.zeros(len(strata), dtype=np.int8)
    # Rounding the running total keeps the overall shares right however many small strata there are.
    seen = np.cumsum(counts)
    taken_test = taken_validation = 0
    for count, end in zip(counts.tolist(), seen.tolist(), strict=True):
        to_test = min(max(round(end * test) - taken_test, 0), count - 1)
        to_validation = min(max(round(end * validation) - taken_validation, 0), count - 1 - to_test)
        owner[order[end - to_test : end]] = 2
        owner[order[end - to_test - to_validation : end - to_test]] = 1
        taken_test += to_test
        taken_validation += to_validation
    return [np.flatnonzero(owner == part) for part in range(3)]
