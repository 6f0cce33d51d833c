"""One-weight moves on cached records: `trial`, `accept` and `reset`, compiled."""

from typing import Any

import numba
import numpy as np

from metanet.core.evaluation.landing import settle
from metanet.core.support.jit import jit
from metanet.network.kernels.forward import (
    HUGE_LOSS,
    as_weight,
    classify,
    copy_tally,
    counted_loss,
    forward,
    layer_of,
    layer_sums,
    load_weights,
    output_error,
    penalty_of,
    row_losses,
    score_tile,
    weighted,
)
from metanet.network.kernels.functions import LINEAR, SIGMOID, activate
from metanet.network.kernels.lanes import (
    SLOT,
    doubles,
    floats,
    fma,
    helper,
    inlined,
    ints,
    load,
    longs,
    prefetch,
    splat,
    store,
    total,
    view_as,
)
from metanet.network.kernels.layout import as_table
from metanet.network.objective import SIGMOID_SQUARES, SQUARES

#: Each accepted move adds rounding error to a member's records. They are rebuilt after at most this many.
WEAR_LIMIT = 1024
# How many tiles ahead to prefetch. A large table's records come from main memory, too far apart for it to foresee.
_AHEAD, _MANY_TILES = 16, 256
# A row's loss is good to about this share of itself, so a smaller change in the total may be rounding error. A search
# that kept such changes would let idle weights wander off, which slows it and spoils the network on new rows.
_RESOLUTION = 2.0**-20
# A step shorter than this cannot take a weight far, and a search that starts from tiny weights lives on such steps.
_SHORT_STEP = 0.01

CACHE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "table",
            *("x", "f", "low", "high", "grid"),  # float64, as in `Moves`
            "weights",  # float32 (members, dim)
            "records",  # slots (members, tiles, record)
            "tallies",  # int64 (members + 1, tally); the last is the trial's
            "spare",  # one record, where a trial is worked out
            "ones",  # one slot: the input of a bias
            "wear",  # float64 (members,)
            "built_f",  # float64 (members,): the value at the last rebuild
            "built_x",  # float64 (members, dim): the point at the last rebuild
            "journal",  # float64 (members, WEAR_LIMIT, 2): each index and value accepted since
            "journal_size",  # int64 (members,)
            "best_x",  # float64 (dim,)
            *("members", "spent"),
            "misused",  # an exception cannot cross a function pointer
            "notes",  # slots (3, tiles): the last trial's activity, row losses and classes, in the tiles it reached
            *("member", "index", "level", "unit"),  # of the last trial; `member` is -1 if there is none to accept
            *("own_weights", "own_records", "signal", "signal_step", "reached", "count"),
            *("best_member", "best_index"),  # the best point, until it is copied: this member with this one change
        )
    ]
    + [(name, np.float64) for name in ("value", "change", "outcome", "shock", "best_value", "best_f")]
)
as_cache = view_as(numba.from_dtype(CACHE))
_settle = inlined(settle)


@inlined
def _locate(cache: Any, table: Any, member: int, index: int, weight: float) -> None:
    """Notes where a weight sits, and which tiles it reaches: those in which its input is not all zero."""
    level = 0
    while level + 1 < table.depth and index >= layer_of(table, level + 1).first_weight:
        level += 1
    layer = layer_of(table, level)
    inputs = layer.inputs
    unit = np.int64(np.uint32(index - layer.first_weight) // np.uint32(inputs + 1))
    source = index - layer.first_weight - unit * (inputs + 1)
    cache.member, cache.index, cache.level, cache.unit = member, index, level, unit
    cache.own_weights = cache.weights + 4 * member * table.dim
    cache.own_records = cache.records + member * table.tiles * table.record_bytes
    cache.change = weight - floats(cache.own_weights)[index]
    cache.reached, cache.count = table.counting_up, table.tiles
    if source == inputs:
        cache.signal, cache.signal_step = cache.ones, 0
    elif level:
        cache.signal = cache.own_records + (layer.first_slot - inputs + source) * SLOT
        cache.signal_step = table.record_bytes
    else:
        start = longs(table.tiles_with_start)[source]
        cache.signal, cache.signal_step = table.x + source * SLOT, table.x_bytes
        cache.reached, cache.count = table.tiles_with + 4 * start, longs(table.tiles_with_start)[source + 1] - start
    if cache.change == 0:  # as when a weight on its bound is pushed outward
        cache.count = 0


@helper
def _sums_afresh(cache: Any, level: int, tile: int, record: int, unit: int, units: int, out: int) -> None:
    layer_sums(as_table(cache.table), cache.own_weights, level, tile, record, unit, units, out)


@inlined
def _pass_on(cache: Any, tile: int, record: int, activity: Any, out: int) -> None:
    """Writes the later layers that follow from the moved unit's new activity, or output's new sum, to record `out`."""
    table, level, unit = as_table(cache.table), cache.level, cache.unit
    layer = layer_of(table, level)
    if level + 1 == table.depth:
        for slot in range(layer.first_slot, layer.first_slot + (layer.units if out != record else 0)):
            store(out, slot, load(record, slot))
        store(out, layer.first_slot + unit, activity)
        return
    following, step = layer_of(table, level + 1), layer.units + 1
    first, outgoing = following.first_slot, floats(cache.own_weights + 4 * (following.first_weight + unit))
    own = layer.first_slot + layer.units + unit
    before = load(record, own)
    if table.exact_sums:
        store(record, own, activity)
        _sums_afresh(cache, level + 1, tile, record, np.int64(0), following.units, out + first * SLOT)
        store(record, own, before)
    else:
        for target in range(following.units):
            store(out, first + target, fma(activity - before, outgoing[target * step], load(record, first + target)))
    if level + 2 < table.depth:
        forward(table, cache.own_weights, tile, out, level + 2)


@inlined
def _prefetch_outputs(table: Any, record: int, activity_slot: int) -> None:
    prefetch(record, activity_slot)
    for slot in range(table.output_slot, table.output_slot + table.outputs + 1):
        prefetch(record, slot)


@inlined
def _note_activity(cache: Any, slot: int, activation: int) -> None:
    records, size, reached = cache.own_records, as_table(cache.table).record_bytes, ints(cache.reached)
    signal, signal_step, notes, change = cache.signal, cache.signal_step, cache.notes, splat(cache.change)
    last, far = cache.count - 1, cache.count > _MANY_TILES
    for place in range(last + 1):
        if far:
            ahead = reached[min(place + _AHEAD, last)]
            prefetch(signal + ahead * signal_step, 0)
            prefetch(records + ahead * size, slot)
        sums = fma(load(signal + reached[place] * signal_step, 0), change, load(records + reached[place] * size, slot))
        store(notes, place, activate(activation, sums))


@inlined
def _note_squares(cache: Any, loss: int) -> Any:
    """The usual case, a move in the last hidden layer under squared error, with nothing stored on the way."""
    table = as_table(cache.table)
    layer, records, size, reached = (
        layer_of(table, cache.level),
        cache.own_records,
        table.record_bytes,
        ints(cache.reached),
    )
    outgoing = floats(cache.own_weights + 4 * (layer_of(table, cache.level + 1).first_weight + cache.unit))
    step, own, notes, tiles = layer.units + 1, layer.first_slot + layer.units + cache.unit, cache.notes, table.tiles
    outputs, first_output, all_targets = table.outputs, table.output_slot, longs(table.targets)
    difference = splat(0.0)
    last, far = cache.count - 1, cache.count > _MANY_TILES
    for place in range(last + 1):
        if far:
            _prefetch_outputs(table, records + reached[min(place + _AHEAD, last)] * size, own)
        record, targets = records + reached[place] * size, all_targets[reached[place]]
        shift, squares = load(notes, place) - load(record, own), splat(0.0)
        for output in range(outputs):
            error = output_error(
                loss, fma(shift, outgoing[output * step], load(record, first_output + output)), targets, output
            )
            squares = fma(error, error, squares)
        losses = weighted(squares, targets)
        store(notes, tiles + place, losses)
        difference = difference + (losses - load(record, first_output + outputs))
    return difference


@helper
def _measure(cache: Any) -> float:
    """The change in the summed loss that the located move makes. What `_commit` needs is left in the notes.

    The unit and the outputs get a pass each: in one loop, their chain of operations is too long for a processor to
    overlap.
    """
    table, level, unit = as_table(cache.table), cache.level, cache.unit
    layer, records, size = layer_of(table, level), cache.own_records, table.record_bytes
    reached, count, notes, slot = ints(cache.reached), cache.count, cache.notes, layer.first_slot + unit
    layers_above = table.depth - 1 - level
    # Each call with a constant is a loop of its own, with no branch inside.
    activation, fused = table.activation if layers_above else LINEAR, not table.exact_sums
    if table.exact_sums:
        for place in range(count):
            tile = np.int64(reached[place])
            _sums_afresh(cache, level, tile, records + tile * size, unit, np.int64(1), notes + place * SLOT)
            store(notes, place, activate(activation, load(notes, place)))
    elif activation == SIGMOID:
        _note_activity(cache, slot, SIGMOID)
    else:
        _note_activity(cache, slot, activation)

    loss, outputs, first_output = table.loss, table.outputs, table.output_slot
    all_targets = longs(table.targets)
    new_losses, new_classes = notes + table.tiles * SLOT, notes + 2 * table.tiles * SLOT
    difference = splat(0.0)
    if fused and loss == SIGMOID_SQUARES and layers_above == 1:
        difference = _note_squares(cache, SIGMOID_SQUARES)
    elif fused and loss == SQUARES and layers_above == 1:
        difference = _note_squares(cache, SQUARES)
    elif loss == SIGMOID_SQUARES and layers_above == 0:
        for place in range(count):
            record, targets = records + reached[place] * size, all_targets[reached[place]]
            before = output_error(SIGMOID_SQUARES, load(record, slot), targets, unit)
            after = output_error(SIGMOID_SQUARES, load(notes, place), targets, unit)
            rise = (after - before) * (after + before) * load(targets, 0)
            store(new_losses, place, load(record, first_output + outputs) + rise)
            difference = difference + rise
    else:
        sums_at, tally = cache.spare + first_output * SLOT, cache.tallies + 8 * cache.members * table.tally_size
        for place in range(count):
            tile = np.int64(reached[place])
            record, targets = records + tile * size, all_targets[tile]
            _pass_on(cache, tile, record, load(notes, place), cache.spare)
            losses = row_losses(loss, outputs, sums_at, targets)
            store(new_losses, place, losses)
            difference = difference + (losses - load(record, first_output + outputs))
            if table.tally_size:
                classify(table, sums_at, targets, record + (first_output + outputs + 1) * SLOT, tally)
                store(new_classes, place, load(sums_at, outputs + 1))
    return np.float64(total(difference))


@helper
def _commit(cache: Any, weight: float) -> None:
    """Writes the measured move into its member's records, tally and weights."""
    table = as_table(cache.table)
    layer, records, size = layer_of(table, cache.level), cache.own_records, table.record_bytes
    reached, notes, change = ints(cache.reached), cache.notes, splat(cache.change)
    signal, signal_step, slot, units = cache.signal, cache.signal_step, layer.first_slot + cache.unit, layer.units
    hidden, tiles, counting = cache.level + 1 < table.depth, table.tiles, table.tally_size
    loss_slot = table.output_slot + table.outputs
    floats(cache.own_weights)[cache.index] = weight
    # The trial has just read all this, so it takes a larger table to push it out of the cache.
    last, far = cache.count - 1, hidden and cache.count > 4 * _MANY_TILES
    for place in range(last + 1):
        if far:
            ahead = reached[min(place + _AHEAD, last)]
            prefetch(signal + ahead * signal_step, 0)
            prefetch(records + ahead * size, slot)
            _prefetch_outputs(table, records + ahead * size, slot + units)
        tile = np.int64(reached[place])
        record, activity = records + tile * size, load(notes, place)
        _pass_on(cache, tile, record, activity, record)
        if hidden:
            store(record, slot, fma(load(signal + tile * signal_step, 0), change, load(record, slot)))
            store(record, slot + units, activity)
        store(record, loss_slot, load(notes, tiles + place))
        if counting:
            store(record, loss_slot + 1, load(notes, 2 * tiles + place))
    copy_tally(table, cache.tallies + 8 * cache.members * counting, cache.tallies + 8 * cache.member * counting)


@inlined
def _try(cache: Any, member: int, index: int, weight: float) -> float:
    """The change in a member's value if one weight changed."""
    table = as_table(cache.table)
    own, trials = cache.tallies + 8 * member * table.tally_size, cache.tallies + 8 * cache.members * table.tally_size
    copy_tally(table, own, trials)
    _locate(cache, table, member, index, weight)
    weights = floats(cache.own_weights)
    before, weights[index] = weights[index], weight
    change = table.sum_share * _measure(cache)
    weights[index] = before
    if table.tally_size:
        change += counted_loss(table, trials) - counted_loss(table, own)
    if table.penalised and floats(table.penalised)[index]:
        change += penalty_of(table, weight) - penalty_of(table, before)
    return change


@helper
def _score_whole(cache: Any, member: int, point: int, keep: bool) -> float:
    """A point's value from scratch. It overwrites the member's weights and, with `keep`, its records and tally."""
    table = as_table(cache.table)
    weights, size = cache.weights + 4 * member * table.dim, table.record_bytes
    tally = cache.tallies + 8 * (member if keep else cache.members) * table.tally_size
    penalty, summed = load_weights(table, point, weights), 0.0
    copy_tally(table, table.perfect_tally, tally)
    for tile in range(table.tiles):
        record = cache.records + (member * table.tiles + tile) * size if keep else cache.spare
        summed += score_tile(table, weights, tile, record, tally)
    return penalty + (counted_loss(table, tally) if table.tally_size else 0.0) + summed * table.sum_share


@helper
def _copy_point(source: int, target: int, dim: int) -> None:
    for index in range(dim):
        doubles(target)[index] = doubles(source)[index]


@helper
def _rebuild(cache: Any, member: int) -> float:
    dim = as_table(cache.table).dim
    point = cache.x + 8 * member * dim
    value = _score_whole(cache, member, point, np.bool_(True))
    _copy_point(point, cache.built_x + 8 * member * dim, dim)
    doubles(cache.wear)[member], longs(cache.journal_size)[member] = 0.0, 0
    doubles(cache.built_f)[member] = doubles(cache.f)[member] = value if value == value else np.inf
    return value


@helper
def _keep_best(cache: Any) -> None:
    """Copies the best point out. That is put off until its member changes, as a copy can cost more than a move."""
    if cache.best_member >= 0:
        dim = as_table(cache.table).dim
        _copy_point(cache.x + 8 * cache.best_member * dim, cache.best_x, dim)
        doubles(cache.best_x)[cache.best_index] = cache.best_value
        cache.best_member = -1


@inlined
def _note(cache: Any, member: int, index: int, value: float, outcome: float) -> float:
    cache.spent += 1
    if outcome < cache.best_f:
        cache.best_f, cache.best_member, cache.best_index, cache.best_value = outcome, member, index, value
    return outcome if outcome == outcome else np.inf


def _trial(address: int, member: int, index: int, value: float) -> float:
    cache = as_cache(address)
    table = as_table(cache.table)
    if not (0 <= member < cache.members and 0 <= index < table.dim):
        cache.misused = True
        return np.inf
    place, now = member * table.dim + index, doubles(cache.f)[member]
    old = doubles(cache.x)[place]
    value = _settle(old, value, doubles(cache.low)[index], doubles(cache.high)[index], doubles(cache.grid)[index])
    before, after = floats(cache.weights)[place], as_weight(value)
    # Taking a large weight out of a cached sum leaves its rounding error behind.
    shock = (before / (1.0 + abs(after))) ** 2 if now < HUGE_LOSS else np.inf
    outcome = now + _try(cache, member, index, after) if shock < WEAR_LIMIT else np.nan
    # So does taking most of the loss out of the running total.
    if not 16 * outcome >= doubles(cache.built_f)[member]:
        doubles(cache.x)[place], shock = value, np.inf
        outcome = _score_whole(cache, member, cache.x + 8 * member * table.dim, np.bool_(False))
        doubles(cache.x)[place], floats(cache.weights)[place] = old, before
    cache.member, cache.index, cache.value, cache.outcome, cache.shock = member, index, value, outcome, shock
    # A counted loss is exact, and its tie-break is meant to be small.
    least = 0.0 if table.tally_size else _RESOLUTION * now * min(1.0, abs(value - old) / _SHORT_STEP)
    return _note(cache, member, index, value, now if abs(outcome - now) < least else outcome)


def _accept(address: int) -> None:
    cache = as_cache(address)
    member, index, value = cache.member, cache.index, cache.value
    if member < 0:
        cache.misused = True
        return
    if cache.best_member == member and cache.best_index != index:
        _keep_best(cache)
    doubles(cache.x)[member * as_table(cache.table).dim + index] = value
    doubles(cache.f)[member] = cache.outcome
    doubles(cache.wear)[member] += 1 + cache.shock
    if doubles(cache.wear)[member] >= WEAR_LIMIT:
        _rebuild(cache, member)
    else:
        _commit(cache, as_weight(value))
        entry = doubles(cache.journal + 16 * (member * WEAR_LIMIT + longs(cache.journal_size)[member]))
        entry[0], entry[1] = index, value
        longs(cache.journal_size)[member] += 1
    cache.member = -1


def _reset(address: int, member: int, point: Any) -> float:
    cache = as_cache(address)
    dim = as_table(cache.table).dim
    if not (0 <= member < cache.members and len(point) == dim):
        cache.misused = True
        return np.inf
    _keep_best(cache)
    cache.member = -1
    x = doubles(cache.x + 8 * member * dim)
    for index in range(dim):
        x[index] = min(max(point[index], doubles(cache.low)[index]), doubles(cache.high)[index])
    return _note(cache, member, 0, x[0], _rebuild(cache, member))


def _tidy(address: int) -> None:
    """Copies out the best point, and rebuilds the members that were set from outside."""
    cache = as_cache(address)
    _keep_best(cache)
    cache.member = -1
    for member in range(cache.members):
        if doubles(cache.wear)[member] >= WEAR_LIMIT:
            _rebuild(cache, member)


_ADDRESS, _INDEX, _NUMBER = numba.int64, numba.int64, numba.float64
trial = jit(_trial, _NUMBER(_ADDRESS, _INDEX, _INDEX, _NUMBER))
accept = jit(_accept, numba.void(_ADDRESS))
reset = jit(_reset, _NUMBER(_ADDRESS, _INDEX, numba.float64[::1]))
tidy = jit(_tidy, numba.void(_ADDRESS))
