"""Back-propagation: gradients, online updates, and the Jacobian's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points, Values, Vector
from metanet.core.support.jit import jit
from metanet.core.support.workers import Workers
from metanet.network.kernels.forward import (
    layer_of,
    load_weights,
    output_error,
    own_and_rival,
    prefetch_tile,
    score_tile,
)
from metanet.network.kernels.functions import LOG2_E, SIGMOID, exp_of_minus, slope
from metanet.network.kernels.lanes import (
    SLOT,
    WIDTH,
    doubles,
    floats,
    helper,
    if_equal,
    if_greater,
    inlined,
    larger,
    load,
    longs,
    negate,
    splat,
    store,
    total,
)
from metanet.network.kernels.layout import Layout, as_table, slots
from metanet.network.kernels.products import BLOCK, cross_sums, weighted_sums
from metanet.network.objective import CROSS_ENTROPY, SQUARES

# Tiles whose records are kept at once: enough to pay for adding up lanes, few enough to stay in cache.
_CHUNK = 16
# A large table is cut into this many slabs whatever the number of threads, so the sum is always made alike.
_SLABS = 16


@inlined
def _flushed(delta: Any) -> Any:
    """Zero where a product would be subnormal."""
    return if_greater(larger(delta, negate(delta)), 1e-20, delta, 0.0)


@inlined
def _error_slope(loss: int, error: Any, targets: int, output: int) -> Any:
    return (
        splat(1.0) if loss == SQUARES else slope(np.int64(SIGMOID), error) * load(targets, 2 + output) * (-1 / LOG2_E)
    )


@helper
def _output_deltas(table: Any, sums: int, targets: int) -> None:
    """Replaces the outputs' sums by the loss's derivatives with respect to them."""
    outputs, weight, label = table.outputs, load(targets, 0), load(targets, 1)
    if table.loss == CROSS_ENTROPY:
        own, rival = own_and_rival(sums, outputs, label)
        top, everything, others = larger(own, rival), splat(0.0), splat(0.0)
        for output in range(outputs):
            share = exp_of_minus(top - load(sums, output))
            store(sums, output, share)
            everything, others = everything + share, others + if_equal(label, np.int32(output), 0.0, share)
        scale = weight / everything
        for output in range(outputs):
            store(sums, output, if_equal(label, np.int32(output), negate(others), load(sums, output)) * scale)
        return
    for output in range(outputs):
        error = output_error(table.loss, load(sums, output), targets, output)
        store(sums, output, _flushed(error * _error_slope(table.loss, error, targets, output) * weight * 2.0))


@helper
def _hidden_deltas(table: Any, weights: int, record: int) -> None:
    """Carries the outputs' deltas back, replacing each hidden unit's sum by its delta."""
    for level in range(table.depth - 1, 0, -1):
        layer = layer_of(table, level)
        inputs, deltas = layer.inputs, record + layer.first_slot * SLOT
        below, own = deltas - 2 * inputs * SLOT, weights + 4 * layer.first_weight
        weighted_sums(deltas, table.counting_up, layer.units, own, table.zeros, 1, inputs + 1, inputs, below)
        for unit in range(inputs):
            store(below, unit, _flushed(load(below, unit) * slope(table.activation, load(below, inputs + unit))))


@helper
def _add_gradient(table: Any, records: int, first_tile: int, tiles: int, products: int, gradient: int) -> None:
    size = table.record_bytes
    for level in range(table.depth):
        layer = layer_of(table, level)
        inputs, units, deltas = layer.inputs, layer.units, records + layer.first_slot * SLOT
        signal, step = (
            (deltas - inputs * SLOT, size) if level else (table.x + first_tile * table.x_bytes, table.x_bytes)
        )
        out = doubles(gradient + 8 * layer.first_weight)
        # The wider side is read once, while the narrower stays in the cache.
        for outer in range(0, max(inputs, units), BLOCK):
            for inner in range(0, min(inputs, units), BLOCK):
                source, unit = (outer, inner) if inputs > units else (inner, outer)
                cross_sums(deltas + unit * SLOT, size, signal + source * SLOT, step, tiles, products)
                for row in range(min(BLOCK, units - unit)):
                    for column in range(min(BLOCK, inputs - source)):
                        out[(unit + row) * (inputs + 1) + source + column] += floats(products)[row * BLOCK + column]
        for unit in range(units):
            bias = splat(0.0)
            for tile in range(tiles):
                bias = bias + load(deltas + tile * size, unit)
            out[unit * (inputs + 1) + inputs] += total(bias)


@jit
def _gradient(address: int, point: Vector, first: int, end: int, gradient: Vector) -> float:
    """Adds the gradient over tiles `first` to `end`, and returns their loss. The first slab carries the penalty."""
    table = as_table(address)
    size = table.record_bytes
    memory = np.empty(table.dim + (_CHUNK * size + (BLOCK + 1) * SLOT) // 4, np.float32)
    records = (np.int64(memory.ctypes.data) + SLOT - 1) // SLOT * SLOT
    products = records + _CHUNK * size
    weights = products + BLOCK * SLOT
    penalty, loss = load_weights(table, np.int64(point.ctypes.data), weights), 0.0
    for start in range(first, end, _CHUNK):
        tiles = min(_CHUNK, end - start)
        for offset in range(tiles):
            tile, record = start + offset, records + offset * size
            prefetch_tile(table, tile + 1, np.int64(0), np.int64(1))
            loss += score_tile(table, weights, tile, record, np.int64(0))
            _output_deltas(table, record + table.output_slot * SLOT, longs(table.targets)[tile])
            _hidden_deltas(table, weights, record)
        _add_gradient(table, records, start, tiles, products, np.int64(gradient.ctypes.data))
    if first == 0 and table.penalised:
        for index in range(table.dim):
            weight = floats(weights)[index] * floats(table.penalised)[index]
            gradient[index] += table.l1 * np.sign(weight) + 2 * table.l2 * weight
    memory[0] = 0  # keeps the buffer alive until here
    return loss + (penalty if first == 0 else 0.0)


@inlined
def _row_gradient(table: Any, record: int, tile: int, lane: int, out: int) -> None:
    """One row's derivative for each weight, as float64, from a record of deltas."""
    for level in range(table.depth):
        layer = layer_of(table, level)
        inputs, deltas = layer.inputs, record + layer.first_slot * SLOT + 4 * lane
        signal = floats(deltas - inputs * SLOT if level else table.x + tile * table.x_bytes + 4 * lane)
        for unit in range(layer.units):
            delta, row = floats(deltas)[unit * WIDTH], doubles(out + 8 * (layer.first_weight + unit * (inputs + 1)))
            for source in range(inputs):
                row[source] = delta * signal[source * WIDTH]
            row[inputs] = delta


@jit
def _online(address: int, point: Vector, rates: Vector, places: Any, weights: Any, record: Any, step: Vector) -> None:
    table = as_table(address)
    own, start = np.int64(weights.ctypes.data), np.int64(record.ctypes.data)
    for place in places:
        tile = place // WIDTH
        load_weights(table, np.int64(point.ctypes.data), own)
        score_tile(table, own, tile, start, np.int64(0))
        _output_deltas(table, start + table.output_slot * SLOT, longs(table.targets)[tile])
        _hidden_deltas(table, own, start)
        _row_gradient(table, start, tile, place % WIDTH, np.int64(step.ctypes.data))
        for index in range(table.dim):
            point[index] -= rates[index] * step[index]


@jit
def _jacobian(address: int, point: Vector, first: int, weights: Any, record: Any, rows: Any, residuals: Any) -> None:
    """Fills `rows`, (tiles, outputs, WIDTH, dim), and `residuals`, (tiles, outputs) slots, from tile `first` on."""
    table = as_table(address)
    own, start = np.int64(weights.ctypes.data), np.int64(record.ctypes.data)
    sums, outputs = start + table.output_slot * SLOT, table.outputs
    load_weights(table, np.int64(point.ctypes.data), own)
    for offset in range(len(rows)):
        tile, errors = first + offset, np.int64(residuals.ctypes.data) + offset * outputs * SLOT
        targets = longs(table.targets)[tile]
        score_tile(table, own, tile, start, np.int64(0))
        for output in range(outputs):
            store(errors, output, output_error(table.loss, load(sums, output), targets, output))
        for output in range(outputs):
            for other in range(outputs):
                store(sums, other, splat(0.0))
            store(sums, output, _error_slope(table.loss, load(errors, output), targets, output))
            _hidden_deltas(table, own, start)
            for lane in range(WIDTH):
                _row_gradient(table, start, tile, lane, np.int64(rows[offset, output, lane].ctypes.data))


def gradient(table: Layout, point: Vector, workers: Workers | None = None) -> tuple[float, Vector]:
    """The value and its gradient."""
    tiles = table.rows.count
    slabs = tiles // (2 * _CHUNK)
    if slabs < 2:
        result = np.zeros(len(point))
        return _gradient(table.address, point, 0, tiles, result), result
    return _gradient_by_slab(table, point, min(slabs, _SLABS), workers)


def _gradient_by_slab(table: Layout, point: Vector, slabs: int, workers: Workers | None) -> tuple[float, Vector]:
    tiles = table.rows.count
    losses, results = np.zeros(slabs), np.zeros((slabs, len(point)))
    shares = 1 if workers is None else min(workers.threads, slabs)

    def run(share: int) -> None:
        for slab in range(share, slabs, shares):
            losses[slab] = _gradient(
                table.address, point, slab * tiles // slabs, (slab + 1) * tiles // slabs, results[slab]
            )

    if workers is None:
        run(0)
    else:
        workers.share(run, shares)
    return float(losses.sum()), results.sum(axis=0)


def online_epoch(table: Layout, point: Vector, rates: Vector, rows: NDArray[np.intp]) -> Vector:
    """The point after one step down each row's own gradient, in the order given."""
    point, places = point.copy(), np.argsort(table.rows.order)[rows]
    weights = np.empty(len(point), np.float32)
    _online(table.address, point, rates, places, weights, slots(table.record_slots), np.empty(len(point)))
    return point


def normal_equations(table: Layout, point: Vector) -> tuple[Points, Values]:
    """JᵀJ and Jᵀr of the weighted residuals, a few megabytes of the Jacobian at a time."""
    dim, outputs = len(point), table.architecture.sizes[-1]
    curvature, pull = np.zeros((dim, dim)), np.zeros(dim)
    weights, record = np.empty(dim, np.float32), slots(table.record_slots)
    chunk = max(1, max(2**20, 512 * dim) // (outputs * WIDTH * dim))
    for first in range(0, table.rows.count, chunk):
        roots = np.sqrt(table.rows.targets[first : first + chunk, :1])
        rows, residuals = np.empty((len(roots), outputs, WIDTH, dim)), slots(len(roots), outputs)
        _jacobian(table.address, point, first, weights, record, rows, residuals)
        rows *= roots[..., None]
        jacobian = rows.reshape(-1, dim)
        curvature += jacobian.T @ jacobian
        pull += (residuals * roots).ravel() @ jacobian
    return curvature, pull
