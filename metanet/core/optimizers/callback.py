"""Calling a Python function from a compiled loop, with its exceptions and Ctrl-C intact.

ctypes prints and drops whatever a callback raises, and Ctrl-C can strike on a function's first line, before any `try`.
So the callback resumes a generator, which is always inside its `try`.
"""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from metanet.core.problems.arrays import Values, Vector, as_value

_NO_ARGUMENTS = ctypes.PYFUNCTYPE(None)


class Callback:
    """A C function at `address` that sets `result[0]` to `function(point)`, given a copy of `point`.

    If the function raises, `result` stays as it was, `errors` holds the exception, and the callback is spent.
    """

    def __init__(self, function: Callable[[Vector], Any], point: Vector, result: Values) -> None:
        self.errors: list[BaseException] = []
        calls = _calls(function, point.copy, result.data, self.errors)
        next(calls)
        self._pointer = _NO_ARGUMENTS(calls.__next__)
        self.address = ctypes.c_void_p.from_buffer(self._pointer).value


def _calls(
    function: Callable[[Vector], Any], next_point: Callable[[], Vector], result: Any, errors: list[BaseException]
) -> Iterator[None]:
    try:
        while True:
            yield
            value = function(next_point())
            result[0] = value if isinstance(value, float) else as_value(value, 1)
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
    yield
