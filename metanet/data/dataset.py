"""Encoded rows, split for training, validation and testing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.support.fingerprints import digest
from metanet.data.encoding.encoding import Encoding, Label, listing


@dataclass(frozen=True, eq=False)
class Split:
    """Inputs `x` (rows, inputs), with `y` as class indices (rows,) or standardised targets (rows, outputs)."""

    x: NDArray[np.float32]
    y: NDArray[Any]
    weight: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.x)

    def take(self, indices: Any) -> "Split":
        """The rows at these indices, or under this mask or slice."""
        weight = None if self.weight is None else self.weight[indices]
        return Split(np.ascontiguousarray(self.x[indices]), self.y[indices], weight)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Three splits and the encoding that made them. Validation and test may have no rows."""

    name: str
    train: Split
    validation: Split
    test: Split
    encoding: Encoding
    credit: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        *,
        task: str | None = None,
        name: str = "arrays",
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        test: tuple[ArrayLike, ArrayLike] | None = None,
        classes: Sequence[Label] | None = None,
    ) -> "Dataset":
        """Takes numeric inputs as they are, with no scaling and no split. `classes` fixes the list of labels."""
        from metanet.data.arrays import dataset_from_arrays

        return dataset_from_arrays(name, [(x, y), validation, test], task, classes)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.task}, {self.rows:,} rows, {self.inputs} inputs, {self.outputs} outputs>"

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self.encoding.task

    @property
    def inputs(self) -> int:
        return self.train.x.shape[1]

    @property
    def outputs(self) -> int:
        """One for each class, or for each regression target."""
        return self.encoding.outputs

    @property
    def rows(self) -> int:
        """The rows of all three splits."""
        return len(self.train) + len(self.validation) + len(self.test)

    def describe(self) -> str:
        """What was understood: rows, task, target, each column's role, and anything left out."""
        encoding = self.encoding
        by_role = defaultdict(list)
        for feature in encoding.features:
            by_role[feature.role].append(feature.name)
        for name, reason in encoding.ignored.items():
            by_role[f"not used ({reason})"].append(name)
        classes = f", {self.outputs} classes: {listing(encoding.classes)}" if encoding.classes else ""
        lines = [
            f"{self.name}: {self.rows:,} rows "
            f"({len(self.train):,} training, {len(self.validation):,} validation, {len(self.test):,} test)",
            f"Target: {listing(encoding.targets)} ({self.task}{classes})",
            f"Inputs: {self.inputs:,}, from {len(encoding.features):,} columns",
            *(f"  {role}: {listing(names)}" for role, names in by_role.items()),
            *self.notes,
        ]
        return "\n".join(lines)

    def fingerprint(self) -> str:
        """A digest of the encoded splits, to tell whether two runs saw the same data."""
        splits = (self.train, self.validation, self.test)
        return digest(self.task, self.outputs, [(split.x, split.y, split.weight) for split in splits])
