"""A copy of a function together with the globals and closure variables that it reads at one moment.

numba treats those values as constants and never looks at them again. `jit.Kernel` therefore compiles a `Frozen` copy,
and makes another when any of them has changed.
"""

import dis
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from metanet.core.support import internals
from metanet.core.support.fingerprints import code_objects, digest

# The code of these packages is assumed not to change.
_LIBRARIES = {"builtins", "cmath", "math", "metanet", "numba", "numpy", "operator", "_operator", "random", "scipy"}


class Frozen:
    """A copy of `function`, and of every function that it calls, down to the libraries.

    Those *helpers* are copied too, because one that is already compiled may hold older values.

    Attributes:
        function: The copy, ready to be compiled.
        key: A hash of all the code and values that it reads, for the disk cache. None if some cannot be inspected.
        watched: Pairs (read, value). The copy is up to date as long as `read() is value` for every pair.
    """

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.watched: list[tuple[Callable[[], Any], Any]] = []
        self._options = options
        self._key_parts: list[Any] = []
        self._is_cacheable = True
        # Each helper, mapped to its compiled copy.
        self._helpers: dict[Any, Any] = {}

        self.function = _copy(function)
        self._freeze_variables(self.function, function)
        key = digest(self._key_parts)
        self.key = key if self._is_cacheable else None
        for helper in self._helpers.values():
            helper.py_func.__qualname__ += key[:16]  # The linker would confuse two versions that share a name.
        for original, helper in reversed(self._helpers.items()):
            signatures = _declared_signatures(original)
            if signatures:
                internals.compile_only(helper, signatures)

    def _freeze_variables(self, copy: Any, function: Any) -> None:
        """Gives `copy` frozen versions of the globals and closure variables that `function` reads."""
        codes = code_objects(function.__code__)
        self._key_parts += [function.__defaults__, *map(_bytecode_and_constants, codes)]
        instructions = [instruction for code in codes for instruction in dis.get_instructions(code)]
        global_names = [instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"]
        # Any name in the code might be read as an attribute of one of the user's modules.
        attributes = [name for code in codes for name in code.co_names]
        copy.__globals__.update(self._freeze_names(function.__globals__, global_names, attributes))
        for new_cell, cell in zip(copy.__closure__ or (), function.__closure__ or (), strict=True):
            new_cell.cell_contents = self._watch(lambda cell=cell: cell.cell_contents, attributes)  # type: ignore[misc]

    def _freeze_names(self, scope: dict[str, Any], names: list[str], attributes: list[str]) -> dict[str, Any]:
        """The frozen value of each of `names` that is in `scope`."""
        frozen = {}
        for name in dict.fromkeys(names):
            if name in scope:
                # Dropping the name ends the recursion where modules import each other.
                others = [attribute for attribute in attributes if attribute != name]
                frozen[name] = self._watch(partial(scope.get, name), others)
        return frozen

    def _watch(self, read: Callable[[], Any], attributes: list[str]) -> Any:
        """Adds a variable to `watched`, and returns its frozen value."""
        value = read()
        self.watched.append((read, value))
        return self._freeze(value, attributes)

    def _freeze(self, value: Any, attributes: list[str]) -> Any:
        """What the copy should read in place of `value`, which is also added to the key."""
        if _is_library(value):
            self._key_parts.append(getattr(value, "__name__", value))
            return value
        if isinstance(value, ModuleType):
            module = ModuleType(value.__name__)
            vars(module).update(vars(value) | self._freeze_names(vars(value), attributes, attributes))
            return module
        if hasattr(value, "py_func") or _is_plain_function(value):
            return self._freeze_helper(value)
        if isinstance(value, tuple):
            self._key_parts.append([len(value), getattr(value, "_fields", None)])
            build = getattr(value, "_make", tuple)  # A named tuple is built by `_make`.
            return build(self._freeze(item, attributes) for item in value)

        self._key_parts.append(value)
        if callable(value):  # Its code cannot be inspected.
            self._is_cacheable = False
        if isinstance(value, np.ndarray):  # It can change in place.
            contents = value.tobytes()
            self.watched.append((lambda: value.tobytes() == contents, True))
        return value

    def _freeze_helper(self, helper: Any) -> Any:
        """The compiled copy of a helper, made once however often it is called."""
        position = [*self._helpers, helper].index(helper)
        self._key_parts.append(position)
        if helper not in self._helpers:
            function = getattr(helper, "py_func", helper)
            options = internals.options_of(helper, self._options)
            self._key_parts += [options, _declared_signatures(helper)]
            self._helpers[helper] = numba.jit(_copy(function), **options | {"nopython": True})
            self._freeze_variables(self._helpers[helper].py_func, function)
        return self._helpers[helper]


def _copy(function: Any) -> FunctionType:
    """The same code, with its own dict of globals and empty closure cells."""
    cells = tuple(CellType() for _ in function.__closure__ or ())
    return FunctionType(function.__code__, dict(function.__globals__), None, function.__defaults__, cells)


def _bytecode_and_constants(code: CodeType) -> list[Any]:
    constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
    return [code.co_code, code.co_names, constants]


def _declared_signatures(helper: Any) -> list[Any]:
    """The signatures that a helper's author gave to `compiled` or to numba, if any."""
    given = getattr(helper, "signature", None) or internals.declared_signatures(helper)
    if isinstance(given, list):
        return given
    return [given] if given else []


def _is_library(value: Any) -> bool:
    """Whether it is a ufunc, or a module, class or function from one of `_LIBRARIES`."""
    if isinstance(value, np.ufunc):
        return True
    if isinstance(value, ModuleType):
        module = value.__name__
    elif callable(value):
        module = str(getattr(value, "__module__", ""))
    else:
        return False
    return module.partition(".")[0] in _LIBRARIES


def _is_plain_function(value: Any) -> bool:
    """Whether it is a Python function that has no numba `overload`."""
    return isinstance(value, FunctionType) and not internals.has_overload(value)
