"""Sharing a job's numbered tasks among threads, within compiled code and without the GIL.

A *queue* is a block of memory: a description of the job, which is the caller's to lay out, and then counters. The
calling thread posts the tasks, runs all that it can claim, and waits for the rest. Helper threads watch the queue and
claim what they can. A helper may read the job only between claiming a task and finishing it.
"""

from concurrent.futures import Future
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from metanet.core.support.workers import Workers, usable_cores
from metanet.network.kernels.lanes import inlined, longs

Queue = NDArray[np.int64]

JOB_BYTES, QUEUE_BYTES = 248, 640
# The offsets of the counters. Each that changes during a job has a cache line of its own.
_POSTED, _UNCLAIMED, _INPUTS_READY, _FINISHED = JOB_BYTES, 256, 384, 512
# About a millisecond: how long a helper watches for the next job. Waking it costs as much as a tenth of a batch.
_POLLS = 4_000_000
#: For a kernel's argument, where it works alone.
NO_QUEUE = np.zeros(QUEUE_BYTES // 8, np.int64)
_WHOLE = ir.IntType(64)


def _updating(operation: str) -> Any:
    @intrinsic
    def update(_: Any, address: Any, operand: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, builder.inttoptr(args[0], _WHOLE.as_pointer()), args[1], "acq_rel")

        return types.int64(types.int64, types.int64), emit

    return update


# Each changes the int64 at an address, and returns what it held before.
_atomic_add, _atomic_set = _updating("add"), _updating("xchg")


@intrinsic
def _atomic_read(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(args[0], _WHOLE.as_pointer()), "acquire", 8, typ=_WHOLE)

    return types.int64(types.int64), emit


@inlined
def post_tasks(queue: int, count: int) -> None:
    longs(queue + _INPUTS_READY)[0] = longs(queue + _FINISHED)[0] = 0
    longs(queue + _POSTED)[0] = count
    _atomic_set(queue + _UNCLAIMED, count)


@inlined
def claim_task(queue: int) -> int:
    """The number of a task that is now this thread's, or −1 if none is left."""
    left = _atomic_add(queue + _UNCLAIMED, -1)
    return longs(queue + _POSTED)[0] - left if left > 0 else -1


@inlined
def finish_task(queue: int) -> None:
    _atomic_add(queue + _FINISHED, 1)


@inlined
def set_inputs_ready(queue: int, count: int) -> None:
    """Lets helpers start on the first inputs while the caller prepares the others."""
    _atomic_set(queue + _INPUTS_READY, count)


@inlined
def wait_for_inputs(queue: int, count: int) -> None:
    while _atomic_read(queue + _INPUTS_READY) < count:
        pass


@inlined
def wait_until_finished(queue: int) -> None:
    while _atomic_read(queue + _FINISHED) < longs(queue + _POSTED)[0]:
        pass


@inlined
def wait_for_tasks(queue: int) -> bool:
    """Whether a task was posted before the helper should go back to sleep."""
    polls = 0
    while polls < _POLLS and _atomic_read(queue + _UNCLAIMED) <= 0:
        polls += 1
    return polls < _POLLS


class _Helpers:
    def __init__(self, threads: int) -> None:
        # More threads than cores would only watch while others wait for their turn.
        self.threads = min(threads, usable_cores())
        self.queue = NO_QUEUE.copy()
        self.running: dict[int, Future[None]] = {}


_helpers: WeakKeyDictionary[Workers, _Helpers] = WeakKeyDictionary()


def start_helpers(workers: Workers, kernel: Any) -> tuple[Queue, int]:
    """Sees that `kernel(queue, thread)` runs on each other thread. Returns the queue and the number of threads."""
    if workers.threads == 1:
        return NO_QUEUE, 1
    if (helpers := _helpers.get(workers)) is None:
        helpers = _helpers[workers] = _Helpers(workers.threads)
        kernel.compile((numba.typeof(helpers.queue), numba.int64))
    for thread in range(1, helpers.threads):
        if thread not in helpers.running or helpers.running[thread].done():
            helpers.running[thread] = workers.start(kernel, helpers.queue, thread)
    return helpers.queue, helpers.threads
