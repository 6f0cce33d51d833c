"""Settings: dataclass fields whose type and range are checked for every algorithm alike."""

import dataclasses
import math
import secrets
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from metanet.core.support.errors import MetanetError, unknown_name

_KINDS: dict[str, tuple[Any, str]] = {
    "int": (Integral, "a whole number"),
    "float": (Real, "a finite number"),
    "bool": (bool | np.bool_, "True or False"),
    "str": (str, "text"),
}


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
    kind: str,
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    choices: Collection[str] | None = None,
) -> None:
    """Refuses a value by name. `kind` is an annotation such as "int | None"; unfamiliar types pass unchecked."""
    kinds = [part.strip() for part in kind.split("|")]
    if value is None and "None" in kinds:
        return
    if set(kinds) <= {*_KINDS, "None"} and not any(_is_kind(value, each) for each in kinds):
        wanted = " or ".join(_KINDS[each][1] for each in kinds if each in _KINDS)
        raise MetanetError(f"{name} must be {wanted}, not {value!r}.")
    if choices is not None and isinstance(value, str) and value not in choices:
        raise unknown_name(name, value, choices)
    if low is None and high is None and above is None:
        return
    for number in value if isinstance(value, list | tuple) else [value]:
        if not _is_kind(number, "float"):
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
        kind = field.type.__name__ if isinstance(field.type, type) else str(field.type)
        rules = {key: field.metadata.get(key) for key in ("low", "high", "above", "choices")}
        check(field.name, getattr(configured, field.name), kind, **rules)


def fields(configured: Any) -> list[dataclasses.Field[Any]]:
    """The dataclass fields that the constructor takes."""
    return (
        [field for field in dataclasses.fields(configured) if field.init]
        if dataclasses.is_dataclass(configured)
        else []
    )


def _is_kind(value: Any, kind: str) -> bool:
    if kind not in _KINDS or not isinstance(value, _KINDS[kind][0]):
        return False
    if kind in ("int", "float"):
        return not isinstance(value, bool) and -math.inf < value < math.inf and (kind == "int" or abs(value) < 1e308)
    return True
