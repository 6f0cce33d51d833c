"""A running search as JSON and arrays, and back.

A snapshot never says what to import or call. It is laid over a freshly started search, which supplies every class
and function. An object leaves attributes out by naming them in `transient`.
"""

import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.judge import Finding
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Point, Population
from metanet.core.support import internals, settings
from metanet.core.support.errors import MetanetError

_BUILT_IN: dict[str, type] = {
    kind.__qualname__: kind
    for kind in (list, tuple, set, frozenset, dict, Counter, OrderedDict, Point, Population, Finding)
}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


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
            return self._kept(value, path)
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
                    self._kept(value.default_factory, path)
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
        state = {name: item for name, item in vars(value).items() if name not in _transient(value)}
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

    def _kept(self, function: Any, path: str) -> dict[str, bool]:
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


class Restorer:
    """Lays a snapshot over the freshly started objects that it was taken from."""

    def __init__(self, tree: Any, arrays: dict[str, np.ndarray], classes: dict[str, Any]) -> None:
        self._arrays, self._classes = arrays, classes
        self._nodes = {node["id"]: node for node in nodes(tree) if "id" in node}
        self._made: dict[int, Any] = {}
        #: The searches whose state has changed form, left as they started, and the populations that they had.
        self.changed: list[tuple[Optimizer, Population]] = []

    def restore(self, node: Any, fresh: Any = None) -> Any:
        if not isinstance(node, dict):
            return node
        if (number := node.get("same", node.get("id"))) in self._made:
            return self._made[number]
        node = self._nodes[number] if "same" in node else node  # Its first use may have been passed over.
        value = self._restore_object(node, fresh) if "object" in node else self._restore_data(node, fresh)
        if number is not None:
            self._made[number] = value
        return value

    def _restore_object(self, node: dict[str, Any], fresh: Any) -> Any:
        saved_as = node["object"], node.get("version", 1)
        if isinstance(fresh, Optimizer) and saved_as != (type(fresh).__qualname__, fresh.state_version):
            if held := [self.restore(inner["population"]) for inner in nodes(node) if "population" in inner]:
                self.changed.append((fresh, Population.join(*held)))
            vars(fresh).update({"told": node["state"].get("told", 0)} if hasattr(fresh, "told") else {})
            return fresh
        kind = self._classes[node["object"]]
        value = self._made[node["id"]] = fresh if type(fresh) is kind else object.__new__(kind)
        kept = _transient(value) | {field.name for field in settings.fields(value)}
        state = {name: item for name, item in vars(value).items() if name in kept}
        state |= {name: self.restore(item, vars(value).get(name)) for name, item in node["state"].items()}
        vars(value).clear()
        vars(value).update(state)
        return value

    def _restore_data(self, node: dict[str, Any], fresh: Any) -> Any:
        match node:
            case {"kept": _}:
                return fresh
            case {"member": name, "type": kind}:
                return self._classes[kind].__members__[name]
            case {"bytes": text}:
                return bytes.fromhex(text)
            case {"range": numbers}:
                return range(*numbers)
            case {"scalar": key}:
                return self._arrays[key].reshape(())[()]
            case {"array": key}:
                return self._arrays[key].T if key.endswith("T") else self._arrays[key]
            case {"deque": items, "maxlen": most}:
                return deque(self.restore(items, fresh), most)
            case {"dict": pairs, "type": kind}:
                olds = fresh if isinstance(fresh, dict) else {}
                made = defaultdict(fresh.default_factory) if kind == "defaultdict" else self._container(kind, dict)()
                for key, item in pairs:
                    made[name] = self.restore(item, olds.get(name := self.restore(key)))
                return made
            case {"items": items, "type": kind}:
                olds = dict(enumerate(fresh)) if isinstance(fresh, list | tuple | deque) else {}
                values = [self.restore(item, olds.get(index)) for index, item in enumerate(items)]
                container = self._container(kind, list | tuple | set | frozenset)
                return getattr(container, "_make", container)(values)
        return self._restore_generator(node, fresh)

    def _container(self, name: str, family: Any) -> Any:
        if not issubclass(self._classes[name], family):
            raise TypeError(f"{name} is not a container")
        return self._classes[name]

    def _restore_generator(self, node: dict[str, Any], fresh: Any) -> Any:
        """Generators are set in place, because functions made during setup may hold them."""
        if "python_generator" in node:
            python = fresh if isinstance(fresh, random.Random) else random.Random()
            python.setstate(self.restore(node["python_generator"]))
            return python
        if "legacy_generator" in node:
            legacy = fresh if isinstance(fresh, np.random.RandomState) else np.random.RandomState()
            legacy.set_state(self.restore(node["legacy_generator"]))
            return legacy
        state, seeds = self.restore(node["generator"])
        kind = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])
        generator: Any = (
            fresh if isinstance(getattr(fresh, "bit_generator", None), kind) else np.random.Generator(kind())
        )
        sequence = seeds and np.random.SeedSequence(**seeds | {"pool_size": min(seeds["pool_size"], 256)})
        internals.restore_generator(generator, state, sequence)
        return generator


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every encoded value in a snapshot that is not a plain one."""
    if isinstance(tree, dict):
        yield tree
        tree = [*tree["state"].values(), tree.get("population")] if "object" in tree else list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from nodes(branch)


def _transient(value: object) -> set[str]:
    return {name for kind in type(value).__mro__ for name in vars(kind).get("transient", ())}
