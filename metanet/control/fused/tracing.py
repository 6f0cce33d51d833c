"""Running ordinary NumPy code on symbols, to record what it computes."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from metanet.control.fused.maths import FUNCTIONS
from metanet.core.support import internals

Kind = Literal["number", "truth", "bits"]
#: A name, then operands: earlier instructions by their place, or constants as (kind, repr of the value).
Instruction = tuple[Any, ...]

# Past these, compiling would take many seconds.
_MOST_INSTRUCTIONS, _MOST_PATHS, _MOST_BRANCHES = 12_000, 512, 64
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_ARITHMETIC |= {name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign", "fabs")}
_ARITHMETIC["absolute"] = "fabs"
_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_BITWISE = {"bitwise_and": "and_", "bitwise_or": "or_", "bitwise_xor": "xor", "invert": "not_"}
_LOGICAL = {"logical_and": "and_", "logical_or": "or_", "logical_xor": "xor", "logical_not": "not_"}
_ON_BITS = _BITWISE | {"add": "add", "subtract": "sub", "multiply": "mul", "left_shift": "shl", "right_shift": "lshr"}
_CONSTANTS: dict[Kind, type] = {"number": float, "truth": bool, "bits": int}


class Untraceable(BaseException):
    """The code does what symbols cannot, and the message says what to write. A simulator's `except` must miss it."""


class Program:
    """Instructions on a block of *slots*, each of which holds one float32 for every lane."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        #: The user's lines that branch on a symbol.
        self.branches: dict[str, None] = {}
        #: The last refusal of a symbol to become a Python number.
        self.refusal: Untraceable | None = None
        self._places: dict[Instruction, int] = {}
        self._assumed: dict[int, bool] = {}

    def emit(self, name: str, kind: Kind, *operands: Any, shared: bool = True) -> "Symbol":
        """Equal instructions are recorded once, unless they touch memory."""
        instruction = name, *operands
        if not shared or instruction not in self._places:
            if len(self.instructions) > _MOST_INSTRUCTIONS:
                raise Untraceable(f"One step takes over {_MOST_INSTRUCTIONS:,} operations. Use fewer substeps.")
            self._places[instruction] = len(self.instructions)
            self.instructions.append(instruction)
        return Symbol(self, self._places[instruction], kind)

    def apply(self, name: str, kind: Kind, takes: Kind, *values: Any) -> "Symbol":
        return self.emit(name, kind, *(self.operand(value, takes) for value in values))

    def operand(self, value: Any, kind: Kind) -> Any:
        if not isinstance(value, Symbol):
            return kind, repr(_CONSTANTS[kind](value))
        if value.program is not self:
            raise Untraceable("A value is kept from an earlier call. Keep all that changes in the state.")
        if value.kind == kind:
            return value.place
        return (value != 0 if kind == "truth" else self.emit(f"{value.kind}_to_{kind}", kind, value.place)).place

    def load(self, slot: int, stride: int = 0) -> "Symbol":
        """Within `repeat`, each round is `stride` slots further on."""
        return self.emit("load", "number", slot, stride, shared=False)

    def store(self, slot: int, value: Any, stride: int = 0) -> None:
        self.emit("store", "number", slot, stride, self.operand(value, "number"), shared=False)

    @contextmanager
    def repeat(self, rounds: int) -> Iterator[None]:
        self.emit("repeat", "number", shared=False)
        yield
        self.emit("until", "number", rounds, shared=False)

    def every_path(self, function: Callable[[], Sequence[Any]]) -> list[Any]:
        """The values that `function` returns. Where it branches, each side is recorded, and each lane picks its own."""
        paths = iter(range(_MOST_PATHS))

        def explore(given: dict[int, bool]) -> list[Any]:
            if next(paths, None) is None:
                raise self._too_many_branches()
            assumed = self._assumed = dict(given)
            values = list(function())
            while len(assumed) > len(given):
                condition, _ = assumed.popitem()
                pairs = zip(explore(assumed | {condition: True}), values, strict=True)
                values = [where(Symbol(self, condition, "truth"), yes, no) for yes, no in pairs]
            return values

        return explore({})

    def assume(self, condition: "Symbol") -> bool:
        """The side of a branch that the path being recorded takes."""
        self.branches[users_line(traceback.extract_stack())] = None
        if len(self._assumed) > _MOST_BRANCHES:
            raise self._too_many_branches()
        return self._assumed.setdefault(self.operand(condition, "truth"), False)

    def _too_many_branches(self) -> Untraceable:
        advice = "Write np.where(condition, a, b) for an `if`, and a fixed `for` or % for a `while`."
        return Untraceable(f"There are too many ways through its branches. {advice}")


class Symbol(NDArrayOperatorsMixin):
    """Stands for one number in each lane."""

    def __init__(self, program: Program, place: int, kind: Kind, choices: int = 0) -> None:
        self.program, self.place, self.kind = program, place, kind
        #: If not 0, it is a whole number below this.
        self.choices = choices

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, out: Any = None, **options: Any) -> Any:
        if method != "__call__" or options:
            raise Untraceable(f"np.{ufunc.__name__} is compiled only as a plain call.")
        result = _elementwise(lambda *items: self._compute(ufunc.__name__, items), values)
        if out is not None and isinstance(out[0], np.ndarray):
            if out[0].dtype != object:
                raise Untraceable(_NOT_A_FLOAT)
            out[0][...] = result
            return out[0]
        return result  # so `x += 1` makes a new symbol, as it makes a new float

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            return _elementwise(where, arguments)
        if function is np.clip:
            return _clip(*arguments, **options)
        if function in (np.round, np.around):
            return self.__round__(*arguments[1:], **options)
        if function is np.interp:
            return _interpolated(*arguments, **options)
        return internals.without_dispatch(function)(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        """On an array of symbols, `np.sin` calls each one's `.sin()`."""
        if name in FUNCTIONS or name in _ARITHMETIC:
            return lambda *others: self._compute(name, (self, *others))
        raise AttributeError(name)

    def __bool__(self) -> bool:
        return self.program.assume(self)

    def __index__(self) -> int:
        if not self.choices and self.kind != "truth":
            self.program.refusal = Untraceable(
                "A changing number is used as an index or a Python int. Write np.floor(x) for int(x), and "
                "sum((i == k) * value for k, value in enumerate(table)) for table[i]."
            )
            raise self.program.refusal
        last = (self.choices or 2) - 1
        return next((choice for choice in range(last) if self == choice), last)

    def __float__(self) -> float:
        self.program.refusal = Untraceable(_NOT_A_FLOAT)
        raise self.program.refusal

    def __round__(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals

    def astype(self, kind: Any) -> Any:
        return {"b": self != 0, "f": self * 1.0}.get(np.dtype(kind).kind, np.trunc(self))

    def fma(self, factor: Any, term: Any) -> "Symbol":
        return self.program.apply("fmuladd", "number", "number", self, factor, term)

    def bits(self) -> "Symbol":
        return self.program.apply("bits_of", "bits", "number", self)

    def as_float(self) -> "Symbol":
        return self.program.apply("float_of", "number", "bits", self)

    def _compute(self, name: str, values: Sequence[Any]) -> Any:
        program, kinds = self.program, set(map(kind_of, values))
        if not any(isinstance(value, Symbol) for value in values):
            return getattr(np, name)(*values)
        if (
            name in _ON_BITS
            and all(kind_of(value) == "bits" or isinstance(value, int) for value in values)
            and "bits" in kinds
        ):
            return program.apply(_ON_BITS[name], "bits", "bits", *values)
        if kinds == {"truth"} and name == "add":
            raise Untraceable("Two comparisons add up to 2 in Python, but to True in NumPy. Write 1 * a + b, or a | b.")
        if kinds == {"truth"} and name == "multiply":
            name = "logical_and"
        if name in _LOGICAL or (name in _BITWISE and kinds == {"truth"}):
            return program.apply((_LOGICAL | _BITWISE)[name], "truth", "truth", *values)
        if name in _COMPARISONS:
            return program.apply(_COMPARISONS[name], "truth", "number", *values)
        if name in _ARITHMETIC:
            return program.apply(_ARITHMETIC[name], "number", "number", *values)
        if name not in FUNCTIONS:
            advice = (
                "Give it comparisons, each in brackets; for bits, use % and //."
                if name in _BITWISE
                else "Write it with simpler functions."
            )
            raise Untraceable(f"np.{name} is not compiled for these values. {advice}")
        numbers = (
            Symbol(program, program.operand(v, "number"), "number") if isinstance(v, Symbol) else float(v)
            for v in values
        )
        return FUNCTIONS[name](*numbers)


_NOT_A_FLOAT = (
    "A changing number is made a Python float. Write np.sin for math.sin and the like, leave out float(), "
    "and build an array as np.array([a, b]), with no dtype."
)


def where(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(condition, Symbol):
        return yes if condition else no
    kind: Kind = "truth" if kind_of(yes) == kind_of(no) == "truth" else "number"
    program = condition.program
    sides = program.operand(yes, kind), program.operand(no, kind)
    return yes if sides[0] == sides[1] else program.emit("select", kind, program.operand(condition, "truth"), *sides)


def users_line(frames: traceback.StackSummary) -> str:
    """The innermost line that is neither ours nor NumPy's."""
    libraries = Path(__file__).parents[2], Path(np.__file__).parent
    outside = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, libraries))]
    return f"{outside[-1].filename}, line {outside[-1].lineno}: `{outside[-1].line}`" if outside else ""


def kind_of(value: Any) -> Kind:
    return value.kind if isinstance(value, Symbol) else "truth" if isinstance(value, bool | np.bool_) else "number"


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _interpolated(x: Any, xp: Sequence[float], fp: Sequence[Any]) -> Any:
    pieces = zip(pairwise(xp), pairwise(fp), strict=True)
    return fp[0] + sum((np.clip(x, a, b) - a) * ((right - left) / (b - a)) for (a, b), (left, right) in pieces)


def _elementwise(function: Callable[..., Any], values: Sequence[Any]) -> Any:
    if not any(isinstance(value, np.ndarray | list | tuple) for value in values):
        return function(*values)
    return np.frompyfunc(function, len(values), 1)(*(np.array(value, dtype=object) for value in values))
