"""Rows as numbers, with how they depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.encoding import inputs


@dataclass(frozen=True, eq=False)
class Split:
    """Inputs `x` (rows, inputs), with `y` as class indices (rows,) or standardised targets (rows, outputs).

    Attributes:
        groups: Rows of equal number are copies, or share an id or a stretch, and are never parted. None if rows are
            independent.
        times: If rows are to be tested on their future, each one's time.
    """

    x: NDArray[np.float32]
    y: NDArray[Any]
    weight: NDArray[np.float32] | None = None
    groups: NDArray[np.int64] | None = None
    times: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.x)

    def take(self, indices: Any) -> "Split":
        """The rows at these indices, or under this mask or slice."""
        weight, groups, times = (
            None if values is None else values[indices] for values in (self.weight, self.groups, self.times)
        )
        return Split(inputs.take(self.x, indices), self.y[indices], weight, groups, times)

    @staticmethod
    def join(splits: Sequence["Split"]) -> "Split":
        """The rows of several splits. Where one has no groups or times, its rows stand alone and come last."""
        splits = [split for split in splits if len(split)] or splits[:1]
        rows = sum(map(len, splits))

        def joined(name: str, default: NDArray[Any]) -> Any:
            if all(getattr(split, name) is None for split in splits):
                return None
            defaults = np.split(default, np.cumsum([len(split) for split in splits[:-1]], dtype=int))
            parts = (getattr(split, name) for split in splits)
            return np.concatenate([fill if part is None else part for part, fill in zip(parts, defaults, strict=True)])

        latest = max((split.times.max(initial=0) for split in splits if split.times is not None), default=0)
        return Split(
            inputs.join([split.x for split in splits]),
            np.concatenate([split.y for split in splits]),
            joined("weight", np.ones(rows, np.float32)),
            joined("groups", -1 - np.arange(rows)),
            joined("times", latest + 1.0 + np.arange(rows)),
        )
