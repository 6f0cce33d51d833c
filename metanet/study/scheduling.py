"""Where runs are performed: in this process, in a pool of processes, or on a Dask cluster."""

import pickle
import threading
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext
from functools import cache

import cloudpickle

from metanet.core.support.errors import MetanetError
from metanet.core.support.garbage import collect_if_grown, collect_seldom
from metanet.core.support.processes import map_unordered, usable_processes
from metanet.core.support.workers import usable_cores
from metanet.study.experiment import Experiment
from metanet.study.records import RunPlan, RunRecord
from metanet.study.single_run import failure, perform

Task = tuple[int, RunPlan]  # which experiment, and which of its runs
Finished = Generator[tuple[Task, RunRecord], None, None]

_CONNECT_SECONDS = 10
_DIED = "The process died during this run, perhaps for lack of memory."

# In a pool's worker, the packed experiments that it was sent when it started.
_received = b""
# Runs on the threads of one Dask worker would wait for each other's Python code, at the cost of their own time limits.
_timed_run = threading.RLock()


def perform_all(
    experiments: Sequence[Experiment],
    tasks: list[Task],
    jobs: int | None,
    scheduler: str | None,
    notify: Callable[[str], None],
    meanwhile: Callable[[], None],
) -> Finished:
    """Each task with its record, as soon as it ends. Closing the generator abandons the rest.

    `meanwhile` is called if this process has a pool to wait for.
    """
    if scheduler is not None:
        return _on_cluster(experiments, tasks, scheduler, notify)
    processes = usable_processes(min(jobs or usable_cores(), len(tasks)))
    if processes > 1:
        try:
            return _in_pool(_packed(experiments), tasks, processes, meanwhile)
        except MetanetError as error:
            if jobs is not None:
                raise
            notify(f"{error} The runs are done one at a time.")
    return (_perform(task, experiments) for task in tasks)


def _perform(task: Task, experiments: Sequence[Experiment] | None = None) -> tuple[Task, RunRecord]:
    experiment = (experiments or _unpacked())[task[0]]
    with nullcontext() if experiment.seconds is None else _timed_run:
        record = perform(experiment, task[1])
    collect_if_grown()
    return task, record


@cache
def _unpacked() -> list[Experiment]:
    """The experiments that this worker was sent. They load on first use: an error at start would look like a crash."""
    try:
        return pickle.loads(_received)
    except Exception as error:
        raise MetanetError(f"Another process cannot load a problem or algorithm: {error!r}. Use one job.") from error


def _packed(experiments: Sequence[Experiment]) -> bytes:
    try:
        return cloudpickle.dumps(list(experiments))
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise MetanetError(f"A problem or algorithm cannot be sent to another process: {error}.") from error


def _in_pool(packed: bytes, tasks: list[Task], processes: int, meanwhile: Callable[[], None]) -> Finished:
    waiting = dict.fromkeys(tasks)

    def attempt(batch: list[Task]) -> Finished:
        with map_unordered(_perform, batch, processes, _receive, packed) as finished:
            meanwhile()
            for task, record in finished:
                del waiting[task]
                yield task, record

    while waiting:
        try:
            yield from attempt(list(waiting))
        except BrokenExecutor:
            # One dying process takes the pool with it. Each run that was under way is retried alone, to find which.
            for suspect in list(waiting)[:processes]:
                try:
                    yield from attempt([suspect])
                except BrokenExecutor:
                    del waiting[suspect]
                    yield suspect, failure(_DIED)


def _receive(packed: bytes) -> None:
    global _received
    _received = packed
    collect_seldom()


def _on_cluster(
    experiments: Sequence[Experiment], tasks: list[Task], address: str, notify: Callable[[str], None]
) -> Finished:
    packed = _packed(experiments)
    try:
        import distributed
    except ImportError as error:
        raise MetanetError("A scheduler needs Dask: install metanet with its `dask` extra.") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MetanetError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    with closing(client):
        start = f"dask worker {address} --nworkers -1 --nthreads 1"
        if not (threads := client.nthreads()):
            notify(f"Waiting for a worker. Start one with: {start}")
        elif max(threads.values()) > 1 and any(experiment.seconds is not None for experiment in experiments):
            notify(f"A worker does one timed run at a time, whatever its threads. To use every core: {start}")
        # Unlike scattered data, a task's result survives the loss of every worker. Each worker fetches it once.
        with warnings.catch_warnings(action="ignore"):  # that the task is large
            loaded = client.submit(pickle.loads, packed, pure=False)
        futures = dict(zip(client.map(_perform, tasks, experiments=loaded, pure=False), tasks, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker:
                if loaded.status == "error":
                    raise MetanetError("The cluster's workers die as they load the data.") from None
                yield futures[future], failure(_DIED)
            except Exception as error:
                raise MetanetError(
                    f"The cluster at {address} failed: {type(error).__name__}: {error}. "
                    "Its workers need the same metanet and plugins as this machine."
                ) from error
