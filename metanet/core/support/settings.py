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

_TYPE_DESCRIPTIONS = {
    int: "a whole number",
    float: "a finite number",
    bool: "True or False",
    str: "text",
    NoneType: "None",
}
_TYPES_BY_NAME = {kind.__name__: kind for kind in (int, float, bool, str, list)} | {"None": NoneType}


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
    """Raises a `MetanetError` that names the setting, unless `value` has the right type and lies in range.

    `kind` is a type, or the text of a plain one such as "int | None". A range applies to each number in a list.
    """
    kinds = _alternatives(kind)
    if not any(_has_type(value, each) for each in kinds):
        wanted = " or ".join(_describe(each) for each in kinds if each is not NoneType)
        raise MetanetError(f"{name} must be {wanted}, not {value!r:.80}.")
    if choices is not None and isinstance(value, str) and value not in choices:
        raise unknown_name(name, value, choices)
    if value is None or (low is None and high is None and above is None):
        return
    for number in np.array(value, dtype=object).flat:
        if not _has_type(number, float):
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
    """A field's annotation, or its text if it cannot be resolved, as when it names a local class.

    Each field is resolved on its own: `get_type_hints` on the whole class would fail for all if it failed for one.
    """
    base = next(base for base in owner.__mro__ if name in inspect.get_annotations(base))
    written = inspect.get_annotations(base)[name]
    try:
        scope = getattr(sys.modules.get(base.__module__), "__dict__", {})
        return get_type_hints(SimpleNamespace(__annotations__={name: written}), scope)[name]
    except (NameError, TypeError, AttributeError, SyntaxError):
        return str(written)


def _alternatives(kind: Any) -> list[Any]:
    """The members of a union, or else the one type. In text, a name that is not a plain type stands for `Any`."""
    if isinstance(kind, str):
        return [_TYPES_BY_NAME.get(part.strip(), Any) for part in kind.split("|")]
    if get_origin(kind) in (Union, UnionType):
        return list(get_args(kind))
    return [kind]


def _has_type(value: Any, kind: Any) -> bool:
    """`isinstance` for annotations. A bool is not a number here, and a float must be finite."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_has_type(value, each) for each in arguments)
    if origin is Literal:
        return any(_has_type(value, type(each)) and value == each for each in arguments)
    if origin is int:
        return isinstance(value, Integral) and not isinstance(value, bool)
    if origin is float:
        return isinstance(value, Real) and not isinstance(value, bool) and _is_finite(value)
    if origin is bool:
        return isinstance(value, bool | np.bool_)
    if origin in (list, tuple, Sequence, np.ndarray):  # A spec spells all of these as lists.
        return isinstance(value, list | tuple | range | np.ndarray) and _items_have_types(value, origin, arguments)
    try:
        return isinstance(value, origin)
    except TypeError:  # Any, a protocol or a type variable
        return True


def _is_finite(number: Any) -> bool:
    return abs(number) <= sys.float_info.max  # `math.isfinite` would raise on an int too large for a float.


def _items_have_types(items: Any, container: Any, item_types: tuple[Any, ...]) -> bool:
    if container is np.ndarray or not item_types:
        return True
    if container is tuple and item_types[-1] is not ...:
        return len(items) == len(item_types) and all(map(_has_type, items, item_types))
    return all(_has_type(item, item_types[0]) for item in items)


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(repr, get_args(kind)))
    if kind in _TYPE_DESCRIPTIONS:
        return _TYPE_DESCRIPTIONS[kind]
    if isinstance(kind, type):
        return f"a {kind.__name__}"
    return f"a {str(kind).rpartition('abc.')[2]}"  # "Sequence[int]", without "collections.abc."
