"""Pools of worker processes, for `evolve` and for studies.

They are joblib's, which unlike Python's own need no `__main__` guard. Their workers ignore Ctrl-C, which is the
parent's to handle, and end when the parent does, even if it is killed.
"""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any


def usable_processes(wanted: int) -> int:
    """`wanted`, or 1 where no process can be started, as inside a daemon process."""
    import joblib

    with joblib.parallel_config(backend="loky"):
        return joblib.effective_n_jobs(wanted)


@contextmanager
def process_executor(processes: int) -> Iterator[Executor]:
    """A pool for many short batches, each of which is waited for. Leaving the block kills its workers."""
    import joblib  # noqa: F401  (waits for another thread's import of it, which the submodule's would not)
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(os.getpid(),))
    pool.is_fresh = True  # `Workers` need not doubt that they run today's code.
    try:
        with _ctrl_c_blocked():
            pool.submit(os.getpid)  # The first task starts the workers.
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def map_unordered(
    function: Callable[[Any], Any], items: Iterable[Any], processes: int, setup: Callable[[bytes], None], data: bytes
) -> Iterator[Iterator[Any]]:
    """Starts a pool on a long list of items, and gives their results as they end. Leaving the block abandons the rest.

    Each worker first calls `setup(data)`. If one dies, the results raise `BrokenExecutor`.
    """
    import joblib

    # `Parallel` hands out a few items at a time, and shares the cores among the workers' BLAS threads.
    start = {"initializer": _start_worker, "initargs": (os.getpid(), setup, data)}
    with joblib.Parallel(processes, backend="loky", return_as="generator_unordered", batch_size=1, **start) as pool:
        with _ctrl_c_blocked():
            results = pool(joblib.delayed(function)(item) for item in items)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns that tasks were cancelled.
                results.close()


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Processes started inside inherit the block, which covers their second of imports before `_start_worker`."""
    from multiprocessing import resource_tracker

    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int, setup: Callable[[bytes], None] | None = None, data: bytes = b"") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group.
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    if setup is not None:
        setup(data)


def _exit_with_parent(parent: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
