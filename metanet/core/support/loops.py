"""Compiling a plugin's search loop around a problem's compiled functions."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.held_signals import HeldSignals
from metanet.core.support.jit import compiled

Loop = Callable[..., None]


class _Pointer(numba.types.WrapperAddressProtocol):
    """A compiled function as an argument. Passing the function itself looks its address up again on every call."""

    def __init__(self, function: Any) -> None:
        self._signature = internals.compiled_signatures(function)[0]
        self._address = internals.function_address(function, self._signature)

    def __wrapper_address__(self) -> int:
        return self._address

    def signature(self) -> Any:
        return self._signature


class NotCompilable(MetanetError):
    """numba cannot compile a search loop, or cannot take its arguments."""


class LoopCompiler:
    """Runs `loop(*functions, cache, n, *state)`. They go in as pointers, so one cached copy serves every problem."""

    def __init__(self, *functions: Any, **options: Any) -> None:
        self._pointers, self._options = tuple(map(_Pointer, functions)), options
        self._kernels: dict[Any, Any] = {}

    def run(self, loop: Loop, cache: Any, n: int, state: tuple[Any, ...], signals: HeldSignals) -> None:
        """Holds `signals` until the loop ends, unless a callback releases them sooner."""
        key = loop, *map(_kind, state)
        try:
            if key not in self._kernels:
                signature = numba.void(*map(numba.typeof, (*self._pointers, cache, n, *state)))
                function = getattr(loop, "py_func", loop)
                self._kernels[key] = compiled(function, signature, boundscheck=True, **self._options)
            kernel = self._kernels[key]
            entry = _entry_point(kernel.current(), kernel)
        except Exception as error:  # numba has no one class for what it cannot compile.
            name = getattr(loop, "__name__", loop)
            raise NotCompilable(f"numba cannot compile the search loop {name}: {error}") from error
        try:
            signals.hold()
            entry(*self._pointers, cache, n, *state)
        finally:
            signals.release()


@lru_cache(maxsize=256)
def _entry_point(dispatcher: Any, kernel: Any) -> Callable[..., None]:
    return internals.entry_point(dispatcher, kernel.signature.args)


def misuse_of(loop: Loop) -> MetanetError:
    return MetanetError(f"{loop.__name__} named a member or index that does not exist, or accepted without a trial.")


def _kind(item: Any) -> Any:
    """Stands for numba's type, which takes longer to find than a thousand small moves."""
    if isinstance(item, tuple):
        return type(item), *map(_kind, item)
    return internals.array_kind(item) if isinstance(item, np.ndarray) else type(item)
