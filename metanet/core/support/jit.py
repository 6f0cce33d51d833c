"""Compiling with numba, which is imported only when a kernel is first needed."""

import inspect
import time
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

_timers: list[Any] = []


def compiled(function: Callable[..., Any], signature: Any = None, **options: Any) -> Any:
    """`function` compiled by numba: serial, without the GIL, and cached on disk where a folder is writable."""
    import numba

    if not _timers:
        _timers.append(numba.core.event.TimingListener())
        numba.core.event.register("numba:compiler_lock", _timers[0])
    # Python's error model checks each division, which blocks SIMD.
    options = {"nogil": True, "error_model": "numpy"} | options
    # numba's cache notices edits to a function's own file only, but kernels inline their neighbours' code.
    stamped = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    stamped.__qualname__ = f"{function.__qualname__}_{_stamp(Path(inspect.getfile(function)).parent)}"
    try:
        return numba.njit(signature, cache=True, **options)(stamped)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        return numba.njit(signature, **options)(stamped)


def clock() -> float:
    """Seconds on a clock that stands still while numba compiles, so that a first run is not short of time."""
    return time.perf_counter() - sum(timer.duration for timer in _timers if timer.done)


def compiling() -> bool:
    if not _timers:
        return False
    from numba.core.compiler_lock import global_compiler_lock

    return global_compiler_lock.is_locked()


@cache
def _stamp(folder: Path) -> str:
    neighbours = folder.glob("*.py") if (folder / "__init__.py").exists() else []
    core = Path(__file__).parents[1]
    files = [*neighbours, *(core / name for name in ("support/jit.py", "optimizers/moves.py", "support/noise.py"))]
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in sorted(files))):08x}"
