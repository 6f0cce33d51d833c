"""A numba type for one slot, held in SIMD registers. It is an LLVM vector, so it compiles for any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, lower_builtin, models, register_model

from metanet.core.support import internals

WIDTH = 32
SLOT = 4 * WIDTH
_FEATURES = internals.cpu_features()
#: With 32 registers of 16 floats, twice as many sums fit in registers as with AVX2's 16 of 8.
WIDE_REGISTERS = "+avx512f" in _FEATURES

FLOAT, INT = ir.FloatType(), ir.IntType(32)
VECTOR, INT_VECTOR = ir.VectorType(FLOAT, WIDTH), ir.VectorType(INT, WIDTH)

_HELPER = {"error_model": "numpy"} | internals.NO_WRAPPERS | internals.NO_REFERENCE_COUNTS
#: Decorators for functions that only other kernels call.
inlined: Callable[[Any], Any] = njit(forceinline=True, **_HELPER)
helper: Callable[[Any], Any] = njit(**_HELPER)


class _Lanes(types.Type):
    pass


lanes = _Lanes("metanet.lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def spread(builder: Any, scalar: Any, width: int = WIDTH) -> Any:
    """IR for a vector with `scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, width), None)
    return builder.shuffle_vector(
        builder.insert_element(empty, scalar, INT(0)), empty, ir.Constant(ir.VectorType(INT, width), None)
    )


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """IR for a·b + c. It is spelt out, not left to the optimizer, so that every kernel rounds alike."""
    kind = ir.FunctionType(a.type, [a.type] * 3)
    return builder.call(internals.declare_function(builder, kind, f"llvm.fmuladd.v{a.type.count}f32"), [a, b, c])


def add_lanes(builder: Any, vector: Any) -> Any:
    """IR for the sum of a vector's lanes, halving it each time."""
    while (half := vector.type.count // 2) > 0:
        picks = (ir.Constant(ir.VectorType(INT, half), list(range(start, start + half))) for start in (0, half))
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))
    return builder.extract_element(vector, INT(0))


def pointer(builder: Any, address: Any, offset: Any, element: Any, stride: int) -> Any:
    """IR for a pointer to an `element` at address + offset·stride bytes."""
    byte = builder.gep(
        builder.inttoptr(address, ir.IntType(8).as_pointer()), [builder.mul(offset, offset.type(stride))]
    )
    return builder.bitcast(byte, element.as_pointer())


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numbers among the arguments are spread over all lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = (
            arg if kind == lanes else spread(builder, context.cast(builder, arg, kind, types.float32))
            for arg, kind in zip(args, signature.args, strict=True)
        )
        return emit(builder, *vectors)

    return lower


def _define(function: Any, emit: Callable[..., Any], result: Any = lanes, overloads: bool = False) -> Any:
    """Teaches numba a lane-wise function. This compiles far faster than an @overload."""

    def signature_for(args: Any) -> Any:
        return result(*args) if lanes in args or not overloads else None

    internals.declare_types(function, signature_for)
    patterns = (
        [(lanes, lanes), (lanes, types.Number), (types.Number, lanes)] if overloads else [(types.VarArg(types.Any),)]
    )
    for pattern in patterns:
        lower_builtin(function, *pattern)(_lowering(emit))
    return function


def _lanewise(emit: Callable[..., Any], result: Any = lanes) -> Any:
    return _define(lambda *_: None, emit, result)


def _where(comparison: str) -> Any:
    return _lanewise(lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered(comparison, a, b), yes, no))


def _into_exponent(builder: Any, a: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(a, INT_VECTOR), spread(builder, INT(23))), VECTOR)


def _exponent_of(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, INT_VECTOR), spread(builder, INT(23)))
    return builder.sitofp(builder.sub(biased, spread(builder, INT(127))), VECTOR)


def _within(builder: Any, a: Any, limit: Any) -> Any:
    if "+avx512dq" not in _FEATURES:
        floor = builder.fneg(limit)
        a = builder.select(builder.fcmp_ordered(">", a, floor), a, floor)
        return builder.select(builder.fcmp_ordered("<", a, limit), a, limit)
    # One instruction takes the smaller size, with a's sign. LLVM does not find it by itself.
    half, mask = ir.VectorType(FLOAT, WIDTH // 2), ir.IntType(WIDTH // 2)
    kind = ir.FunctionType(half, [half, half, INT, half, mask, INT])
    function = internals.declare_function(builder, kind, "llvm.x86.avx512.mask.range.ps.512")
    smaller_size, usual_rounding, halves = INT(2), INT(4), []
    for start in (0, half.count):
        pick = ir.Constant(ir.VectorType(INT, half.count), list(range(start, start + half.count)))
        own, most = (builder.shuffle_vector(vector, vector, pick) for vector in (a, limit))
        halves.append(builder.call(function, [own, most, smaller_size, own, mask(-1), usual_rounding]))
    return builder.shuffle_vector(*halves, ir.Constant(INT_VECTOR, list(range(WIDTH))))


for _operator, _name in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_operator, getattr(ir.IRBuilder, _name), overloads=True)

splat = _lanewise(lambda builder, a: a)
negate = _lanewise(ir.IRBuilder.fneg)
fma = _lanewise(multiply_add)
total = _lanewise(add_lanes, types.float32)
#: `if_greater(a, b, yes, no)`. A NaN fails every comparison, so `larger` and `smaller` then give their second argument.
if_greater, if_equal = _where(">"), _where("==")
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
#: `within(a, limit)` clamps to ±limit. A NaN becomes one or the other.
within = _lanewise(_within)
#: Moves a float's lowest bits into its exponent field.
into_exponent = _lanewise(_into_exponent)
#: floor(log2(a)) for positive a.
exponent_of = _lanewise(_exponent_of)
#: A whole number with one bit set for each lane that differs.
differing = _lanewise(
    lambda builder, a, b: builder.zext(
        builder.bitcast(builder.fcmp_ordered("!=", a, b), ir.IntType(WIDTH)), ir.IntType(64)
    ),
    types.int64,
)


@intrinsic
def load(_: Any, address: Any, slot: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(builder, args[0], args[1], VECTOR, SLOT), align=4)

    return lanes(types.int64, types.int64), emit


@intrinsic
def store(_: Any, address: Any, slot: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(builder, args[0], args[1], VECTOR, SLOT), align=4)

    return types.void(types.int64, types.int64, lanes), emit


@intrinsic
def prefetch(_: Any, address: Any, slot: Any) -> Any:
    """Asks for a slot to be brought into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = pointer(builder, args[0], args[1], ir.IntType(8), SLOT)
        kind = ir.FunctionType(ir.VoidType(), [start.type, INT, INT, INT])
        function = internals.declare_function(builder, kind, "llvm.prefetch.p0")
        for line in range(0, SLOT, 64):
            builder.call(function, [builder.gep(start, [INT(line)]), INT(0), INT(3), INT(1)])

    return types.void(types.int64, types.int64), emit


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)
        return builder.cttz(args[0], zero_is_undefined)

    return types.int64(types.int64), emit


def view_as(kind: Any) -> Any:
    """A kernel function that reads an address as `kind`, a pointer or a record."""

    @intrinsic
    def view(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(kind))

        return kind(types.int64), emit

    return view


floats, doubles = view_as(types.CPointer(types.float32)), view_as(types.CPointer(types.float64))
ints, longs = view_as(types.CPointer(types.int32)), view_as(types.CPointer(types.int64))
