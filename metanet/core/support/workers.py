"""The threads, or the user's executor, that a run may spread its work over."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np

from metanet.core.support.jit import clock

#: Seconds over which a speed is measured. An evaluation of five times this dwarfs what any thread costs.
WINDOW = 0.01


def usable_cores() -> int:
    from joblib import cpu_count  # It allows for affinity and for a container's quota.

    return cpu_count()


class Workers:
    """`threads` counts the calling thread. It is 1 while more do not pay, so read it at each use."""

    def __init__(self, threads: int = 1, executor: Executor | None = None) -> None:
        self.threads = self._most_threads = threads
        self.executor = executor
        #: Whether a task has gone to another process, whose code or data may be older than this one's.
        self.may_be_stale = False
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="metanet")
        self._start: tuple[int, float, float] | None = None
        #: Seconds an evaluation on all threads, while one thread is being timed against that. Otherwise 0.
        self._threaded_pace = 0.0
        #: Seconds until the next choice, and by how many comparisons the threads lead, from -6 to 5.
        self._turn, self._lead = WINDOW, 0

    def __bool__(self) -> bool:
        """Whether there is anything to spread work over at present."""
        return self.threads > 1 or self.executor is not None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Results in order, from the user's executor if there is one."""
        if self.executor is None:
            return self._pool.map(function, items)
        if isinstance(self.executor, ProcessPoolExecutor):
            function = _picklable(function)
        return self.executor.map(_Task(function, self), items)

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """A piece for each thread or, for an executor, for each row."""
        return np.array_split(rows, len(rows) if self.executor else min(self.threads, len(rows)))

    def start(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Runs a task on one of the threads."""
        return self._pool.submit(task, *arguments)

    def share(self, task: Callable[[int], Any], count: int) -> None:
        """Runs task(0) to task(count - 1) side by side. Waking a thread is slow, so the caller takes the first."""
        others = [self._pool.submit(task, index) for index in range(1, count if self.threads > 1 else 1)]
        try:
            for index in range(count - len(others)):
                task(index)
        except BaseException:
            wait(others)
            raise
        for index, other in enumerate(others, 1):
            if other.cancel():
                task(index)
            else:
                other.result()

    def adapt(self, evaluations: int) -> None:
        """Chooses between one thread and all, given the run's count so far. No result depends on the choice.

        Threads that keep their cores busy go on. Otherwise, as on a busy machine or under the GIL, the two ways are
        timed in turn, and the one in the lead then runs for a time that doubles with its lead.
        """
        now = evaluations, clock(), time.process_time()
        self._start = start = self._start or now
        done, seconds, cpu_seconds = (after - before for after, before in zip(now, start, strict=True))
        if self.executor or seconds < self._turn:
            return
        self._start, pace = now, seconds / done
        if self.threads > 1:
            if cpu_seconds < 1.5 * seconds and pace < 5 * WINDOW:
                self.threads, self._threaded_pace = 1, pace
            self._turn = WINDOW
        elif self._threaded_pace:
            threads_won = self._threaded_pace < 0.8 * pace
            self._lead = min(self._lead + 1, 5) if threads_won else max(self._lead - 3, -6)
            self.threads = self._most_threads if self._lead > 0 else 1
            self._threaded_pace, self._turn = 0.0, 2 * WINDOW * 2 ** abs(self._lead)
        else:
            self.threads, self._turn = self._most_threads, WINDOW

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def spread(function: Callable[[Any], Any], items: Iterable[Any], workers: Workers | None) -> list[Any]:
    """The function's result for each item, from the workers if there are any."""
    return [function(item) for item in items] if workers is None else list(workers.map(function, items))


class _Task:
    """A function that tells its `Workers` when it is pickled, which is how any executor sends one away."""

    def __init__(self, function: Callable[[Any], Any], workers: Workers) -> None:
        self.function, self.workers = function, workers

    def __call__(self, item: Any) -> Any:
        return self.function(item)

    def __reduce__(self) -> tuple[Any, ...]:
        self.workers.may_be_stale = not getattr(self.workers.executor, "is_fresh", False)
        return partial, (self.function,)


def _picklable(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    try:
        pickle.dumps(function)
    except (pickle.PicklingError, AttributeError):  # A lambda or a local function has to travel as code.
        from joblib import wrap_non_picklable_objects

        return wrap_non_picklable_objects(function)
    return function
