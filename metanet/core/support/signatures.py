"""Finding out which optional arguments a user's function takes."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    # Reading a signature takes longer than a cheap evaluation. A method's is kept, since its class outlives any run.
    if inspect.ismethod(function) and inspect.isfunction(function.__func__):
        return _signature_of_method(function.__func__)
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # Compiled code may not say what it takes.
        return inspect.signature(lambda *args, **keywords: None)


@lru_cache(maxsize=256)
def _signature_of_method(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function.__get__(object()))


def has_parameter(function: Callable[..., Any], name: str) -> bool:
    return name in signature_of(function).parameters


def accepts(function: Callable[..., Any], name: str) -> bool:
    """Whether it has this parameter, or takes any keyword."""
    parameters = signature_of(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def call_with_accepted(function: Callable[..., Any], argument: Any, **options: Any) -> Any:
    """Calls it with those of the options that it takes."""
    return function(argument, **{name: value for name, value in options.items() if accepts(function, name)})
