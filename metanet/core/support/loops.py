"""Compiling a plugin's search loop around a problem's compiled functions."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from metanet.core.support import internals
from metanet.core.support.errors import MetanetError
from metanet.core.support.jit import compiled


class _Pointer(numba.types.WrapperAddressProtocol):
    """A compiled function as an argument. Passing the function itself looks its address up again on every call."""

    def __init__(self, function: Any) -> None:
        self._signature = internals.compiled_signatures(function)[0]
        self._address = internals.function_address(function, self._signature)

    def __wrapper_address__(self) -> int:
        return self._address

    def signature(self) -> Any:
        return self._signature


class LoopCompiler:
    """Runs `loop(*functions, address, n, *state)`. They go in as pointers, so one cached copy serves every problem."""

    def __init__(self, *functions: Any) -> None:
        self._pointers = tuple(map(_Pointer, functions))
        self._kernels: dict[Any, Any] = {}

    def run(self, loop: Callable[..., None], address: int, n: int, *state: Any) -> None:
        key = loop, *map(_kind, state)
        try:
            if key not in self._kernels:
                signature = numba.void(*map(numba.typeof, (*self._pointers, address, n, *state)))
                self._kernels[key] = compiled(getattr(loop, "py_func", loop), signature, boundscheck=True)
            kernel = self._kernels[key]
            entry = internals.entry_point(kernel.current(), kernel.signature.args)
        except numba.NumbaError as error:
            raise MetanetError(f"numba cannot compile the search loop {loop.__name__}: {error}") from error
        entry(*self._pointers, address, n, *state)


def _kind(item: Any) -> Any:
    """Stands for numba's type, which takes longer to find than a thousand small moves."""
    if isinstance(item, tuple):
        return type(item), *map(_kind, item)
    return internals.array_kind(item) if isinstance(item, np.ndarray) else type(item)
