"""The arrays that problems and optimizers exchange."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ascontiguousarray, ndarray
from numpy.typing import ArrayLike, NDArray

from metanet.core.support.errors import MetanetError

Vector = NDArray[np.float64]  # (dim,)
Points = NDArray[np.float64]  # (n, dim)
Values = NDArray[np.float64]  # (n,)
Box = tuple[Vector, Vector]
#: Every evaluation passes through this file several times. NumPy takes a dtype twice as fast as the type `np.float64`.
FLOAT = np.dtype(np.float64)


class Point(NamedTuple):
    """One point and its value."""

    x: Vector
    f: float


class Population(NamedTuple):
    """Points, (n, dim), and their values, (n,)."""

    x: Points
    f: Values

    @classmethod
    def empty(cls, dim: int) -> "Population":
        return cls(np.empty((0, dim)), np.empty(0))

    @classmethod
    def join(cls, *populations: "Population") -> "Population":
        return cls(np.concatenate([p.x for p in populations]), np.concatenate([p.f for p in populations]))

    def best(self, count: int | None = None) -> "Population":
        """A copy of the `count` best members, or of all, best first."""
        order = np.argsort(self.f, kind="stable")[:count]
        return Population(self.x[order], self.f[order])

    def including(self, point: Point | None) -> "Population":
        """This population, with `point` added unless a member is as good."""
        if point is None or (len(self.f) and self.f.item(self.f.argmin()) <= point.f):
            return self
        return Population.join(self, Population(point.x[None], np.array([point.f])))


def as_numbers(returned: Any, count: int | None, source: str) -> Values:
    """What a user's code returned, as a flat array. A masked value is NaN."""
    is_flat = type(returned) is ndarray and returned.dtype is FLOAT and returned.ndim == 1
    if is_flat and (len(returned) == count or count is None):
        return returned.copy()  # The user's code may write to it again.
    try:
        numbers = np.array(_real(returned), np.float64).ravel()
    except (TypeError, ValueError):
        raise MetanetError(f"{source} must return real numbers, but returned {returned!r:.80}.") from None
    if count is not None and numbers.size != count:
        raise MetanetError(f"{source} must return {count} number{'s' * (count != 1)}, but returned {numbers.size}.")
    return numbers


def as_rows(returned: Any, count: int, width: int | None, source: str) -> Points:
    """What a user's code returned for `count` points, as (count, width). It may be the user's own array."""
    if type(returned) is ndarray and returned.shape == (count, width) and returned.dtype is FLOAT:
        return returned
    if type(returned) is ndarray and width == 1 and returned.shape == (count,) and returned.dtype is FLOAT:
        return returned[:, None]
    numbers, shape = as_numbers(returned, None, source), np.shape(_real(returned))
    # With a row for each objective in place of each point, the count would be right and the values wrong.
    is_transposed = width != 1 and (count > 1 or len(shape) > 1) and shape[:1] != (count,)
    if is_transposed or numbers.size != count * (width or numbers.size // count):
        wanted = f"{count} number{'s' * (count != 1)}" if width == 1 else f"the shape ({count}, {width or 'k'})"
        raise MetanetError(f"{source} must return {wanted}, a row for each point, but returned the shape {shape}.")
    return numbers.reshape(count, -1)


def as_value(returned: Any, objectives: int) -> Any:
    """What a user's function returned for one point: a float or, with several objectives, a row."""
    if objectives > 1:
        return as_numbers(returned, objectives, f"With objectives={objectives}, the function")
    if isinstance(returned, float):
        return returned
    numbers = as_numbers(returned, None, "The function")
    if len(numbers) != 1:
        hint = f" For several objectives, give objectives={len(numbers)}." if len(numbers) > 1 else ""
        raise MetanetError(f"The function must return 1 number, but returned {len(numbers)}.{hint}")
    return numbers[0]


def stack_constraints(parts: Sequence[ndarray]) -> Points:
    """The constraints of single points, each (k,), or of batches, each (n, k), as one array with a row a point."""
    counts = {part.shape[-1] for part in parts}
    if len(counts) > 1:
        raise MetanetError(f"constraints must return as many numbers each time, not {min(counts)} or {max(counts)}.")
    return np.concatenate(parts) if len(parts) and parts[0].ndim == 2 else np.array(parts)


def as_constraints(returned: Any, count: int | None) -> ndarray:
    """What constraints returned for `count` points, as (count, k), or with None for a single point, as (k,)."""
    if count is None and isinstance(returned, float):
        return np.array((returned,))
    if _holds_booleans(returned):
        raise MetanetError(
            "constraints must return numbers, not True or False, so that a search can tell how far off a point is. "
            "For a <= b, return a - b."
        )
    return as_numbers(returned, None, "constraints") if count is None else as_rows(returned, count, None, "constraints")


def _holds_booleans(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_booleans, value))
    return not isinstance(value, float) and (isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_)


def _real(value: Any) -> Any:
    if type(value) is ndarray and value.dtype.kind in "fiub":
        return value
    if isinstance(value, float | Real | Decimal):
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf  # type: ignore[operator]
    if isinstance(value, list | tuple):
        return [_real(item) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, _real(value.data))
    if hasattr(value, "detach"):  # a tensor, which may record gradients or lie on a GPU
        return _real(value.tolist())
    array = np.asarray(value)
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.hasobject and hasattr(value, "__array__"):
        return _real(array.tolist())
    raise TypeError(f"{value!r:.40} is not a real number")


def as_points(candidates: ArrayLike, dim: int, name: str = "Candidates") -> Points:
    """Candidates as a contiguous (n, dim) array. One vector counts as one candidate."""
    try:
        points = ascontiguousarray(candidates if type(candidates) is ndarray else _real(candidates), FLOAT)
    except (TypeError, ValueError) as error:
        raise MetanetError(f"{name} must be numbers in the shape (n, {dim}): {error}") from error
    shape = points.shape
    if len(shape) == 2 and shape[1] == dim:
        return points
    if len(shape) == 1 and shape[0] == dim:
        return points[None]
    raise MetanetError(f"{name} must have the shape (n, {dim}), not {shape}.")


def as_vector(x: ArrayLike, dim: int) -> Vector:
    """One candidate as a contiguous (dim,) array."""
    if type(x) is ndarray and x.ndim == 1 and len(x) == dim and x.dtype is FLOAT:
        return ascontiguousarray(x)
    return as_points(x, dim)[0]


def as_box(pair: object, dim: int, name: str) -> Box:
    """Reads (low, high), each a number or one number a coordinate, or SciPy's one (low, high) a coordinate.

    None leaves a side open.
    """
    try:
        parts = [np.asarray(part) for part in pair]  # type: ignore[attr-defined]
        readings = []
        if len(parts) == 2:
            readings.append(_sides(parts[0], parts[1], dim))
        if len(parts) == dim and all(part.shape == (2,) for part in parts):
            lows, highs = np.array(parts).T
            readings.append(_sides(lows, highs, dim))
        low, high = readings[0]
    except (TypeError, ValueError, IndexError) as error:
        raise MetanetError(f"{name} must be (low, high), each a number or {dim} numbers; got {pair!r}.") from error
    if len(readings) == 2:
        low, high = _two_by_two(pair, readings, name)
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise MetanetError(f"{name} must have low <= high in every coordinate; got {pair!r}.")
    return low, high


def _sides(lows: Any, highs: Any, dim: int) -> Box:
    low, high = (
        np.broadcast_to([limit if end is None else float(_real(end)) for end in side.flat], dim)
        for side, limit in ((lows, -np.inf), (highs, np.inf))
    )
    # Past this, the width of the range overflows.
    return np.where(low < -1e300, -np.inf, low), np.where(high > 1e300, np.inf, high)


def _two_by_two(pair: Any, readings: list[Box], name: str) -> Box:
    """In two dimensions both forms have the same shape. Takes the one that is valid, or that the brackets show."""
    valid = [(low, high) for low, high in readings if (low <= high).all() and (low < high).any()]
    if len(valid) < 2 or np.array_equal(valid[0], valid[1]):
        return (valid or readings)[0]
    if isinstance(pair, tuple) != all(isinstance(part, tuple) for part in pair):
        return readings[0] if isinstance(pair, tuple) else readings[1]
    raise MetanetError(f"{name}={pair!r} is ambiguous. Write ([lows], [highs]), or [(low, high), (low, high)].")
