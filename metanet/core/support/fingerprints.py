"""Telling one problem from another, so that a checkpoint or a stored run is never used for the wrong one."""

import dis
import functools
import hashlib
import math
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_DEPTH = 6
_WRITERS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "clear", "put", "write"}


def digest(*parts: Any) -> str:
    """A hash of arrays, of values with a stable repr, and of lists of them."""
    hasher = hashlib.sha256()
    for part in parts:
        if hasattr(part, "dtype") and not isinstance(part, np.generic | type) and not np.dtype(part.dtype).hasobject:
            hasher.update(f"{part.dtype}{part.shape}".encode())
            # A slice at a time, since it may stand for an array that is too large to spell out.
            rows = max(1, 2**22 // max(1, math.prod(part.shape[1:])))
            for piece in (part[at : at + rows] for at in range(0, part.shape[0], rows)) if part.shape else [part]:
                hasher.update(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)
        else:
            hasher.update((digest(*part) if isinstance(part, list | tuple) else repr(part)).encode() + b"\0")
    return hasher.hexdigest()


def traits(value: Any, depth: int = 0) -> Any:
    """A function's code, and the data and functions that it reads, as something that `digest` takes.

    What the function writes to is left out: that is its call counter, log or cache, and differs between calls.
    """
    if isinstance(value, int | float | str | bytes | np.generic):
        return value
    if depth > _DEPTH or value is None or isinstance(value, ModuleType):
        return None
    if isinstance(value, type):
        return value.__qualname__
    if hasattr(type(value), "__array__"):  # arrays, and the tables of pandas and its kind
        return _contents(value)
    if isinstance(value, Mapping):
        return [[traits(key, depth + 1), traits(item, depth + 1)] for key, item in value.items()]
    if isinstance(value, tuple | list):
        return [traits(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(traits(item, depth + 1)) for item in value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, traits(value.co_consts, depth - 1)]
    if isinstance(value, functools.partial):
        return traits((value.func, value.args, value.keywords), depth - 1)
    return _of_callable(value, depth) if callable(value) else traits(_public(value), depth)


def _public(owner: Any) -> dict[str, Any]:
    return {name: item for name, item in getattr(owner, "__dict__", {}).items() if not name.startswith("_")}


def _contents(table: Any) -> Any:
    try:
        array = np.asarray(table)
    except (TypeError, RuntimeError):  # a tensor on a GPU, or one that records gradients
        array = np.asarray(table.tolist())
    return [str(cell) for cell in array.flat] if array.dtype.hasobject else array


def _of_callable(value: Any, depth: int) -> Any:
    method = value if hasattr(value, "__code__") else value.__call__
    code = getattr(method, "__code__", None)
    if not isinstance(code, CodeType):
        return getattr(value, "__name__", type(value).__name__)
    if not hasattr(method, "__globals__"):  # compiled by numba, or wrapped in the same way
        return traits(getattr(method, "__wrapped__", code), depth + 1)
    owner = getattr(method, "__self__", None)
    inherited = {
        name: item for kind in type(owner).__mro__[-2::-1] for name, item in vars(kind).items() if owner is not None
    }
    scope = method.__globals__ | inherited | getattr(owner, "__dict__", {})
    scope |= {name: cell.cell_contents for name, cell in zip(code.co_freevars, method.__closure__ or (), strict=True)}
    written = {name for block in _blocks(code) for name in _written(block)}
    read = dict.fromkeys(name for block in _blocks(code) for name in block.co_names + block.co_freevars)
    names = [name for name in read if name not in written and name in scope and scope[name] is not value]
    # The owner's other methods read its attributes too, so they are followed as bound to it.
    methods = {name for name in names if isinstance(scope[name], FunctionType) and scope[name] is inherited.get(name)}
    used = [MethodType(scope[name], owner) if name in methods else scope[name] for name in names]
    return traits((code, method.__defaults__, method.__kwdefaults__, *used), depth + 1)


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _written(code: CodeType) -> set[str]:
    """The names that are assigned, assigned into, or appended to."""
    steps = [step for step in dis.get_instructions(code) if step.positions is not None]

    def start(step: Any) -> tuple[Any, Any]:
        return step.positions.lineno, step.positions.col_offset

    # Every part of `self.calls[0]` or `self.log.append` starts where the whole does.
    targets = {
        start(step)
        for step in steps
        if (step.opname.startswith("STORE_") and not step.opname.startswith("STORE_FAST"))
        or (step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _WRITERS)
    }
    return {step.argval for step in steps if start(step) in targets and isinstance(step.argval, str)}
