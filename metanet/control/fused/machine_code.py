"""Compiles a traced program with numba's LLVM. Each value is a generic vector, so any processor will do."""

import ast
from functools import cache
from typing import Any

from llvmlite import ir

from metanet.control.fused.programs import ALIVE
from metanet.control.fused.symbols import Instruction
from metanet.core.support import internals
from metanet.core.support.fingerprints import digest
from metanet.network.kernels.lanes import WIDE_REGISTERS

#: Episodes that run at once. They fill several registers, whose independent work hides each other's latency.
LANES = 32 if WIDE_REGISTERS else 16

_INT64 = ir.IntType(64)
_TYPES = {
    kind: ir.VectorType(element, LANES)
    for kind, element in (("number", ir.FloatType()), ("bool", ir.IntType(1)), ("bits", ir.IntType(32)))
}
# For each conversion, LLVM's instruction and the kind of its result.
_CASTS = {
    "bool_to_number": ("uitofp", "number"),
    "bits_to_number": ("sitofp", "number"),
    "number_to_bits": ("fptosi", "bits"),
    "bits_of": ("bitcast", "bits"),
    "float_of": ("bitcast", "number"),
}
_INTRINSICS = {"fmuladd", "sqrt", "floor", "ceil", "trunc", "rint", "copysign", "fabs"}


@cache
def compile_program(instructions: tuple[Instruction, ...]) -> int:
    """The address of `int64 f(slots)`, which runs the program and returns the number of lanes that are alive."""
    with internals.compiler_lock():
        name = f"metanet_program_{digest(repr(instructions))[:32]}"
        library = internals.new_library(name)
        module = library.create_ir_module(name)
        function = ir.Function(module, ir.FunctionType(_INT64, [_TYPES["number"].as_pointer()]), name)
        _IRWriter(function).write(instructions)
        library.add_ir_module(module)
        library.finalize()
        return library.get_pointer_to_function(name)


class _IRWriter:
    """Writes a program's instructions as the body of an LLVM function."""

    def __init__(self, function: Any) -> None:
        self.builder, self.slots = ir.IRBuilder(function.append_basic_block()), function.args[0]
        #: The result of each instruction so far.
        self.values: list[Any] = []
        #: The counter of the loop being written, and 0 outside one.
        self.iteration: Any = _INT64(0)

    def write(self, instructions: tuple[Instruction, ...]) -> None:
        builder = self.builder
        for name, *operands in instructions:
            if name in ("load", "store", "repeat", "until"):
                self.values.append(getattr(self, f"_{name}")(*operands))
            else:
                self.values.append(self._compute(name, *map(self._value, operands)))
        alive = self._compute("!=", self._load(ALIVE, 0), self._value(("number", "0.0")))
        alive_count = builder.ctpop(builder.bitcast(alive, ir.IntType(LANES)))
        builder.ret(builder.zext(alive_count, _INT64))

    def _value(self, operand: Any) -> Any:
        if isinstance(operand, int):
            return self.values[operand]
        kind, text = operand
        constant = float(text) if kind == "number" else int(ast.literal_eval(text))
        return ir.Constant(_TYPES[kind], [constant] * LANES)

    def _compute(self, name: str, *values: Any) -> Any:
        builder, kind = self.builder, _TYPES["number"]
        if name in _CASTS:
            cast, result_kind = _CASTS[name]
            return getattr(builder, cast)(values[0], _TYPES[result_kind])
        if name in _INTRINSICS:
            signature = ir.FunctionType(kind, [kind] * len(values))
            return builder.call(internals.declare_function(builder, signature, f"llvm.{name}.v{LANES}f32"), values)
        if name == "!=":  # The only comparison that is true of NaN.
            return builder.fcmp_unordered(name, *values)
        if name in ("<", "<=", ">", ">=", "=="):
            return builder.fcmp_ordered(name, *values)
        if name in ("fadd", "fsub", "fmul"):  # A product may fuse with a sum. Nothing is reordered, and NaN is kept.
            return getattr(builder, name)(*values, flags=("contract", "nsz"))
        return getattr(builder, name)(*values)

    def _address(self, slot: int, stride: int) -> Any:
        offset = self.builder.add(self.builder.mul(self.iteration, _INT64(stride)), _INT64(slot))
        return self.builder.gep(self.slots, [offset], inbounds=True)

    def _load(self, slot: int, stride: int) -> Any:
        return self.builder.load(self._address(slot, stride), align=64)

    def _store(self, slot: int, stride: int, operand: Any) -> None:
        self.builder.store(self._value(operand), self._address(slot, stride), align=64)

    def _repeat(self) -> None:
        """Opens a loop."""
        before, body = self.builder.block, self.builder.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        self.iteration = self.builder.phi(_INT64)
        self.iteration.add_incoming(_INT64(0), before)

    def _until(self, iterations: int) -> None:
        """Closes the loop, which runs this many times."""
        builder, body, after = self.builder, self.builder.block, self.builder.append_basic_block()
        next_iteration = builder.add(self.iteration, _INT64(1))
        self.iteration.add_incoming(next_iteration, body)
        builder.cbranch(builder.icmp_signed("<", next_iteration, _INT64(iterations)), body, after)
        builder.position_at_end(after)
        self.iteration = _INT64(0)
