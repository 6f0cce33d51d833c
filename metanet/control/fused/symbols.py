"""Tracing: ordinary NumPy code is run on `Symbol`s in place of numbers, and a `Program` records what it computes."""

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

#: A float32, a boolean or a 32-bit integer.
Kind = Literal["number", "bool", "bits"]
#: A name, then operands. An operand is the index of an earlier instruction, or a constant as (kind, repr of value).
Instruction = tuple[Any, ...]

# Past these, compiling would take many seconds.
_MAX_INSTRUCTIONS, _MAX_PATHS, _MAX_BRANCHES = 12_000, 512, 64

# The instruction for each of NumPy's ufuncs that needs only one. `maths.py` builds the others from these.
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
_PYTHON_TYPES: dict[Kind, type] = {"number": float, "bool": bool, "bits": int}

_NOT_A_FLOAT = (
    "A changing number is made a Python float. Write np.sin for math.sin and the like, leave out float(), "
    "and build an array as np.array([a, b]), with no dtype."
)


class Untraceable(BaseException):
    """The code cannot run on symbols. The message says what to write instead.

    It is not an `Exception`, so that a simulator's own `except Exception` does not catch it.
    """


class Program:
    """The instructions recorded so far. They load from and store to slots, which hold one float32 for every lane."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        #: The user's lines that branch on a symbol, as an ordered set.
        self.branches: dict[str, None] = {}
        #: The latest error from converting a symbol to a Python number. NumPy may hide it behind an error of its own.
        self.conversion_error: Untraceable | None = None
        self._indices: dict[Instruction, int] = {}
        # On the path being traced, the outcome of each branch, by the index of its condition.
        self._decisions: dict[int, bool] = {}

    def emit(self, name: str, kind: Kind, *operands: Any, reusable: bool = True) -> "Symbol":
        """Records an instruction and returns its result. A `reusable` one that is already there is not repeated."""
        instruction = name, *operands
        if not reusable or instruction not in self._indices:
            if len(self.instructions) > _MAX_INSTRUCTIONS:
                raise Untraceable(f"One step takes over {_MAX_INSTRUCTIONS:,} operations. Use fewer substeps.")
            self._indices[instruction] = len(self.instructions)
            self.instructions.append(instruction)
        return Symbol(self, self._indices[instruction], kind)

    def apply(self, name: str, kind: Kind, operand_kind: Kind, *values: Any) -> "Symbol":
        """Like `emit`, on symbols or constants, which are first converted to `operand_kind`."""
        return self.emit(name, kind, *(self.operand(value, operand_kind) for value in values))

    def operand(self, value: Any, kind: Kind) -> Any:
        """A symbol or a constant as an instruction's operand, converted to `kind`."""
        if not isinstance(value, Symbol):
            return kind, repr(_PYTHON_TYPES[kind](value))
        if value.program is not self:
            raise Untraceable("A value is kept from an earlier call. Keep all that changes in the state.")
        if value.kind == kind:
            return value.index
        if kind == "bool":
            return (value != 0).index
        return self.emit(f"{value.kind}_to_{kind}", kind, value.index).index

    def load(self, slot: int, stride: int = 0) -> "Symbol":
        """Reads a slot. Inside `repeat`, each iteration reads `stride` slots further on."""
        return self.emit("load", "number", slot, stride, reusable=False)

    def store(self, slot: int, value: Any, stride: int = 0) -> None:
        self.emit("store", "number", slot, stride, self.operand(value, "number"), reusable=False)

    @contextmanager
    def repeat(self, iterations: int) -> Iterator[None]:
        """What is recorded inside the block becomes the body of a loop."""
        self.emit("repeat", "number", reusable=False)
        yield
        self.emit("until", "number", iterations, reusable=False)

    def every_path(self, function: Callable[[], Sequence[Any]]) -> list[Any]:
        """Traces `function` once for each path through its branches, and merges the values that it returns.

        The compiled code computes every path, and each lane selects the values of the one that it would have taken.
        """
        paths = 0

        def explore(fixed: dict[int, bool]) -> list[Any]:
            """The merged values of all the paths that start with the `fixed` decisions."""
            nonlocal paths
            paths += 1
            if paths > _MAX_PATHS:
                raise self._too_many_branches()
            decisions = self._decisions = dict(fixed)
            values = list(function())
            # That call took each new branch as False. Go back over them, the latest first, and take it as True.
            while len(decisions) > len(fixed):
                index, _ = decisions.popitem()
                if_true = explore(decisions | {index: True})
                condition = Symbol(self, index, "bool")
                values = [where(condition, yes, no) for yes, no in zip(if_true, values, strict=True)]
            return values

        return explore({})

    def decide(self, condition: "Symbol") -> bool:
        """Whether the path being traced takes a branch. A condition that is new on this path is taken as False."""
        self.branches[users_line(traceback.extract_stack())] = None
        if len(self._decisions) > _MAX_BRANCHES:
            raise self._too_many_branches()
        return self._decisions.setdefault(self.operand(condition, "bool"), False)

    def _too_many_branches(self) -> Untraceable:
        advice = "Write np.where(condition, a, b) for an `if`, and a fixed `for` or % for a `while`."
        return Untraceable(f"There are too many ways through its branches. {advice}")


class Symbol(NDArrayOperatorsMixin):
    """The result of one instruction, which stands for one number in each lane. NumPy's functions on it record more."""

    def __init__(self, program: Program, index: int, kind: Kind, choices: int = 0) -> None:
        self.program, self.index, self.kind = program, index, kind
        #: For a discrete action, how many values it has, which lets it index a list. Otherwise 0.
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
        return self.program.decide(self)

    def __index__(self) -> int:
        if not self.choices and self.kind != "bool":
            self.program.conversion_error = Untraceable(
                "A changing number is used as an index or a Python int. Write np.floor(x) for int(x), and "
                "sum((i == k) * value for k, value in enumerate(table)) for table[i]."
            )
            raise self.program.conversion_error
        last = (self.choices or 2) - 1
        for choice in range(last):
            if self == choice:  # This is a branch, so every choice is traced.
                return choice
        return last

    def __float__(self) -> float:
        self.program.conversion_error = Untraceable(_NOT_A_FLOAT)
        raise self.program.conversion_error

    def __round__(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals

    def astype(self, kind: Any) -> Any:
        as_bool, as_float, as_integer = self != 0, self * 1.0, np.trunc(self)
        return {"b": as_bool, "f": as_float}.get(np.dtype(kind).kind, as_integer)

    def fma(self, factor: Any, term: Any) -> "Symbol":
        """self · factor + term, as a fused multiply-add."""
        return self.program.apply("fmuladd", "number", "number", self, factor, term)

    def bits(self) -> "Symbol":
        """The bit pattern of this float32."""
        return self.program.apply("bits_of", "bits", "number", self)

    def as_float(self) -> "Symbol":
        """The float32 that has this bit pattern."""
        return self.program.apply("float_of", "number", "bits", self)

    def _compute(self, name: str, values: Sequence[Any]) -> Any:
        """Records the ufunc of this name, on single values."""
        program, kinds = self.program, set(map(kind_of, values))
        if not any(isinstance(value, Symbol) for value in values):
            return getattr(np, name)(*values)
        all_integers = all(kind_of(value) == "bits" or isinstance(value, int) for value in values)
        if name in _ON_BITS and "bits" in kinds and all_integers:
            return program.apply(_ON_BITS[name], "bits", "bits", *values)
        if kinds == {"bool"} and name == "add":
            raise Untraceable("Two comparisons add up to 2 in Python, but to True in NumPy. Write 1 * a + b, or a | b.")
        if kinds == {"bool"} and name == "multiply":
            name = "logical_and"
        if name in _LOGICAL or (name in _BITWISE and kinds == {"bool"}):
            return program.apply((_LOGICAL | _BITWISE)[name], "bool", "bool", *values)
        if name in _COMPARISONS:
            return program.apply(_COMPARISONS[name], "bool", "number", *values)
        if name in _ARITHMETIC:
            return program.apply(_ARITHMETIC[name], "number", "number", *values)
        if name not in FUNCTIONS:
            advice = (
                "Give it comparisons, each in brackets; for bits, use % and //."
                if name in _BITWISE
                else "Write it with simpler functions."
            )
            raise Untraceable(f"np.{name} is not compiled for these values. {advice}")
        return FUNCTIONS[name](*map(self._as_number, values))

    def _as_number(self, value: Any) -> Any:
        if isinstance(value, Symbol):
            return Symbol(self.program, self.program.operand(value, "number"), "number")
        return float(value)


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`np.where` for single values."""
    if not isinstance(condition, Symbol):
        return yes if condition else no
    kind: Kind = "bool" if kind_of(yes) == kind_of(no) == "bool" else "number"
    program = condition.program
    sides = program.operand(yes, kind), program.operand(no, kind)
    if sides[0] == sides[1]:
        return yes
    return program.emit("select", kind, program.operand(condition, "bool"), *sides)


def users_line(frames: traceback.StackSummary) -> str:
    """The innermost line of a stack that is neither metanet's nor NumPy's, for a message. Empty if there is none."""
    libraries = Path(__file__).parents[2], Path(np.__file__).parent
    outside = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, libraries))]
    if not outside:
        return ""
    frame = outside[-1]
    return f"{frame.filename}, line {frame.lineno}: `{frame.line}`"


def kind_of(value: Any) -> Kind:
    if isinstance(value, Symbol):
        return value.kind
    return "bool" if isinstance(value, bool | np.bool_) else "number"


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """`np.clip`, which has two names for each limit."""
    low = a_min if min is None else min
    high = a_max if max is None else max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _interpolated(x: Any, xp: Sequence[float], fp: Sequence[Any]) -> Any:
    """`np.interp` without a search: each segment adds its slope times the part of it that lies below x."""
    rise = 0
    for (x0, x1), (f0, f1) in zip(pairwise(xp), pairwise(fp), strict=True):
        covered = np.clip(x, x0, x1) - x0
        rise = rise + covered * ((f1 - f0) / (x1 - x0))
    return fp[0] + rise


def _elementwise(function: Callable[..., Any], values: Sequence[Any]) -> Any:
    """Calls a function of single values, broadcasting it over any of `values` that are arrays."""
    if not any(isinstance(value, np.ndarray | list | tuple) for value in values):
        return function(*values)
    arrays = [np.array(value, dtype=object) for value in values]
    return np.frompyfunc(function, len(values), 1)(*arrays)
