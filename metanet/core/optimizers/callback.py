"""Calling a Python function from a compiled loop, with its exceptions and Ctrl-C intact.

ctypes prints and drops whatever a callback raises, and Ctrl-C can strike on a function's first line, before any `try`.
So the callback resumes a generator, which is always inside its `try`.
"""

import ctypes
from collections.abc import Callable, Generator
from typing import Any

from metanet.core.problems.arrays import Values, Vector, as_value

_NO_ARGUMENTS = ctypes.PYFUNCTYPE(None)


class Callback:
    """A C function at `address` that sets `result[0]` to `function(point)`, given a copy of `point`. Call `close`.

    Its first call also runs `prepare`. After an exception, which `errors` then holds, it leaves `result` alone.
    """

    def __init__(
        self, function: Callable[[Vector], Any], point: Vector, result: Values, prepare: Callable[[], None]
    ) -> None:
        self.errors: list[BaseException] = []
        calls = _calls(function, point.copy, result.data, prepare, self.errors)
        next(calls)
        self.close = calls.close
        self._pointer = _NO_ARGUMENTS(calls.__next__)
        self.address = ctypes.c_void_p.from_buffer(self._pointer).value


def _calls(
    function: Callable[[Vector], Any],
    next_point: Callable[[], Vector],
    result: Any,
    prepare: Callable[[], None],
    errors: list[BaseException],
) -> Generator[None, None, None]:
    try:
        yield
        prepare()
        while True:
            value = function(next_point())
            result[0] = value if isinstance(value, float) else as_value(value, 1)
            yield
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
    yield
    yield  # The exception may have come after the value, so that the loop learns of it only from one more call.
