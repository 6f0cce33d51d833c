"""A program as machine code, through numba's LLVM. Each value is a vector, so it compiles for any processor."""

import ast
from functools import cache
from typing import Any

from llvmlite import ir

from metanet.control.fused.programs import ALIVE
from metanet.control.fused.tracing import Instruction
from metanet.core.support import internals
from metanet.core.support.fingerprints import digest
from metanet.network.kernels.lanes import WIDE_REGISTERS

#: Episodes that run at once. Several registers' worth, so that one's steps fill the time that another's wait.
LANES = 32 if WIDE_REGISTERS else 16

_WHOLE = ir.IntType(64)
_TYPES = {
    kind: ir.VectorType(element, LANES)
    for kind, element in (("number", ir.FloatType()), ("truth", ir.IntType(1)), ("bits", ir.IntType(32)))
}
_CASTS = {
    "truth_to_number": ("uitofp", "number"),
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
        function = ir.Function(module, ir.FunctionType(_WHOLE, [_TYPES["number"].as_pointer()]), name)
        _Writer(function).write(instructions)
        library.add_ir_module(module)
        library.finalize()
        return library.get_pointer_to_function(name)


class _Writer:
    def __init__(self, function: Any) -> None:
        self.builder, self.slots = ir.IRBuilder(function.append_basic_block()), function.args[0]
        self.values: list[Any] = []
        self.round: Any = _WHOLE(0)

    def write(self, instructions: tuple[Instruction, ...]) -> None:
        builder = self.builder
        for name, *operands in instructions:
            if name in ("load", "store", "repeat", "until"):
                self.values.append(getattr(self, f"_{name}")(*operands))
            else:
                self.values.append(self._compute(name, *map(self._value, operands)))
        alive = self._compute("!=", self._load(ALIVE, 0), self._value(("number", "0.0")))
        builder.ret(builder.zext(builder.ctpop(builder.bitcast(alive, ir.IntType(LANES))), _WHOLE))

    def _value(self, operand: Any) -> Any:
        if isinstance(operand, int):
            return self.values[operand]
        kind, text = operand
        return ir.Constant(_TYPES[kind], [float(text) if kind == "number" else int(ast.literal_eval(text))] * LANES)

    def _compute(self, name: str, *values: Any) -> Any:
        builder, kind = self.builder, _TYPES["number"]
        if name in _CASTS:
            return getattr(builder, _CASTS[name][0])(values[0], _TYPES[_CASTS[name][1]])
        if name in _INTRINSICS:
            signature = ir.FunctionType(kind, [kind] * len(values))
            return builder.call(internals.declare_function(builder, signature, f"llvm.{name}.v{LANES}f32"), values)
        if name in ("<", "<=", ">", ">=", "==", "!="):
            return (builder.fcmp_unordered if name == "!=" else builder.fcmp_ordered)(name, *values)
        if name in ("fadd", "fsub", "fmul"):  # A product may fuse with a sum. Nothing is reordered, and NaN is kept.
            return getattr(builder, name)(*values, flags=("contract", "nsz"))
        return getattr(builder, name)(*values)

    def _address(self, slot: int, stride: int) -> Any:
        offset = self.builder.add(self.builder.mul(self.round, _WHOLE(stride)), _WHOLE(slot))
        return self.builder.gep(self.slots, [offset], inbounds=True)

    def _load(self, slot: int, stride: int) -> Any:
        return self.builder.load(self._address(slot, stride), align=64)

    def _store(self, slot: int, stride: int, operand: Any) -> None:
        self.builder.store(self._value(operand), self._address(slot, stride), align=64)

    def _repeat(self) -> None:
        before, body = self.builder.block, self.builder.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        self.round = self.builder.phi(_WHOLE)
        self.round.add_incoming(_WHOLE(0), before)

    def _until(self, rounds: int) -> None:
        builder, body, after = self.builder, self.builder.block, self.builder.append_basic_block()
        following = builder.add(self.round, _WHOLE(1))
        self.round.add_incoming(following, body)
        builder.cbranch(builder.icmp_signed("<", following, _WHOLE(rounds)), body, after)
        builder.position_at_end(after)
        self.round = _WHOLE(0)
