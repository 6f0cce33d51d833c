"""Linear algebra whose last bit does not depend on the machine's number of cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_lock = threading.Lock()
_limits: list[Any] = []


@lru_cache(maxsize=1)
def _controller(loaded_modules: int) -> Any:
    """Looking for BLAS libraries takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Holds NumPy's matrix routines to one thread, so that a seeded run repeats on any number of cores."""
    # The limit is the whole process's, so of several threads inside, the last to leave lifts it.
    with _lock:
        _limits.append(None if _limits else _controller(len(sys.modules)).limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) is not None:
                limit.restore_original_limits()
