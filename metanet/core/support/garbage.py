"""Controls when Python's garbage collector runs."""

import gc

# A full collection can take longer than a short run, so it waits until the process has grown by this many bytes.
_GROWTH = 2**28
_collect_at = 0


def collect_seldom() -> None:
    """Raises the collector's threshold, in metanet's own processes: it wastes time on numba's and pandas' objects."""
    gc.set_threshold(100_000)


def collect_if_grown() -> None:
    """Runs the collector if the process's memory has grown enough since the last time. Call it between runs.

    An optimizer in a reference cycle, such as one with a DEAP toolbox, keeps its run's arrays until it is collected.
    Python's own trigger counts objects and not bytes, so hundreds of large runs could pile up first.
    """
    import psutil

    global _collect_at
    process = psutil.Process()
    if process.memory_info().rss > _collect_at:
        if _collect_at:
            gc.collect()
        _collect_at = process.memory_info().rss + _GROWTH
