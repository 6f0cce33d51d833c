"""The two matrix products, as register tiles. Unlike BLAS, a row's result never depends on what is computed with it."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from metanet.core.support.internals import for_range, local_variable
from metanet.network.kernels.lanes import (
    FLOAT,
    INT,
    SLOT,
    VECTOR,
    WIDE_REGISTERS,
    WIDTH,
    add_lanes,
    multiply_add,
    pointer,
    spread,
)

_BLOCK_SIZES = (6, 3, 2, 1) if WIDE_REGISTERS else (3, 2, 1)
#: `cross_sums` works on this many slots of each side, and so may read that far past the last one that is wanted.
BLOCK = 4 if WIDE_REGISTERS else 3
_REGISTER = ir.VectorType(FLOAT, 16 if WIDE_REGISTERS else 8)


def unit_blocks(builder: Any, units: Any) -> Iterator[list[Any]]:
    """IR for loops over the units, in blocks whose sums fit in registers. Yields a block from within each loop."""
    whole = units.type
    done = whole(0)
    for size in _BLOCK_SIZES:
        blocks = builder.udiv(builder.sub(units, done), whole(size))
        with for_range(builder, blocks) as block:
            first = builder.add(done, builder.mul(block.index, whole(size)))
            yield [builder.add(first, whole(member)) for member in range(size)]
        done = builder.add(done, builder.mul(blocks, whole(size)))


@intrinsic
def weighted_sums(
    _: Any,
    signal: Any,
    used: Any,
    count: Any,
    weights: Any,
    biases: Any,
    unit_step: Any,
    input_step: Any,
    units: Any,
    out: Any,
) -> Any:
    """out[u] = biases[u·unit_step] + Σ weights[u·unit_step + i·input_step] · signal[i], over the `count` i in `used`.

    `signal` and `out` are slots, `used` is int32, and the weights and biases are float32.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        signal, used, count, weights, biases, unit_step, input_step, units, out = args
        whole = units.type

        def number(address: Any, offset: Any) -> Any:
            return spread(builder, builder.load(pointer(builder, address, offset, FLOAT, 4)))

        for block in unit_blocks(builder, units):
            starts = [builder.mul(unit, unit_step) for unit in block]
            sums = [local_variable(builder, number(biases, start)) for start in starts]
            rows = [builder.add(weights, builder.mul(start, whole(4))) for start in starts]
            with for_range(builder, count) as loop:
                index = builder.zext(builder.load(pointer(builder, used, loop.index, INT, 4)), whole)
                value = builder.load(pointer(builder, signal, index, VECTOR, SLOT), align=4)
                for row, running in zip(rows, sums, strict=True):
                    weight = number(row, builder.mul(index, input_step))
                    builder.store(multiply_add(builder, weight, value, builder.load(running)), running)
            for unit, running in zip(block, sums, strict=True):
                builder.store(builder.load(running), pointer(builder, out, unit, VECTOR, SLOT), align=4)

    return types.void(*[types.int64] * 9), emit


@intrinsic
def cross_sums(_: Any, left: Any, left_step: Any, right: Any, right_step: Any, tiles: Any, out: Any) -> Any:
    """out[a·BLOCK + b] = Σ left[a] · right[b] over the rows of `tiles` tiles, which lie the steps' bytes apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        left, left_step, right, right_step, tiles, out = args
        whole, pieces = tiles.type, WIDTH // _REGISTER.count
        sums = [local_variable(builder, ir.Constant(_REGISTER, None)) for _ in range(BLOCK * BLOCK)]
        with for_range(builder, tiles) as tile, for_range(builder, whole(pieces)) as piece:

            def side(address: Any, step: Any) -> list[Any]:
                start = builder.add(address, builder.mul(tile.index, step))
                offsets = (builder.add(piece.index, whole(slot * pieces)) for slot in range(BLOCK))
                return [builder.load(pointer(builder, start, at, _REGISTER, SLOT // pieces), align=4) for at in offsets]

            lefts, rights = side(left, left_step), side(right, right_step)
            for index, running in enumerate(sums):
                product = multiply_add(builder, lefts[index // BLOCK], rights[index % BLOCK], builder.load(running))
                builder.store(product, running)
        for index, running in enumerate(sums):
            builder.store(add_lanes(builder, builder.load(running)), pointer(builder, out, whole(index), FLOAT, 4))

    return types.void(*[types.int64] * 6), emit
