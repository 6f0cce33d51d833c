"""The command that repeats a comparison or a sweep."""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np

from metanet.core.naming import registry
from metanet.core.optimizers.optimizer import Optimizer, spell_call
from metanet.network.architecture import hidden_sizes


def repeating_command(data: Any, algorithms: Any, options: dict[str, Any]) -> str:
    """A shell command if everything has a name, and otherwise the outline of the Python call."""
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("resample"):
        del options["resample"]  # the default
    verb = "sweep" if "vary" in options else "compare"
    sources = list(data) if isinstance(data, list | tuple) else [data]
    given = [*sources, *algorithms, *options.get("vary", {}).get("loss", ())]
    all_have_names = all(isinstance(each, str | os.PathLike) for each in given) and not callable(options.get("loss"))
    if isinstance(algorithms, Mapping) or not all_have_names:
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"metanet.{verb}({_outline(sources)}, {_outline(algorithms)}, {keywords})"
    words = ["metanet", verb, *map(_as_argument, sources)]
    for algorithm in algorithms:
        words += ["-a", algorithm]
    for name, value in options.items():
        words += _as_option(name, value)
    return shlex.join([*words, "-o", "study"])


def _as_option(name: str, value: Any) -> list[str]:
    """The words that give one keyword argument on the command line."""
    if name in ("resample", "shuffle"):
        return [f"--{name}" if value else f"--no-{name}"]
    if name == "vary":
        value = [f"{setting}={spell_call('', values, {})[1:-1]}" for setting, values in value.items()]
    elif name == "hidden":
        value = ",".join(map(str, hidden_sizes(value))) or 0
    elif name == "loss" and not isinstance(value, str):
        value = json.dumps(np.asarray(value).tolist())
    values = value if isinstance(value, list | tuple) else [value]
    return [word for each in values for word in (f"--{name}", str(each))]


def _as_argument(source: str | os.PathLike[str]) -> str:
    """Puts "./" before a path that would be read as an option, or as a registered data set."""
    text = os.fspath(source)
    is_path_with_registered_name = not isinstance(source, str) and text in registry.datasets()
    return f"./{text}" if text.startswith("-") or is_path_with_registered_name else text


def _outline(thing: Any) -> str:
    """Python source for an argument, with a placeholder such as <DataFrame> for what has none."""
    if isinstance(thing, Mapping):
        return "{" + ", ".join(f"{name!r}: {_outline(each)}" for name, each in thing.items()) + "}"
    if isinstance(thing, list):
        return f"[{', '.join(map(_outline, thing))}]"
    if isinstance(thing, str | os.PathLike):
        return repr(os.fspath(thing))
    return repr(thing) if isinstance(thing, Optimizer) else f"<{getattr(thing, '__name__', type(thing).__name__)}>"
