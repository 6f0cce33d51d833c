"""A network's inputs for many rows: a float32 array or, where that would be huge and nearly all zeros, a stand-in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

#: An array, or `SparseInputs`.
Inputs = Any

_LARGE_BYTES = 2**28
_BLOCK_CELLS = 2**22


class EncodedInputs(np.ndarray):
    """An array that knows the `features` that made it, so that it is never taken for raw rows and encoded again.

    Its slices and copies know them too. What is computed from it is a plain array.
    """

    features: Any = None

    def __array_finalize__(self, source: Any) -> None:
        self.features = getattr(source, "features", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _marked, (np.asarray(self), self.features)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


@dataclass(frozen=True, eq=False, repr=False)
class SparseInputs(NDArrayOperatorsMixin):
    """Reads as a float32 array (rows, width), but holds only the `values` at each row's `places`.

    Indexing spells out just the rows asked for, as (value − centre) / scale. Any other use spells out all of them.
    """

    places: NDArray[np.int32]
    values: NDArray[np.float32]
    width: int
    scaling: tuple[NDArray[np.float32], NDArray[np.float32]] | None = None
    features: Any = None
    dtype, ndim = np.dtype(np.float32), 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        return len(self) * self.width

    def __len__(self) -> int:
        return len(self.places)

    def __repr__(self) -> str:
        return f"<SparseInputs: {len(self):,} rows of {self.width:,}>"

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) or np.ndim(index) > 1:
            return np.asarray(self)[index]
        places, values = self.places[index], self.values[index]
        rows = np.zeros((*places.shape[:-1], self.width), np.float32)
        if self.scaling is not None:
            centre, scale = self.scaling
            values = (values - centre[places]) / scale[places]
            rows[...] = (0 - centre) / scale
        np.put_along_axis(rows, places, values, axis=-1)
        return rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        arrays = (np.asarray(each) if isinstance(each, SparseInputs) else each for each in operands)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


def _marked(x: NDArray[np.float32], features: Any) -> NDArray[np.float32]:
    """A copy that knows the `features` that made it. It owns its memory, so that it is the base of any view."""
    if features is None:
        return x
    encoded = x.view(EncodedInputs).copy(order="K")
    encoded.features = features
    return encoded


def features_of(x: Any) -> Any:
    """The features that made these inputs, if they are known. `np.asarray` gives a view, whose base knows them."""
    for each in (x, x.base if isinstance(x, np.ndarray) else None):
        if isinstance(each, EncodedInputs | SparseInputs):
            return each.features if each.shape[1:] == x.shape[1:] else None
    return None


def is_worth_sparse(rows: int, width: int, filled: int) -> bool:
    """Whether rows with `filled` of their `width` inputs in use should be `SparseInputs`."""
    return 4 * rows * width > _LARGE_BYTES and 4 * filled < width


def take(x: Inputs, rows: Any) -> Inputs:
    """The rows at these indices, or under this mask or slice."""
    if not isinstance(x, SparseInputs):
        return np.asanyarray(x[rows], order="C")
    return _plain_if_small(replace(x, places=x.places[rows], values=x.values[rows]))


def join(parts: Sequence[Inputs]) -> Inputs:
    """The rows of all the parts."""
    if not all(isinstance(part, SparseInputs) for part in parts if len(part)) or not any(map(len, parts)):
        return _marked(np.concatenate(parts), features_of(parts[0]))
    parts = [part for part in parts if len(part)]
    places, values = np.concatenate([part.places for part in parts]), np.concatenate([part.values for part in parts])
    return replace(parts[0], places=places, values=values)


def standardised(x: Inputs, centre: NDArray[np.float32], scale: NDArray[np.float32]) -> Inputs:
    if isinstance(x, SparseInputs):
        return replace(x, scaling=(centre, scale))
    result = x - centre
    result /= scale
    return result


def statistics(x: Inputs) -> tuple[NDArray[Any], ...]:
    """Each input's lowest and highest value, mean and deviation, and whether it takes no value between the two."""
    if isinstance(x, SparseInputs):
        return _sparse_statistics(x)
    low, high, mean = x.min(axis=0), x.max(axis=0), x.mean(axis=0, dtype=np.float64)
    pieces = np.array_split(x, 1 + x.size // _BLOCK_CELLS)
    deviation = np.sqrt(sum(((piece - mean) ** 2).sum(axis=0) for piece in pieces) / len(x))
    is_flag = np.logical_and.reduce([((piece == low) | (piece == high)).all(axis=0) for piece in pieces])
    return low, high, mean, deviation, is_flag


def _sparse_statistics(x: SparseInputs) -> tuple[NDArray[Any], ...]:
    places, values = x.places.ravel(), x.values.ravel()

    def totals(terms: Any) -> NDArray[Any]:
        return np.bincount(places, terms, x.width)

    zeros = len(x) - totals(None)
    low, high = (np.where(zeros > 0, 0, far).astype(np.float32) for far in (np.inf, -np.inf))
    np.minimum.at(low, places, values)
    np.maximum.at(high, places, values)
    mean = totals(values) / len(x)
    deviation = np.sqrt((totals((values - mean[places]) ** 2) + zeros * mean**2) / len(x))
    between = totals((values > low[places]) & (values < high[places])) + zeros * (low < 0) * (high > 0)
    return low, high, mean, deviation, between == 0


def _plain_if_small(x: SparseInputs) -> Inputs:
    return x if 4 * x.size > _LARGE_BYTES / 8 else _marked(np.asarray(x), x.features)
