"""From a snapshot back to a running search."""

import random
from collections import defaultdict, deque
from typing import Any

import numpy as np

from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population
from metanet.core.running.checkpoints.snapshot import nodes, transient_names
from metanet.core.support import internals, settings
from metanet.core.support.state import declared_state

_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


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
        number = node.get("same", node.get("id"))
        if number in self._made:
            return self._made[number]
        node = self._nodes[number] if "same" in node else node  # Its first use may have been passed over.
        value = self._restore_object(node, fresh) if "object" in node else self._restore_data(node, fresh)
        if number is not None:
            self._made[number] = value
        return value

    def _restore_object(self, node: dict[str, Any], fresh: Any) -> Any:
        saved_as = node["object"], node.get("version", 1)
        if isinstance(fresh, Optimizer) and saved_as != (type(fresh).__qualname__, fresh.state_version):
            return self._keep_population_only(node, fresh)
        # A piece of the framework is known by its place, so that its class can be renamed or exchanged.
        kind = type(fresh) if declared_state(type(fresh)) is not None else self._classes[node["object"]]
        value = self._made[node["id"]] = fresh if type(fresh) is kind else object.__new__(kind)
        declared = declared_state(kind)
        if declared is None:
            self._replace_attributes(node, value)
        else:
            self._set_declared(node, value, declared)
        return value

    def _keep_population_only(self, node: dict[str, Any], fresh: Optimizer) -> Optimizer:
        held = [self.restore(inner["population"]) for inner in nodes(node) if "population" in inner]
        if held:
            self.changed.append((fresh, Population.join(*held)))
        if hasattr(fresh, "told"):
            fresh.told = node["state"].get("told", 0)
        return fresh

    def _replace_attributes(self, node: dict[str, Any], value: Any) -> None:
        kept = transient_names(value) | {field.name for field in settings.fields(value)}
        state = {name: item for name, item in vars(value).items() if name in kept}
        state |= {name: self.restore(item, vars(value).get(name)) for name, item in node["state"].items()}
        vars(value).clear()
        vars(value).update(state)

    def _set_declared(self, node: dict[str, Any], value: Any, declared: dict[str, str]) -> None:
        state = dict(node["state"])
        if isinstance(value, Tracker):
            # A hybrid may have other parts by now. New ones stay, and those that are gone still count.
            for key, part in state.pop("parts")["dict"]:
                self.restore(part, value.start_part(key, value.label))
        for name, attribute in declared.items():
            if name in state:
                setattr(value, attribute, self.restore(state[name], getattr(value, attribute, None)))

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
                    name = self.restore(key)
                    made[name] = self.restore(item, olds.get(name))
                return made
            case {"items": items, "type": kind}:
                olds = dict(enumerate(fresh)) if isinstance(fresh, list | tuple | deque) else {}
                values = [self.restore(item, olds.get(index)) for index, item in enumerate(items)]
                container = self._container(kind, list | tuple | set | frozenset)
                # A named tuple may have gained fields, which then take their defaults.
                return container(*values) if hasattr(container, "_fields") else container(values)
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
        is_same_kind = isinstance(getattr(fresh, "bit_generator", None), kind)
        generator: Any = fresh if is_same_kind else np.random.Generator(kind())
        sequence = seeds and np.random.SeedSequence(**seeds | {"pool_size": min(seeds["pool_size"], 256)})
        internals.restore_generator(generator, state, sequence)
        return generator
