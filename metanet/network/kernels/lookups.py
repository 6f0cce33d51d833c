"""Scoring two-valued inputs, such as one-hot columns, by look-up.

Neighbouring inputs whose rows show at most 32 patterns form a *group*. What each pattern adds to a unit's sum fits in
one slot, and is worked out once for a candidate. A tile then takes one permutation of that slot, in place of a product
for each input. Only AVX-512 permutes so many numbers at once, so other processors get no groups.
"""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from metanet.core.support.internals import declare_function, for_range, local_variable
from metanet.network.kernels.forward import layer_of
from metanet.network.kernels.lanes import (
    FLOAT,
    INT,
    SLOT,
    WIDE_REGISTERS,
    WIDTH,
    helper,
    longs,
    pointer,
    view_as,
)
from metanet.network.kernels.layout import CStruct, Layout, slots, sparse_rows
from metanet.network.kernels.products import unit_blocks, weighted_sums

#: A group's inputs, and the number of each row's pattern.
Group = tuple[list[int], NDArray[np.uint8]]

# Costs, in products of one input with one tile: of a look-up, and of a tile's having any.
_LOOK_UP, _A_TILE = 2, 6
# Those of preparing a group and each of its inputs count double, since a candidate that is dropped has paid in full.
_A_GROUP, _AN_INPUT = 16, 2
# Shares that leave the cache are slower to read than to work out.
_MOST_SHARE_BYTES = 2**17
_HALF = WIDTH // 2

LOOKUPS = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("groups", "share_bytes"),  # a candidate's shares are slots (groups, units)
            "patterns",  # slots (inputs,): lane p has the input's value in its group's pattern p
            "codes",  # int32 slots (tiles, groups): each row's pattern
            *("inputs_of", "inputs_of_start"),  # each group's inputs, listed as the table's `inputs_in` are
            *("others_in", "others_in_start"),  # the table's `inputs_in`, without those of the groups
        )
    ]
)
as_lookups = view_as(numba.from_dtype(LOOKUPS))


class Lookups(CStruct):
    """A table's groups. Whether there are any depends on the table alone, so a point always has one value."""

    def __init__(self, table: Layout) -> None:
        x, units = table.rows.x, table.architecture.sizes[1]
        # On a grid, sums often tie, and they must be added up as a one-weight move adds them.
        allowed = WIDE_REGISTERS and not table.fields["grid"]
        groups = _worth_looking_up(table, units) if allowed else []
        patterns, codes = slots(x.shape[1]), slots(len(x), len(groups)).view(np.int32)
        grouped = np.zeros((len(groups), x.shape[1]), bool)
        for index, (inputs, numbers) in enumerate(groups):
            grouped[index, inputs] = True
            codes[:, index].flat[: len(numbers)] = numbers
            example = np.zeros(WIDTH, np.intp)
            example[numbers] = np.arange(len(numbers))
            patterns[inputs] = x[example // WIDTH, :, example % WIDTH].T[inputs]
        inputs_of, inputs_of_start = sparse_rows(grouped)
        others_in, others_in_start = sparse_rows(table.rows.used & ~grouped.any(axis=0))
        self.share_bytes = len(groups) * units * SLOT
        super().__init__(
            LOOKUPS,
            groups=len(groups),
            share_bytes=self.share_bytes,
            patterns=patterns,
            codes=codes,
            inputs_of=inputs_of,
            inputs_of_start=inputs_of_start,
            others_in=others_in,
            others_in_start=others_in_start,
        )


def _worth_looking_up(table: Layout, units: int) -> list[Group]:
    x, products = table.rows.x, table.rows.used.sum(axis=0)
    sample = x[0].T
    looks_two_valued = ((sample == sample.min(axis=0)) | (sample == sample.max(axis=0))).all(axis=0)
    columns = np.flatnonzero(looks_two_valued & (products > _AN_INPUT)).tolist()
    groups: list[Group] = []
    saved = 0
    for inputs, numbers in _longest_runs(x, len(table.rows.order), columns):
        saving = products[inputs].sum() - _LOOK_UP * len(x) - _A_GROUP - _AN_INPUT * len(inputs)
        if saving > 0 and (len(groups) + 1) * units * SLOT <= _MOST_SHARE_BYTES:
            groups.append((inputs, numbers))
            saved += saving
    return groups if saved > _A_TILE * len(x) else []


def _longest_runs(x: NDArray[np.float32], rows: int, columns: list[int]) -> Iterator[Group]:
    """Cuts those of `columns` that have two values into runs whose patterns fit a slot."""
    inputs: list[int] = []
    numbers = np.zeros(rows, np.uint8)
    for column in columns:
        values = x[:, column].ravel()[:rows]
        is_high = values == values.max()
        if not (is_high | (values == values.min())).all():
            continue
        longer = 2 * numbers + is_high
        occurs = np.bincount(longer) > 0
        if occurs.sum() <= WIDTH:
            inputs, numbers = [*inputs, column], (occurs.cumsum() - 1).astype(np.uint8)[longer]
        else:
            yield inputs, numbers
            inputs, numbers = [column], is_high.astype(np.uint8)
    yield inputs, numbers


@intrinsic
def _add_shares(_: Any, shares: Any, codes: Any, groups: Any, units: Any, out: Any) -> Any:
    """out[u] += Σ shares[g, u][codes[g]] over the groups g. All are slots, and those of `codes` hold int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if not WIDE_REGISTERS:
            return
        shares, codes, groups, units, out = args
        numbers, places = ir.VectorType(FLOAT, _HALF), ir.VectorType(INT, _HALF)
        permute = declare_function(
            builder, ir.FunctionType(numbers, [numbers, places, numbers]), "llvm.x86.avx512.vpermi2var.ps.512"
        )

        def halves(address: Any, slot: Any, kind: Any) -> list[Any]:
            start = pointer(builder, address, slot, kind, SLOT)
            return [start, builder.gep(start, [INT(1)])]

        for block in unit_blocks(builder, units):
            targets = [half for unit in block for half in halves(out, unit, numbers)]
            sums = [local_variable(builder, builder.load(target, align=4)) for target in targets]
            with for_range(builder, groups) as group:
                patterns = [builder.load(half, align=4) for half in halves(codes, group.index, places)]
                for position, unit in enumerate(block):
                    slot = builder.add(builder.mul(group.index, units), unit)
                    low, high = (builder.load(half, align=4) for half in halves(shares, slot, numbers))
                    for pattern, running in zip(patterns, sums[2 * position : 2 * position + 2], strict=True):
                        share = builder.call(permute, [low, pattern, high])
                        builder.store(builder.fadd(builder.load(running), share), running)
            for target, running in zip(targets, sums, strict=True):
                builder.store(builder.load(running), target, align=4)

    return types.void(*[types.int64] * 5), emit


@helper
def prepare_shares(table: Any, lookups: Any, weights: int, shares: int) -> None:
    """Works out what each pattern of each group adds to each unit of the first layer."""
    layer, starts = layer_of(table, np.int64(0)), longs(lookups.inputs_of_start)
    for group in range(lookups.groups):
        inputs, count = lookups.inputs_of + 4 * starts[group], starts[group + 1] - starts[group]
        out = shares + group * layer.units * SLOT
        weighted_sums(lookups.patterns, inputs, count, weights, table.zeros, layer.inputs + 1, 1, layer.units, out)


@helper
def first_sums(table: Any, lookups: Any, weights: int, shares: int, tile: int, record: int) -> None:
    """Begins a tile's record with the sums of the first layer."""
    layer, starts = layer_of(table, np.int64(0)), longs(lookups.others_in_start)
    others, count = lookups.others_in + 4 * starts[tile], starts[tile + 1] - starts[tile]
    signal, biases = table.x + tile * table.x_bytes, weights + 4 * layer.inputs
    weighted_sums(signal, others, count, weights, biases, layer.inputs + 1, 1, layer.units, record)
    _add_shares(shares, lookups.codes + tile * lookups.groups * SLOT, lookups.groups, layer.units, record)
