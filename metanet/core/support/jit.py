"""Compiling with numba, which is imported only when a kernel is first needed."""

import inspect
import time
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any

from metanet.core.support import internals
from metanet.core.support.fingerprints import digest

# Python's error model checks each division, which blocks SIMD.
_DEFAULTS = {"nogil": True, "error_model": "numpy"}
# Files of the core whose code is compiled into kernels in other folders.
_INLINED = ("evaluation/landing.py", "problems/compiled_function.py", "support/internals.py", "support/noise.py")
_timers: list[Any] = []


def compiled(function: Callable[..., Any], signature: Any = None, **options: Any) -> Any:
    """`function` compiled by numba at its first call: serial, without the GIL, and cached on disk.

    It may call plain Python functions, which are compiled too. When a global or closure variable that any of them
    reads has changed, it is compiled again, so pass what changes often as an argument.
    """
    return Kernel(function, signature, _DEFAULTS | options)


class Kernel(internals.DispatcherStandIn):
    """What `compiled` returns. numba freezes the values that a function reads, so this compiles a copy for each set."""

    def __init__(self, function: Any, signature: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self.signature = signature
        self._latest: tuple[Any, list[tuple[Callable[[], Any], Any]]] = None, [(lambda: "never compiled", None)]
        update_wrapper(self, function, updated=())

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        function = self.current()
        return function(*arguments, **keywords) if keywords else function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.py_func, self.signature, internals.options_of(self))

    def current(self) -> Any:
        """numba's compiled function for the values of this moment."""
        for read, value in self._latest[1]:
            if read() is not value:
                from metanet.core.support.frozen import Frozen

                options = internals.options_of(self)
                copy = Frozen(self.py_func, options)
                self._latest = jit(copy.function, self.signature, copy.key, **options), copy.watched
                break
        return self._latest[0]


def jit(function: Any, signature: Any = None, key: str | None = "", **options: Any) -> Any:
    """numba's own compiled function, for code whose globals never change. `key=None` keeps it out of the disk cache."""
    import numba

    if not _timers:
        _timers.append(internals.compile_timer())
    options = _DEFAULTS | options
    stamp = digest(key, options, _sources(Path(inspect.getfile(function)).parent))
    stamped = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    stamped.__qualname__ = f"{function.__qualname__}_{stamp[:16]}"
    try:
        return numba.njit(signature, cache=key is not None, **options)(stamped)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        return numba.njit(signature, **options)(stamped)


def clock() -> float:
    """Seconds on a clock that stands still while numba compiles, so that a first run is not short of time."""
    return time.perf_counter() - sum(timer.duration for timer in _timers if timer.done)


def compiling() -> bool:
    return bool(_timers) and internals.compiler_lock().is_locked()


@cache
def _sources(folder: Path) -> str:
    """numba's cache notices edits to a function's own file only, but kernels inline their neighbours' code."""
    neighbours = folder.glob("*.py") if (folder / "__init__.py").exists() else []
    core = Path(__file__).parents[1]
    files = [*neighbours, *(core / name for name in _INLINED)]
    return digest([file.read_text(encoding="latin-1") for file in sorted(files)])
