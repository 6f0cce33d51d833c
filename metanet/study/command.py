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
    parts = [*sources, *algorithms, *options.get("vary", {}).get("loss", ())]
    named = all(isinstance(each, str | os.PathLike) for each in parts) and not callable(options.get("loss"))
    if isinstance(algorithms, Mapping) or not named:
        names = ", ".join(map(_outline, sources))
        return (
            f"metanet.{verb}([{names}], {_outline(algorithms)}, {', '.join(f'{k}={v!r}' for k, v in options.items())})"
        )
    words = ["metanet", verb, *map(_as_argument, sources)]
    for algorithm in algorithms:
        words += ["-a", algorithm]
    for name, value in options.items():
        if name in ("resample", "shuffle"):
            words.append(f"--{name}" if value else f"--no-{name}")
            continue
        if name == "vary":
            value = [f"{setting}={spell_call('', values, {})[1:-1]}" for setting, values in value.items()]
        if name == "hidden":
            value = ",".join(map(str, hidden_sizes(value))) or 0
        if name == "loss" and not isinstance(value, str):
            value = json.dumps(np.asarray(value).tolist())
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [f"--{name}", str(each)]
    return shlex.join([*words, "-o", "study"])


def _as_argument(source: str | os.PathLike[str]) -> str:
    """A path must not pass for an option or a registered name."""
    text = os.fspath(source)
    return (
        f"./{text}" if text.startswith("-") or (not isinstance(source, str) and text in registry.datasets()) else text
    )


def _outline(thing: Any) -> str:
    if isinstance(thing, Mapping):
        return "{" + ", ".join(f"{name!r}: {_outline(each)}" for name, each in thing.items()) + "}"
    if isinstance(thing, list):
        return f"[{', '.join(map(_outline, thing))}]"
    if isinstance(thing, str | os.PathLike):
        return repr(os.fspath(thing))
    return repr(thing) if isinstance(thing, Optimizer) else f"<{getattr(thing, '__name__', type(thing).__name__)}>"
