"""Digests of the functions in an algorithm's settings. A spec names them only, and every lambda has the same name."""

import sys
import sysconfig
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.support import settings
from metanet.core.support.fingerprints import code_objects, digest

PYTHON = sys.implementation.cache_tag
# Installed code is known by its name, so that upgrading a library does not strand a run.
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def code_digests(optimizer: Optimizer) -> dict[str, str]:
    """By setting, for the optimizer and for the parts that a hybrid was given."""
    digests = {}
    for field in settings.fields(optimizer):
        for name, function in _functions_in(field.name, getattr(optimizer, field.name)).items():
            digests[name] = digest(_facts(function, set()))
    if isinstance(optimizer, Hybrid):
        for number, part in enumerate(optimizer.given_parts, 1):
            digests |= {f"{name} of part {number}": code for name, code in code_digests(part).items()}
    return digests


def _functions_in(name: str, value: Any) -> dict[str, Any]:
    """The setting itself, or the functions that it holds, as a list or a DEAP toolbox does."""
    if callable(value):
        return {name: value}
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    held = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return {f"{name}.{key}": item for key, item in held.items() if callable(item)}


def _facts(value: Any, seen: set[int]) -> Any:
    """What `digest` can hash of a value. Of an object that cannot be called, that is only its class."""
    if value is None or isinstance(value, int | float | str | bytes | np.generic):
        return value
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "biuf" else value.shape
    if isinstance(value, list | dict | FunctionType) or hasattr(value, "__dict__"):
        if id(value) in seen:
            return "seen"
        seen.add(id(value))
    match value:
        case list() | tuple():
            return [_facts(item, seen) for item in value]
        case dict():
            return [_facts(item, seen) for item in value.items()]
        case set() | frozenset():
            return sorted(digest(_facts(item, set())) for item in value)
        case partial():
            return _facts((value.func, value.args, value.keywords), seen)
        case MethodType():
            return _facts((value.__func__, getattr(value.__self__, "__dict__", None)), seen)
        case CodeType():
            return [value.co_code, value.co_names, _facts(value.co_consts, seen)]
        case FunctionType():
            return _function_facts(value, seen)
    if hasattr(value, "py_func"):
        return _facts(value.py_func, seen)
    if callable(value) and isinstance(type(value).__call__, FunctionType) and not isinstance(value, type):
        return _facts((type(value).__call__, getattr(value, "__dict__", None)), seen)
    return getattr(value, "__name__", type(value).__qualname__)


def _function_facts(function: FunctionType, seen: set[int]) -> Any:
    code = function.__code__
    closure = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A variable may have no value yet.
            closure.append(cell.cell_contents)
    if any(Path(code.co_filename).is_relative_to(folder) for folder in _INSTALLED):
        return _facts((function.__qualname__, closure), seen)
    names = [name for block in code_objects(code) for name in block.co_names]
    read = [function.__globals__[name] for name in names if name in function.__globals__]
    return _facts((code, function.__defaults__, function.__kwdefaults__, closure, read), seen)
