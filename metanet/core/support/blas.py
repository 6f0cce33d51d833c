"""Limits BLAS to one thread. With more, its rounding would depend on the machine's number of cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_lock = threading.Lock()
# An entry for each `serial_blas` block that is open. The first holds the limit, and the others are None.
_open_blocks: list[Any] = []


@lru_cache(maxsize=1)
def _controller(loaded_modules: int) -> Any:
    """Looking for BLAS libraries takes milliseconds, so the result is cached until another module is imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Holds NumPy's matrix routines to one thread, so that a seeded run repeats on any number of cores."""
    # The limit applies to the whole process, so the first thread to enter sets it, and the last to leave lifts it.
    with _lock:
        if _open_blocks:
            _open_blocks.append(None)
        else:
            _open_blocks.append(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _open_blocks.pop()
            if limit is not None:
                limit.restore_original_limits()
