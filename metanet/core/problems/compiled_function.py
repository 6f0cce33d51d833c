"""Calling a user's numba function from compiled code.

Only a small C-style wrapper is compiled for each function. Loops call it by its address, so they are cached on disk.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from metanet.core.problems.arrays import Points
from metanet.core.support import internals
from metanet.core.support.jit import compiled

_VECTOR, _POINTER = types.float64[::1], types.CPointer(types.float64)


def wrapper_of(function: Any) -> Any:
    """Writes a point's numbers to a row and returns True. It returns False if they do not fit, or the function raises.

    None for a function that compiled code cannot call on a vector, or that returns anything but real numbers.
    """
    try:
        returned = internals.return_type(function, (_VECTOR,))
    except (numba.NumbaError, TypeError, AttributeError):
        return None

    def write_number(x: Any, dim: int, row: Any, width: int) -> bool:
        try:
            row[0] = function(numba.carray(x, dim))
        except Exception:
            return False
        return width == 1

    def write_row(x: Any, dim: int, row: Any, width: int) -> bool:
        try:
            numbers = function(numba.carray(x, dim))
        except Exception:
            return False
        for index in range(min(width, len(numbers))):
            row[index] = numbers[index]
        return width == len(numbers)

    is_row = isinstance(returned, types.UniTuple | types.List | types.Array) and getattr(returned, "ndim", 1) == 1
    if not isinstance(returned.dtype if is_row else returned, types.Float | types.Integer):
        return None
    signature = types.boolean(_POINTER, types.intp, _POINTER, types.intp)
    return numba.cfunc(signature)(write_row if is_row else write_number)


@numba.extending.intrinsic
def call(typing: Any, address: Any, x: Any, row: Any) -> Any:
    """Calls the wrapper at `address` on two contiguous vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (1, 2)]
        passed = [part for vector in vectors for part in (vector.data, vector.nitems)]
        kind = ir.FunctionType(context.get_value_type(types.boolean), [part.type for part in passed])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), passed)

    return types.boolean(types.intp, _VECTOR, _VECTOR), generate


@numba.extending.intrinsic
def call_back(typing: Any, address: Any) -> Any:
    """Calls the C function at `address`, which takes and returns nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [])
        return context.get_dummy_value()

    return types.none(types.intp), generate


@compiled
def fill_rows(address: int, points: Points, rows: Points) -> int:
    """Returns how many rows it filled before any that failed. The function gets its own copy of each point."""
    copy = np.empty(points.shape[1])
    for row in range(len(points)):
        for index in range(len(copy)):
            copy[index] = points[row, index]
        if not call(address, copy, rows[row]):
            return row
    return len(points)
