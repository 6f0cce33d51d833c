"""A function with the values that it reads at one moment, which is what numba compiles."""

import dis
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from metanet.core.support import internals
from metanet.core.support.fingerprints import digest

# The code of these packages is taken not to change.
_LIBRARIES = {"builtins", "cmath", "math", "metanet", "numba", "numpy", "operator", "_operator", "random", "scipy"}


class Frozen:
    """`function` is a copy that calls fresh copies of its helpers, since theirs may have frozen older values.

    `key` names all the code and values that they read, or is None if some cannot be looked into. `watched` pairs a
    function that reads one value with the object that it gives while the value is the same.
    """

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.watched: list[tuple[Callable[[], Any], Any]] = []
        self._values: list[Any] = []
        self._helpers: dict[Any, Any] = {}
        self._options, self._opaque = options, False
        self.function = _copy(function)
        self._fill(self.function, function)
        key = digest(self._values)
        self.key = None if self._opaque else key
        for helper in self._helpers.values():
            helper.py_func.__qualname__ += key[:16]  # the linker would take two versions of one name for the same
        for original, helper in reversed(self._helpers.items()):
            if signatures := _signatures(original):
                internals.compile_only(helper, signatures)

    def _fill(self, copy: Any, function: Any) -> None:
        blocks = _blocks(function.__code__)
        self._values += [function.__defaults__, *map(_code, blocks)]
        steps = [step for block in blocks for step in dis.get_instructions(block)]
        names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        attributes = [name for block in blocks for name in block.co_names]
        copy.__globals__.update(self._read(function.__globals__, names, attributes))
        for own, cell in zip(copy.__closure__ or (), function.__closure__ or (), strict=True):
            own.cell_contents = self._watch(lambda cell=cell: cell.cell_contents, attributes)  # type: ignore[misc]

    def _read(self, scope: dict[str, Any], names: list[str], attributes: list[str]) -> dict[str, Any]:
        found = [name for name in dict.fromkeys(names) if name in scope]
        return {name: self._watch(partial(scope.get, name), [a for a in attributes if a != name]) for name in found}

    def _watch(self, read: Callable[[], Any], attributes: list[str]) -> Any:
        value = read()
        self.watched.append((read, value))
        return self._follow(value, attributes)

    def _follow(self, value: Any, attributes: list[str]) -> Any:
        if _is_library(value):
            self._values.append(getattr(value, "__name__", value))
        elif isinstance(value, ModuleType):
            module = ModuleType(value.__name__)
            vars(module).update(vars(value) | self._read(vars(value), attributes, attributes))
            return module
        elif hasattr(value, "py_func") or _is_plain(value):
            return self._helper(value)
        elif isinstance(value, tuple):
            self._values.append([len(value), getattr(value, "_fields", None)])
            return getattr(value, "_make", tuple)(self._follow(item, attributes) for item in value)
        else:
            self._opaque |= callable(value)
            self._values.append(value)
            if isinstance(value, np.ndarray):
                contents = value.tobytes()
                self.watched.append((lambda: value.tobytes() == contents, True))
        return value

    def _helper(self, value: Any) -> Any:
        self._values.append([*self._helpers, value].index(value))
        if value not in self._helpers:
            function, options = getattr(value, "py_func", value), internals.options_of(value, self._options)
            self._values += [options, _signatures(value)]
            self._helpers[value] = numba.jit(_copy(function), **options | {"nopython": True})
            self._fill(self._helpers[value].py_func, function)
        return self._helpers[value]


def _copy(function: Any) -> FunctionType:
    cells = tuple(CellType() for _ in function.__closure__ or ())
    return FunctionType(function.__code__, dict(function.__globals__), None, function.__defaults__, cells)


def _blocks(code: CodeType) -> list[CodeType]:
    return [code, *(block for inner in code.co_consts if isinstance(inner, CodeType) for block in _blocks(inner))]


def _code(code: CodeType) -> list[Any]:
    return [code.co_code, code.co_names, [item for item in code.co_consts if not isinstance(item, CodeType)]]


def _signatures(helper: Any) -> list[Any]:
    """Those that its author fixed, if any."""
    given = getattr(helper, "signature", None) or internals.declared_signatures(helper)
    return given if isinstance(given, list) else [given] if given else []


def _is_library(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_code = callable(value) or isinstance(value, ModuleType)
    return isinstance(value, np.ufunc) or (is_code and str(home).partition(".")[0] in _LIBRARIES)


def _is_plain(value: Any) -> bool:
    """Whether it is a Python function for which numba has been given no code of its own."""
    return isinstance(value, FunctionType) and not internals.has_overload(value)
