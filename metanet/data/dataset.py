"""Encoded rows, split for training, validation and testing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.data.cells.text import listing
from metanet.data.columns.targets import Label
from metanet.data.encoding.arrays import splits_of_arrays
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.split import Split

#: Splits a table again, given a seed and perhaps a fold and the number of folds.
Splitter = Callable[[int, tuple[int, int] | None], "Dataset"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Three splits and the encoding that made them. Validation and test may have no rows.

    Attributes:
        splitting: Which split was made, and why.
        previous: For a series, the target that came before each test row's, encoded as `test.y` is.
    """

    name: str
    train: Split
    validation: Split
    test: Split
    encoding: Encoding
    credit: str = ""
    notes: tuple[str, ...] = ()
    splitting: str = "as given."
    previous: NDArray[np.number] | None = None
    # No argument, so that a copy with other rows cannot be resampled from the table that it no longer stands for.
    _splitter: Splitter | None = field(default=None, init=False)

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
        shuffle: bool = False,
    ) -> "Dataset":
        """Takes numeric inputs as they are, with no scaling and no split. `classes` fixes the list of labels.

        Copies of a row, and stretches of alike neighbours, stay in one of `auto`'s folds, unless `shuffle` says that
        the rows are independent.
        """
        splits, encoding = splits_of_arrays([(x, y), validation, test], task, classes, shuffle)
        return cls(name, splits[0], splits[1], splits[2], encoding)

    def with_splitter(self, splitter: Splitter | None) -> "Dataset":
        """A copy that `resample` asks `splitter` about. Without one, it holds on to no table."""
        copy = replace(self)
        object.__setattr__(copy, "_splitter", splitter)
        return copy

    def renamed(self, name: str, credit: str = "") -> "Dataset":
        """A copy under another name, which can still be resampled."""
        return replace(self, name=name, credit=credit).with_splitter(self._splitter)

    @property
    def can_resample(self) -> bool:
        """False if the split was published, or given as tables or arrays."""
        return self._splitter is not None

    @property
    def in_time_order(self) -> bool:
        """Whether the test rows are the future, so that the seed has no say in the split."""
        return self.train.times is not None

    def resample(self, seed: int, fold: int | None = None, folds: int | None = None) -> "Dataset":
        """The same table split by another seed, with an encoding fitted on its own training rows.

        With `folds`, the test rows are fold number `fold`, from 0, and one seed's folds hold each row once, but
        for a group that alone holds a class. In time order they are periods of the later half of the rows instead,
        each tested after learning from all before it.
        """
        if self._splitter is None:
            raise MetanetError(f"{self.name} comes with its own splits, so it cannot be split again.")
        settings.check("seed", seed, "int", low=0)
        if fold is None and folds is None:
            return self._splitter(seed, None).renamed(self.name, self.credit)
        settings.check("folds", folds, "int", low=2)
        assert folds is not None
        settings.check("fold", fold, "int", low=0, high=folds - 1)
        assert fold is not None
        return self._splitter(seed, (fold, folds)).renamed(self.name, self.credit)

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
        """What was understood: rows, split, task, target, each column's role, and anything left out."""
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
            f"Split: {self.splitting}",
            f"Target: {listing(encoding.targets)} ({self.task}{classes})",
            f"Inputs: {self.inputs:,}, from {len(encoding.features):,} column" + "s" * (len(encoding.features) > 1),
            *(f"  {role}: {listing(names)}" for role, names in by_role.items()),
            *self.notes,
        ]
        return "\n".join(lines)

    def fingerprint(self) -> str:
        """A digest of the encoded splits, to tell whether two runs saw the same data."""
        splits = (self.train, self.validation, self.test)
        return digest(self.task, self.outputs, [(split.x, split.y, split.weight) for split in splits])
