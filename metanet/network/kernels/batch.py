"""Scoring whole weight vectors, and dropping a candidate as soon as it has lost.

A batch is a *job* of numbered tickets. The calling thread takes tickets until none is left, and any helper threads take
what they can. Each tile's loss is stored, and they are added in one order, so who scored which, and when a loser was
dropped, never changes a value.
"""

from concurrent.futures import Future
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.jit import compiled
from metanet.core.support.workers import Workers, usable_cores
from metanet.network.kernels.atomics import atomic_add, atomic_read, atomic_set
from metanet.network.kernels.forward import (
    CACHED_BYTES,
    copy_tally,
    counted_loss,
    forward,
    load_weights,
    prefetch_tile,
    score_tile,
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
from metanet.network.kernels.layout import Table, as_table, slots

# Candidates scored together. Each tile is read once for all of them.
_GROUP = 64
# Multiplications that are worth a ticket, and worth another thread.
_TICKET_WORK, _THREAD_WORK = 400_000, 2_000_000
# About a millisecond: how long a helper watches for the next job. Waking it costs as much as a tenth of a batch.
_WATCHES = 4_000_000
_CALLS_PER_REORDER = 64
_NO_CUTOFF = np.full(_GROUP, np.inf)

_JOB = np.dtype(
    [
        (name, np.int64)
        for name in (
            "tickets",
            "singles",  # the first candidates, which are a ticket each
            "run",  # the other tickets are all the other candidates, on this many tiles
            *("table", "cutoff", "visits", "count", "shares"),
            "results",  # float64 (count, 3): the value (at first the penalty), the counted loss and the summed loss
            "losses",  # float32 (count, tiles)
            "weights",  # float32 (count, dim)
            "desks",  # for each thread: a record; then for each candidate a running total, a list entry and a tally
            "desk_bytes",
        )
    ]
)
_as_job = view_as(numba.from_dtype(_JOB))
# After its fields come three shared counters, each on a cache line of its own.
_UNCLAIMED, _CONVERTED, _FINISHED, _JOB_WORDS = 256, 384, 512, 80


@inlined
def _running(job: Any, share: int) -> int:
    return job.desks + share * job.desk_bytes + as_table(job.table).record_bytes


@inlined
def _tally(job: Any, share: int, candidate: int) -> int:
    return _running(job, share) + 8 * (2 * job.count + candidate * as_table(job.table).tally_size)


@inlined
def _list_alive(job: Any, share: int, first: int, end: int) -> int:
    """Lists the candidates that may still beat their cutoff. Other threads' totals may be stale, but only too low."""
    table, alive, listed = as_table(job.table), longs(_running(job, share) + 8 * job.count), 0
    alone = first < job.singles or job.run >= table.tiles
    for candidate in range(first, end):
        least = 0.0
        for desk in range(share if alone else 0, share + 1 if alone else job.shares):
            least += doubles(_running(job, desk))[candidate]
        least = least * table.sum_share + doubles(job.results)[3 * candidate]
        if table.cost_only_grows and alone and share == 0:  # only the first desk's tally starts from perfect
            least += counted_loss(table, _tally(job, share, candidate))
        alive[listed] = candidate
        # The margin covers the order of addition, so that only a true loser is ever dropped.
        listed += not least * (1 - 1e-9) > doubles(job.cutoff)[candidate]
    return listed


@helper
def _take_tickets(address: int, share: int) -> None:
    """A thread may look at the job only while it holds a ticket: the caller frees it once all are finished."""
    job = _as_job(address)
    while True:
        left = atomic_add(address + _UNCLAIMED, -1)
        if left <= 0:
            return
        table, ticket, count, weights, losses = (
            as_table(job.table),
            job.tickets - left,
            job.count,
            job.weights,
            floats(job.losses),
        )
        dim, tiles, record, running = table.dim, table.tiles, job.desks + share * job.desk_bytes, _running(job, share)
        first, end, start, run = ticket, ticket + 1, 0, tiles
        if ticket >= job.singles:
            first, end, start, run = job.singles, count, (ticket - job.singles) * job.run, job.run
        while atomic_read(address + _CONVERTED) < end:
            pass
        for place in range(start, min(start + run, tiles)):
            tile, alive = np.int64(ints(job.visits)[place]), _list_alive(job, share, first, end)
            if not alive:
                break
            following = np.int64(ints(job.visits)[min(place + 1, tiles - 1)])
            for position in range(alive):
                prefetch_tile(table, following, position, alive)
                candidate = longs(running)[count + position]
                loss = score_tile(table, weights + 4 * candidate * dim, tile, record, _tally(job, share, candidate))
                losses[candidate * tiles + tile] = loss
                doubles(running)[candidate] += loss
        atomic_add(address + _FINISHED, 1)


@compiled
def _help(board: NDArray[np.int64], share: int) -> None:
    address, watched = np.int64(board.ctypes.data), 0
    while watched < _WATCHES:
        watched += 1
        if atomic_read(address + _UNCLAIMED) > 0:
            _take_tickets(address, share)
            watched = 0


@compiled
def _score(
    table_address: int, points: Points, cutoff: Values, visits: Any, results: Points, board: Any, shares: int
) -> None:
    """Posts the job on `board`, which helpers watch, or with one share on a board of its own.

    Any rows of `results` after the candidates' receive each tile's loss, summed over the candidates.
    """
    table, count = as_table(table_address), len(points)
    dim, tiles = table.dim, table.tiles
    desk_bytes = table.record_bytes + (8 * count * (2 + table.tally_size) + SLOT - 1) // SLOT * SLOT
    memory = np.empty(2 * _JOB_WORDS + (shares * desk_bytes + SLOT) // 4 + count * (tiles + dim), np.float32)
    address = np.int64(board.ctypes.data if shares > 1 else memory.ctypes.data)
    job = _as_job(address)
    job.table, job.count, job.shares, job.desk_bytes = table_address, count, shares, desk_bytes
    job.cutoff, job.visits, job.results = cutoff.ctypes.data, visits.ctypes.data, results.ctypes.data
    job.desks = (np.int64(memory.ctypes.data) + 8 * _JOB_WORDS + SLOT - 1) // SLOT * SLOT
    job.losses = job.desks + shares * desk_bytes
    job.weights = job.losses + 4 * count * tiles
    # Each thread can go through a cached table for candidates of its own. The last are shared, to finish together.
    job.singles = max(0, count - shares + 1) if shares > 1 and tiles * table.x_bytes <= CACHED_BYTES else 0
    job.run = tiles if shares == 1 else 1 + _TICKET_WORK // ((count - job.singles) * dim * WIDTH)
    job.tickets = job.singles + (tiles + job.run - 1) // job.run
    longs(address + _CONVERTED)[0] = longs(address + _FINISHED)[0] = 0
    losses = floats(job.losses)
    for index in range(count * tiles):
        losses[index] = np.inf  # what a dropped candidate is left with
    for share in range(shares):
        for index in range(count * (2 + table.tally_size)):
            longs(_running(job, share))[index] = 0
    for candidate in range(count):
        copy_tally(table, table.perfect_tally, _tally(job, np.int64(0), candidate))

    # Only this thread reads the points. They stay in its cache, where the optimizer will next change them.
    atomic_set(address + _UNCLAIMED, job.tickets)
    for candidate in range(count):
        point = np.int64(points.ctypes.data) + 8 * candidate * dim
        results[candidate, 0] = load_weights(table, point, job.weights + 4 * candidate * dim)
        atomic_set(address + _CONVERTED, candidate + 1)
    _take_tickets(address, np.int64(0))
    while atomic_read(address + _FINISHED) < job.tickets:
        pass

    for candidate in range(count):
        summed = 0.0
        for tile in range(tiles):
            summed += losses[candidate * tiles + tile]
        tally = _tally(job, np.int64(0), candidate)
        for share in range(1, shares):
            for index in range(table.tally_size):
                longs(tally)[index] += longs(_tally(job, share, candidate))[index]
        counted = counted_loss(table, tally) if table.tally_size else 0.0
        value = results[candidate, 0] + counted + summed * table.sum_share
        results[candidate, 0] = np.inf if value > cutoff[candidate] else value
        results[candidate, 1], results[candidate, 2] = counted, summed
    for tile in range(min(tiles, len(results) - count)):
        results[count + tile, 0] = 0.0
        for candidate in range(count):
            results[count + tile, 0] += losses[candidate * tiles + tile]
    memory[0] = 0  # keeps the buffer alive until here


class _Crew:
    """A run's helper threads, and the board that they watch for jobs."""

    def __init__(self, workers: Workers) -> None:
        # More threads than cores would only watch while others wait for their turn.
        self.shares = min(workers.threads, usable_cores())
        self.board = np.zeros(_JOB_WORDS, np.int64)
        self._helpers: dict[int, Future[None]] = {}
        _help.compile((numba.typeof(self.board), numba.int64))

    def rouse(self, workers: Workers) -> None:
        for share in range(1, self.shares):
            if share not in self._helpers or self._helpers[share].done():
                self._helpers[share] = workers.start(_help, self.board, share)


_crews: WeakKeyDictionary[Workers, _Crew] = WeakKeyDictionary()
_NO_BOARD = np.zeros(_JOB_WORDS, np.int64)


@compiled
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

    def __init__(self, table: Table) -> None:
        self.table = table
        self._tiles = table.rows.count
        self._work = self._tiles * WIDTH * table.architecture.dim
        self._calls = 0

    def score(self, points: Points, cutoff: Values | None = None, workers: Workers | None = None) -> Points:
        """(n, 3): each point's value, its counted loss and its summed loss."""
        count = len(points)
        if count > _GROUP:
            groups = (slice(start, start + _GROUP) for start in range(0, count, _GROUP))
            return np.concatenate(
                [self.score(points[g], None if cutoff is None else cutoff[g], workers) for g in groups]
            )
        if cutoff is not None and count:
            if self._calls % _CALLS_PER_REORDER == 0:
                self._visit_hardest_first(points, workers)
            self._calls += 1
        return self._run(points, _NO_CUTOFF if cutoff is None else cutoff, np.empty((count, 3)), workers)

    def _run(self, points: Points, cutoff: Values, results: Points, workers: Workers | None) -> Points:
        board, shares = _NO_BOARD, 1
        if workers is not None and len(points) * self._work > _THREAD_WORK:
            crew = _crews.get(workers) or _crews.setdefault(workers, _Crew(workers))
            crew.rouse(workers)
            board, shares = crew.board, crew.shares
        _score(self.table.address, points, cutoff, self.table.visits, results, board, shares)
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
        skipped = (shape.sizes[0] - np.diff(self.table.rows.inputs_in_start)) * shape.sizes[1]
        self.table.visits = np.argsort(-losses / (shape.dim + 10 * sum(shape.sizes[1:]) - skipped)).astype(np.int32)
