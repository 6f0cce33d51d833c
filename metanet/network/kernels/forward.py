"""One tile's way through a network, and its loss. Every kernel is built from these steps."""

from typing import Any

import numpy as np

from metanet.network.kernels.functions import activate, exp_of_minus, log_of_one_plus, sigmoid, sigmoid_in_base_two
from metanet.network.kernels.lanes import (
    SLOT,
    WIDTH,
    differing,
    doubles,
    floats,
    fma,
    helper,
    if_equal,
    if_greater,
    inlined,
    larger,
    load,
    longs,
    prefetch,
    smaller,
    splat,
    store,
    total,
    trailing_zeros,
)
from metanet.network.kernels.layout import LAYER, as_layer
from metanet.network.kernels.products import weighted_sums
from metanet.network.objective import CROSS_ENTROPY, SQUARES

_LAYER_BYTES = LAYER.itemsize
#: A row's loss stops here, so that huge weights give a huge total and not an overflow.
HUGE_LOSS = 1e30
#: A table of inputs up to this size is read from the cache.
CACHED_BYTES = 2**22
# Beyond this many slots, the processor sees the pattern itself.
_MOST_PREFETCHED = 64


@inlined
def layer_of(table: Any, index: int) -> Any:
    return as_layer(table.layers + index * _LAYER_BYTES)


@inlined
def as_weight(value: float) -> Any:
    """A float32 that is neither infinite nor small enough to make subnormal products."""
    return np.float32(min(max(value, -1e30), 1e30) if abs(value) > 1e-15 else 0.0)


@inlined
def penalty_of(table: Any, weight: float) -> float:
    return abs(weight) * (table.l1 + table.l2 * abs(weight))


@helper
def load_weights(table: Any, point: int, weights: int) -> float:
    """Converts float64 `point` to the weights that are scored. Returns their penalty, or NaN if any is NaN."""
    source, target, dim = doubles(point), floats(weights), table.dim
    unknown = 0
    for index in range(dim):
        unknown += source[index] != source[index]
        target[index] = as_weight(source[index])
    if table.grid:
        for index in range(dim):
            step = doubles(table.grid)[index]
            target[index] = np.floor(source[index] / step + 0.5) * step
    penalty = 0.0
    if table.penalised:
        for index in range(dim):
            penalty += penalty_of(table, target[index] * floats(table.penalised)[index])
    return np.nan if unknown else penalty


@inlined
def layer_sums(table: Any, weights: int, level: int, tile: int, record: int, unit: int, units: int, out: int) -> None:
    """The sums of `units` units of a layer, from `unit` on, from the tile's inputs or the activations in `record`."""
    layer = layer_of(table, level)
    inputs = layer.inputs
    signal, used, count = record + (layer.first_slot - inputs) * SLOT, table.counting_up, inputs
    if level == 0:
        start = longs(table.inputs_in_start)[tile]
        used, count = table.inputs_in + 4 * start, longs(table.inputs_in_start)[tile + 1] - start
        signal = table.x + tile * table.x_bytes
    own = weights + 4 * (layer.first_weight + unit * (inputs + 1))
    weighted_sums(signal, used, count, own, own + 4 * inputs, inputs + 1, 1, units, out)


@helper
def forward(table: Any, weights: int, tile: int, record: int, first: int) -> None:
    """Fills in a record from layer `first` on. The sums of the layer before it must be there already."""
    activation = table.activation
    for level in range(first, table.depth):
        layer = layer_of(table, level)
        inputs, sums = layer.inputs, record + layer.first_slot * SLOT
        for unit in range(inputs if level else 0):
            store(sums, unit - inputs, activate(activation, load(sums, unit - 2 * inputs)))
        layer_sums(table, weights, level, tile, record, np.int64(0), layer.units, sums)


@inlined
def output_error(loss: int, sums: Any, targets: int, output: int) -> Any:
    """One output's distance from its target. For a class, 1 − σ(z) is taken as σ(−z), which does not cancel."""
    if loss == SQUARES:
        return sums - load(targets, 2 + output)
    return sigmoid_in_base_two(sums * load(targets, 2 + output))


@inlined
def weighted(losses: Any, targets: int) -> Any:
    return smaller(losses, HUGE_LOSS) * load(targets, 0)


@inlined
def own_and_rival(sums: int, outputs: int, label: Any) -> tuple[Any, Any]:
    """The sum of each row's true class, and the largest of the others."""
    own, rival = splat(0.0), splat(-HUGE_LOSS)
    for output in range(outputs):
        value = load(sums, output)
        own = if_equal(label, np.int32(output), value, own)
        rival = if_equal(label, np.int32(output), rival, larger(value, rival))
    return own, rival


@inlined
def row_losses(loss: int, outputs: int, sums: int, targets: int) -> Any:
    """Each row's weighted loss, from the outputs' sums."""
    result = splat(0.0)
    if loss <= SQUARES:
        for output in range(outputs):
            error = output_error(loss, load(sums, output), targets, output)
            result = fma(error, error, result)
    else:
        label = load(targets, 1)
        own, rival = own_and_rival(sums, outputs, label)
        if loss == CROSS_ENTROPY:
            top = larger(own, rival)
            for output in range(outputs):
                share = exp_of_minus(top - load(sums, output))
                result = result + if_equal(label, np.int32(output), share - 1.0, share)
            result = log_of_one_plus(larger(result, 0.0)) + (top - own)
        else:
            result = sigmoid(rival - own)
    return weighted(result, targets)


@helper
def classify(table: Any, sums: int, targets: int, before: int, tally: int) -> None:
    """Stores each row's predicted class in its record, and recounts the rows that had another `before`."""
    classes = table.outputs
    top, predicted = load(sums, 0), splat(0.0)
    for output in range(1, classes):
        predicted = if_greater(load(sums, output), top, np.int32(output), predicted)
        top = larger(load(sums, output), top)
    changed = differing(predicted, load(before, 0))
    now = sums + (classes + 1) * SLOT
    store(now, 0, predicted)
    counts = longs(tally)
    while changed:
        lane = trailing_zeros(changed)
        changed &= changed - 1
        weight, label = floats(targets)[lane] * table.per_unit, int(floats(targets)[WIDTH + lane])
        old, new = int(floats(before)[lane]), int(floats(now)[lane])
        if table.costs:
            costs = doubles(table.costs + 8 * label * classes)
            counts[2 * classes] += int(weight * costs[new]) - int(weight * costs[old])
        else:
            counts[old] -= int(weight)
            counts[new] += int(weight)
            counts[classes + label] += int(weight) * (int(new == label) - int(old == label))


@helper
def counted_loss(table: Any, tally: int) -> float:
    """The total cost, or 1 − F1: of the second class if there are two, else the mean over the classes that occur."""
    counts, classes = longs(tally), table.outputs
    if table.costs:
        return table.count_share * counts[2 * classes] / table.per_unit
    score, scored = 0.0, 0
    for label in range(1 if classes == 2 else 0, classes):
        both = counts[label] + longs(table.perfect_tally)[label]
        if both:
            score += 2 * counts[classes + label] / both
            scored += 1
    return table.count_share * (1 - score / max(scored, 1))


@inlined
def copy_tally(table: Any, source: int, target: int) -> None:
    for index in range(table.tally_size):
        longs(target)[index] = longs(source)[index]


@inlined
def prefetch_tile(table: Any, tile: int, part: int, parts: int) -> None:
    """Asks for a part of the inputs of the tile to be scored next, if the table is too large to stay in the cache."""
    if table.tiles * table.x_bytes > CACHED_BYTES:
        for slot in range(part, min(table.x_bytes // SLOT, _MOST_PREFETCHED), parts):
            prefetch(table.x + tile * table.x_bytes, slot)


@helper
def score_tile(table: Any, weights: int, tile: int, record: int, tally: int) -> float:
    """Fills in a tile's whole record, counts its wrong rows out of a perfect tally, and returns its summed loss."""
    return finish_tile(table, weights, tile, record, tally, np.int64(0))


@inlined
def finish_tile(table: Any, weights: int, tile: int, record: int, tally: int, first: int) -> float:
    """`score_tile` from layer `first` on."""
    forward(table, weights, tile, record, first)
    sums, targets = record + table.output_slot * SLOT, longs(table.targets)[tile]
    losses = row_losses(table.loss, table.outputs, sums, targets)
    store(sums, table.outputs, losses)
    if table.tally_size:
        classify(table, sums, targets, targets + SLOT, tally)
    return np.float64(total(losses))
