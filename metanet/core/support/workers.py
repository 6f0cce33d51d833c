"""The threads, or the user's executor, that a run may spread its work over."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any


def usable_cores() -> int:
    from joblib import cpu_count  # It allows for affinity and for a container's quota.

    return cpu_count()


class Workers:
    """`threads` counts the calling thread."""

    def __init__(self, threads: int = 1, executor: Executor | None = None) -> None:
        self.threads = threads
        self.executor = executor
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="metanet")

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Results in order, from the user's executor if there is one."""
        return (self.executor or self._pool).map(function, items)

    def start(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Runs a task on one of the threads."""
        return self._pool.submit(task, *arguments)

    def share(self, task: Callable[[int], Any], count: int) -> None:
        """Runs task(0) to task(count - 1) side by side. The caller takes the first, since waking a thread is slow."""
        others = [self._pool.submit(task, index) for index in range(1, count)]
        try:
            task(0)
        except BaseException:
            wait(others)
            raise
        for other in others:
            other.result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
