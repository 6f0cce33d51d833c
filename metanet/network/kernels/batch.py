"""Scoring whole weight vectors, and dropping a candidate as soon as it has lost.

A batch is cut into numbered tasks, which `scheduler.py` shares among threads. Each tile's loss is stored, and they are
added in one order, so which thread scored a tile, and when a loser was dropped, never changes a value.
"""

from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.jit import jit
from metanet.core.support.workers import Workers
from metanet.network import costs
from metanet.network.kernels import scheduler
from metanet.network.kernels.forward import (
    CACHED_BYTES,
    copy_tally,
    counted_loss,
    finish_tile,
    forward,
    load_weights,
    prefetch_tile,
)
from metanet.network.kernels.lanes import (
    SLOT,
    WIDTH,
    doubles,
    floats,
    helper,
    inlined,
    ints,
    load,
    longs,
    store,
    view_as,
)
from metanet.network.kernels.layout import Layout, as_table, slots
from metanet.network.kernels.lookups import Lookups, as_lookups, first_sums, prepare_shares

# Candidates scored together. Each tile is read once for all of them.
_GROUP = 64
# Fewer are scored together where their shares of look-ups would take more than this.
_SHARE_BYTES = 3 * 2**18
_CANDIDATES_PER_REORDER = 2048
_NO_CUTOFF = np.full(_GROUP, np.inf)

_JOB = np.dtype(
    [
        (name, np.int64)
        for name in (
            "singles",  # the first candidates, which are a task each
            "run",  # the other tasks are all the other candidates, on this many tiles
            *("table", "lookups", "cutoff", "visits", "count", "threads"),
            "results",  # float64 (count, 3): the value (at first the penalty), the counted loss and the summed loss
            "losses",  # float32 (count, tiles)
            "weights",  # float32 (count, dim)
            "shares",  # for each candidate, as in `lookups.py`
            "scratch",  # for each thread: a record; then for each candidate a running total, a list entry and a tally
            "scratch_bytes",
        )
    ]
)
_as_job = view_as(numba.from_dtype(_JOB))
assert _JOB.itemsize <= scheduler.JOB_BYTES


@inlined
def _running(job: Any, thread: int) -> int:
    return job.scratch + thread * job.scratch_bytes + as_table(job.table).record_bytes


@inlined
def _tally(job: Any, thread: int, candidate: int) -> int:
    return _running(job, thread) + 8 * (2 * job.count + candidate * as_table(job.table).tally_size)


@inlined
def _list_alive(job: Any, thread: int, first: int, end: int) -> int:
    """Lists the candidates that may still beat their cutoff. Other threads' totals may be stale, but only too low."""
    table, alive, listed = as_table(job.table), longs(_running(job, thread) + 8 * job.count), 0
    alone = first < job.singles or job.run >= table.tiles
    for candidate in range(first, end):
        least = 0.0
        for other in range(thread if alone else 0, thread + 1 if alone else job.threads):
            least += doubles(_running(job, other))[candidate]
        least = least * table.sum_share + doubles(job.results)[3 * candidate]
        if table.cost_only_grows and alone and thread == 0:  # only the first thread's tally starts from perfect
            least += counted_loss(table, _tally(job, thread, candidate))
        alive[listed] = candidate
        # The margin covers the order of addition, so that only a true loser is ever dropped.
        listed += not least * (1 - 1e-9) > doubles(job.cutoff)[candidate]
    return listed


@inlined
def _score_tile(job: Any, candidate: int, tile: int, record: int, tally: int) -> float:
    table, lookups = as_table(job.table), as_lookups(job.lookups)
    weights = job.weights + 4 * candidate * table.dim
    if lookups.groups:
        first_sums(table, lookups, weights, job.shares + candidate * lookups.share_bytes, tile, record)
    return finish_tile(table, weights, tile, record, tally, np.int64(lookups.groups > 0))


@helper
def _run_tasks(address: int, thread: int) -> None:
    job = _as_job(address)
    while True:
        task = scheduler.claim_task(address)
        if task < 0:
            return
        table, count, losses = as_table(job.table), job.count, floats(job.losses)
        tiles, record, running = table.tiles, job.scratch + thread * job.scratch_bytes, _running(job, thread)
        first, end, start, run = task, task + 1, 0, tiles
        if task >= job.singles:
            first, end, start, run = job.singles, count, (task - job.singles) * job.run, job.run
        scheduler.wait_for_inputs(address, end)
        for place in range(start, min(start + run, tiles)):
            tile, alive = np.int64(ints(job.visits)[place]), _list_alive(job, thread, first, end)
            if not alive:
                break
            following = np.int64(ints(job.visits)[min(place + 1, tiles - 1)])
            for position in range(alive):
                prefetch_tile(table, following, position, alive)
                candidate = longs(running)[count + position]
                loss = _score_tile(job, candidate, tile, record, _tally(job, thread, candidate))
                losses[candidate * tiles + tile] = loss
                doubles(running)[candidate] += loss
        scheduler.finish_task(address)


@jit
def _help(queue: NDArray[np.int64], thread: int) -> None:
    address = np.int64(queue.ctypes.data)
    while scheduler.wait_for_tasks(address):
        _run_tasks(address, thread)


@jit
def _score(
    table_address: int,
    lookups_address: int,
    points: Points,
    cutoff: Values,
    visits: Any,
    results: Points,
    queue: Any,
    threads: int,
    task_tiles: int,
) -> None:
    """Posts the job on `queue`, or with one thread on a private queue.

    `task_tiles` is how many tiles of one candidate are worth a task.
    Any rows of `results` after the candidates' receive each tile's loss, summed over the candidates.
    """
    table, lookups, count = as_table(table_address), as_lookups(lookups_address), len(points)
    dim, tiles = table.dim, table.tiles
    scratch_bytes = table.record_bytes + (8 * count * (2 + table.tally_size) + SLOT - 1) // SLOT * SLOT
    aligned_bytes = threads * scratch_bytes + count * lookups.share_bytes
    memory = np.empty((scheduler.QUEUE_BYTES + SLOT + aligned_bytes) // 4 + count * (tiles + dim), np.float32)
    address = np.int64(queue.ctypes.data if threads > 1 else memory.ctypes.data)
    job = _as_job(address)
    job.table, job.count, job.threads, job.scratch_bytes = table_address, count, threads, scratch_bytes
    job.cutoff, job.visits, job.results = cutoff.ctypes.data, visits.ctypes.data, results.ctypes.data
    job.scratch = (np.int64(memory.ctypes.data) + scheduler.QUEUE_BYTES + SLOT - 1) // SLOT * SLOT
    job.lookups, job.shares = lookups_address, job.scratch + threads * scratch_bytes
    job.losses = job.scratch + aligned_bytes
    job.weights = job.losses + 4 * count * tiles
    # Each thread can go through a cached table for candidates of its own. The last are shared, to finish together.
    # Going by candidate also keeps its shares in the nearest cache.
    by_candidate = (threads > 1 or lookups.groups > 0) and tiles * table.x_bytes <= CACHED_BYTES
    job.singles = max(0, count - threads + 1) if by_candidate else 0
    job.run = tiles if threads == 1 else 1 + task_tiles // (count - job.singles)
    losses = floats(job.losses)
    for index in range(count * tiles):
        losses[index] = np.inf  # what a dropped candidate is left with
    for thread in range(threads):
        for index in range(count * (2 + table.tally_size)):
            longs(_running(job, thread))[index] = 0
    for candidate in range(count):
        copy_tally(table, table.perfect_tally, _tally(job, np.int64(0), candidate))

    # Only this thread reads the points. They stay in its cache, where the optimizer will next change them.
    scheduler.post_tasks(address, job.singles + (tiles + job.run - 1) // job.run)
    for candidate in range(count):
        point, weights = np.int64(points.ctypes.data) + 8 * candidate * dim, job.weights + 4 * candidate * dim
        results[candidate, 0] = load_weights(table, point, weights)
        prepare_shares(table, lookups, weights, job.shares + candidate * lookups.share_bytes)
        scheduler.set_inputs_ready(address, candidate + 1)
    _run_tasks(address, np.int64(0))
    scheduler.wait_until_finished(address)

    for candidate in range(count):
        summed = 0.0
        for tile in range(tiles):
            summed += losses[candidate * tiles + tile]
        tally = _tally(job, np.int64(0), candidate)
        for thread in range(1, threads):
            for index in range(table.tally_size):
                longs(tally)[index] += longs(_tally(job, thread, candidate))[index]
        counted = counted_loss(table, tally) if table.tally_size else 0.0
        value = results[candidate, 0] + counted + summed * table.sum_share
        results[candidate, 0] = np.inf if value > cutoff[candidate] else value
        results[candidate, 1], results[candidate, 2] = counted, summed
    for tile in range(min(tiles, len(results) - count)):
        results[count + tile, 0] = 0.0
        for candidate in range(count):
            results[count + tile, 0] += losses[candidate * tiles + tile]
    memory[0] = 0  # keeps the buffer alive until here


@jit
def _outputs(address: int, point: Values, weights: NDArray[np.float32], record: Any, out: NDArray[np.float32]) -> None:
    table = as_table(address)
    load_weights(table, np.int64(point.ctypes.data), np.int64(weights.ctypes.data))
    for tile in range(table.tiles):
        start = np.int64(record.ctypes.data)
        forward(table, np.int64(weights.ctypes.data), tile, start, np.int64(0))
        for output in range(table.outputs):
            store(np.int64(out.ctypes.data), tile * table.outputs + output, load(start, table.output_slot + output))


class Scorer:
    """Scores batches on one table. It holds no scratch space, so threads can share it."""

    def __init__(self, table: Layout) -> None:
        self.table = table
        self._tiles = table.rows.count
        self._tile_cost = costs.products(table.architecture.dim, WIDTH)
        self._tiles_per_task = int(costs.WORTH_A_TASK / self._tile_cost)
        self._until_reorder = 0

    @cached_property
    def _lookups(self) -> Lookups:
        """Made at the first score, since a gradient method may never ask for one."""
        return Lookups(self.table)

    @cached_property
    def _most_together(self) -> int:
        return min(_GROUP, _SHARE_BYTES // max(1, self._lookups.share_bytes))

    def score(self, points: Points, cutoff: Values | None = None, workers: Workers | None = None) -> Points:
        """(n, 3): each point's value, its counted loss and its summed loss."""
        count = len(points)
        if count > self._most_together:
            return self._score_in_groups(points, cutoff, workers)
        if cutoff is not None and count:
            if self._until_reorder <= 0:
                self._until_reorder = _CANDIDATES_PER_REORDER
                self._visit_hardest_first(points, workers)
            self._until_reorder -= count
        return self._run(points, _NO_CUTOFF if cutoff is None else cutoff, np.empty((count, 3)), workers)

    def _score_in_groups(self, points: Points, cutoff: Values | None, workers: Workers | None) -> Points:
        results = []
        for start in range(0, len(points), self._most_together):
            group = slice(start, start + self._most_together)
            results.append(self.score(points[group], None if cutoff is None else cutoff[group], workers))
        return np.concatenate(results)

    def _run(self, points: Points, cutoff: Values, results: Points, workers: Workers | None) -> Points:
        queue, threads = scheduler.NO_QUEUE, 1
        if workers is not None and len(points) * self._tiles * self._tile_cost > costs.WORTH_A_THREAD:
            queue, threads = scheduler.start_helpers(workers, _help)
        table, lookups = self.table, self._lookups
        _score(
            table.address, lookups.address, points, cutoff, table.visits, results, queue, threads, self._tiles_per_task
        )
        return results

    def output_sums(self, point: Values) -> NDArray[np.float32]:
        """The output units' sums, (rows, outputs), in the rows' own order."""
        table, architecture = self.table, self.table.architecture
        out = slots(self._tiles, architecture.sizes[-1])
        _outputs(table.address, point, np.empty(architecture.dim, np.float32), slots(table.record_slots), out)
        sums = np.empty((len(table.rows.order), architecture.sizes[-1]), np.float32)
        sums[table.rows.order] = out.transpose(0, 2, 1).reshape(-1, sums.shape[1])[: len(sums)]
        return sums

    def _visit_hardest_first(self, points: Points, workers: Workers | None) -> None:
        """Orders the tiles by the loss that they add for their cost, on a few typical candidates."""
        typical, shape = points[:: max(1, len(points) // 4)].copy(), self.table.architecture
        losses = self._run(typical, _NO_CUTOFF, np.empty((len(typical) + self._tiles, 3)), workers)[len(typical) :, 0]
        unused = shape.sizes[0] - np.diff(self.table.rows.inputs_in_start)
        self.table.visits = np.argsort(-losses / costs.sparse_row(shape, unused)).astype(np.int32)
