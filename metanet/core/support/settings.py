"""Settings: dataclass fields whose type and range are checked for every algorithm alike."""

import dataclasses
import inspect
import secrets
import sys
from collections.abc import Collection, Sequence
from functools import cache
from numbers import Integral, Real
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from metanet.core.support.errors import MetanetError, unknown_name

_WORDS = {int: "a whole number", float: "a finite number", bool: "True or False", str: "text", NoneType: "None"}
_BY_NAME = {kind.__name__: kind for kind in (int, float, bool, str, list)} | {"None": NoneType}


def setting(
    default: Any,
    *,
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    choices: Collection[str] | None = None,
) -> Any:
    """A dataclass field that must lie in [low, high], be greater than `above`, or be one of `choices`."""
    return dataclasses.field(default=default, metadata={"low": low, "high": high, "above": above, "choices": choices})


def check(
    name: str,
    value: Any,
    kind: Any,
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    choices: Collection[str] | None = None,
) -> None:
    """Refuses a value by name. `kind` is a type, or the text of a plain one such as "int | None"."""
    if isinstance(kind, str):
        kinds = [_BY_NAME.get(part.strip(), Any) for part in kind.split("|")]
    else:
        kinds = list(get_args(kind)) if get_origin(kind) in (Union, UnionType) else [kind]
    if not any(_fits(value, each) for each in kinds):
        wanted = " or ".join(_describe(each) for each in kinds if each is not NoneType)
        raise MetanetError(f"{name} must be {wanted}, not {value!r:.80}.")
    if choices is not None and isinstance(value, str) and value not in choices:
        raise unknown_name(name, value, choices)
    if value is None or (low is None and high is None and above is None):
        return
    for number in np.array(value, dtype=object).flat:
        if not _fits(number, float):
            raise MetanetError(f"{name} must be a finite number, not {number!r}.")
        if low is not None and number < low:
            raise MetanetError(f"{name}={number} is out of range: the nearest valid value is {low}.")
        if high is not None and number > high:
            raise MetanetError(f"{name}={number} is out of range: the nearest valid value is {high}.")
        if above is not None and number <= above:
            raise MetanetError(f"{name}={number} is out of range: it must be greater than {above}.")


def choose_seed(seed: int | None) -> int:
    """The seed given, or a fresh one to record."""
    check("seed", seed, "int | None", low=0)
    return secrets.randbits(32) if seed is None else int(seed)


def check_fields(configured: Any) -> None:
    """Checks each field of a dataclass against its annotation and its `setting` range."""
    for field in fields(configured):
        rules = {key: field.metadata.get(key) for key in ("low", "high", "above", "choices")}
        check(field.name, getattr(configured, field.name), _type_of(configured.__class__, field.name), **rules)


def fields(configured: Any) -> list[dataclasses.Field[Any]]:
    """The dataclass fields that the constructor takes."""
    declared = dataclasses.fields(configured) if dataclasses.is_dataclass(configured) else ()
    return [field for field in declared if field.init]


@cache
def _type_of(owner: type, name: str) -> Any:
    """A field's annotation, resolved alone so that one which names a local class costs the others nothing."""
    base = next(base for base in owner.__mro__ if name in inspect.get_annotations(base))
    written = inspect.get_annotations(base)[name]
    try:
        scope = getattr(sys.modules.get(base.__module__), "__dict__", {})
        return get_type_hints(SimpleNamespace(__annotations__={name: written}), scope)[name]
    except (NameError, TypeError, AttributeError, SyntaxError):
        return str(written)


def _fits(value: Any, kind: Any) -> bool:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in arguments)
    if origin is Literal:
        return any(_fits(value, type(each)) and value == each for each in arguments)
    if origin in (int, float):
        is_number = isinstance(value, Integral if origin is int else Real) and not isinstance(value, bool)
        return is_number and (origin is int or abs(value) <= sys.float_info.max)
    if origin in (list, tuple, Sequence, np.ndarray):  # A spec spells all of these as lists.
        if not isinstance(value, list | tuple | range | np.ndarray):
            return False
        if origin is tuple and arguments and arguments[-1] is not ...:
            return len(value) == len(arguments) and all(map(_fits, value, arguments))
        return origin is np.ndarray or not arguments or all(_fits(item, arguments[0]) for item in value)
    try:
        return isinstance(value, bool | np.bool_ if origin is bool else origin)
    except TypeError:  # Any, a protocol or a type variable
        return True


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(repr, get_args(kind)))
    return _WORDS.get(kind) or f"a {kind.__name__ if isinstance(kind, type) else str(kind).rpartition('abc.')[2]}"
