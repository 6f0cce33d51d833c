"""A running search as JSON and arrays. `restorer.py` reads it back.

A snapshot never says what to import or call. It is laid over a freshly started search, which supplies every class
and function. The framework's own pieces declare their state, as `support/state.py` describes. Of any other object,
such as an optimizer, all attributes are saved but those that it names in `transient`.
"""

import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Point, Population
from metanet.core.running.back_off import Tally
from metanet.core.support.errors import MetanetError
from metanet.core.support.state import declared_state

_BUILT_IN: dict[str, type] = {
    kind.__qualname__: kind
    for kind in (list, tuple, set, frozenset, dict, Counter, OrderedDict, Point, Population, Solution, Tally)
}


class Snapshot:
    """Encodes `root`. Given a snapshot of its `fresh` start, it refuses whatever could not be laid over that."""

    def __init__(self, root: object, fresh: "Snapshot | None" = None) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.classes: dict[str, type] = dict(_BUILT_IN)
        self._functions: dict[str, str] = {}
        self._fresh = fresh
        self._seen: dict[int, tuple[int, object]] = {}
        self.tree = self._encode(root, "")
        self._seen.clear()

    def _encode(self, value: Any, path: str) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        match value:
            case Enum():
                return {"member": value.name, "type": self._class_of(value, path)}
            case np.str_():
                return str(value)
            case np.generic():
                return {"scalar": self._store(np.asarray(value), path)}
            case bytes():
                return {"bytes": value.hex()}
            case range():
                return {"range": [value.start, value.stop, value.step]}
            case tuple() | frozenset():
                return self._encode_container(value, path)
        if callable(value) and (hasattr(value, "__name__") or isinstance(value, partial)):
            return self._encode_function(value, path)
        # Two names for one array or generator must still be one after loading.
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        number = len(self._seen)
        self._seen[id(value)] = number, value
        return {"id": number} | self._encode_container(value, path)

    def _encode_container(self, value: Any, path: str) -> dict[str, Any]:
        match value:
            case np.ndarray():
                return {"array": self._store(value, path)}
            case np.random.Generator():
                seeds = getattr(value.bit_generator.seed_seq, "state", None)
                return {"generator": self._encode((value.bit_generator.state, seeds), path)}
            case np.random.RandomState():
                return {"legacy_generator": self._encode(value.get_state(legacy=False), path)}
            case random.Random():
                return {"python_generator": self._encode(value.getstate(), path)}
            case dict():
                if isinstance(value, defaultdict):
                    self._encode_function(value.default_factory, path)
                pairs = [[self._encode(k, path), self._encode(v, f"{path}[{k!r}]")] for k, v in value.items()]
                return {"dict": pairs, "type": self._class_of(value, path)}
            case deque():
                return {"deque": self._encode(tuple(value), path), "maxlen": value.maxlen}
            case list() | tuple() | set() | frozenset() if not hasattr(value, "__dict__"):
                items = [self._encode(item, f"{path}[{index}]") for index, item in enumerate(value)]
                return {"items": items, "type": self._class_of(value, path)}
            case list() | tuple() | set() | frozenset():
                raise _refusal(path, f"a {type(value).__name__}")
        if not hasattr(value, "__dict__"):
            raise _refusal(path, f"a {type(value).__name__}")
        declared = declared_state(type(value))
        if declared is None:
            left_out = transient_names(value)
            state = {name: item for name, item in vars(value).items() if name not in left_out}
        else:
            state = {name: getattr(value, attribute) for name, attribute in declared.items()}
        kind = self._class_of(value, path)
        node: dict[str, Any] = {"object": kind, "state": {k: self._encode(v, f"{path}.{k}") for k, v in state.items()}}
        if isinstance(value, Optimizer):
            node["version"] = value.state_version
            # All that a later version of this search can be sure to understand. A hybrid's is in its parts.
            if "problem" in state and value.problem.best and not isinstance(value, Hybrid):
                node["population"] = self._encode(Population(*map(np.array, value.population)), path)
        return node

    def _class_of(self, value: object, path: str) -> str:
        name = type(value).__qualname__
        if self._fresh is not None and name not in self._fresh.classes:
            raise _refusal(path, f"a {name}, since there was none when setup ended")
        self.classes[name] = type(value)
        return name

    def _encode_function(self, function: Any, path: str) -> dict[str, bool]:
        """A function is not stored. The fresh search must have one of the same name in the same place."""
        name = self._functions[path] = getattr(getattr(function, "func", function), "__qualname__", "")
        if self._fresh is not None and self._fresh._functions.get(path) != name:
            raise _refusal(path, "a function that setup did not put there")
        return {"kept": True}

    def _store(self, array: np.ndarray, path: str) -> str:
        if array.dtype.kind not in "biuf" or type(array) is not np.ndarray:
            raise _refusal(path, f"a {type(array).__name__} of {array.dtype}")
        # Memory order decides the order of a sum, and so its last bit.
        transposed = array.flags.f_contiguous and not array.flags.c_contiguous
        key = f"{len(self.arrays)}{'T' * transposed}"
        self.arrays[key] = np.asarray(array.T if transposed else array, order="C")
        return key


def _refusal(path: str, what: str) -> MetanetError:
    return MetanetError(
        f"A checkpoint cannot hold {path.lstrip('.')}, {what}. State must be numeric arrays, numbers, text, lists, "
        "tuples, sets, dicts, random generators, or objects made of those whose class is in use when setup ends."
    )


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every encoded value in a snapshot that is not a plain one."""
    if isinstance(tree, dict):
        yield tree
        tree = [*tree["state"].values(), tree.get("population")] if "object" in tree else list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from nodes(branch)


def add_array(arrays: dict[str, np.ndarray], array: np.ndarray) -> dict[str, str]:
    """For an upgrade: puts it among a snapshot's arrays, and returns the node that stands for it."""
    key = f"added {len(arrays)}"
    arrays[key] = array
    return {"array": key}


def transient_names(value: object) -> set[str]:
    return {name for kind in type(value).__mro__ for name in vars(kind).get("transient", ())}
