"""When Python's garbage collector runs."""

import gc

# A collection takes longer than many a run, so it waits until the process has grown by this many bytes.
_GROWTH = 2**28
_collect_at = 0


def collect_seldom() -> None:
    """For metanet's own processes, where the collector would keep going over numba's and pandas' objects."""
    gc.set_threshold(100_000)


def collect_if_grown() -> None:
    """Frees finished runs.

    An optimizer that refers to itself, as one with a DEAP toolbox does, keeps its run's arrays until the collector
    comes by. That goes by the number of objects and not their size, so hundreds of large runs could pile up first.
    """
    import psutil

    global _collect_at
    process = psutil.Process()
    if process.memory_info().rss > _collect_at:
        if _collect_at:
            gc.collect()
        _collect_at = process.memory_info().rss + _GROWTH
