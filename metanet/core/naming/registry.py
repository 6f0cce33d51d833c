"""Names for algorithms, problems, data sets and studies, collected from plugins."""

import inspect
import keyword
import warnings
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import pluggy

from metanet.core.naming import hooks
from metanet.core.support.errors import MetanetError, unknown_name


class PluginWarning(UserWarning):
    """A plugin could not be used. The others still work."""


class Entry(NamedTuple):
    factory: Any
    summary: str
    plugin: str


class Catalog(Mapping[str, str]):
    """The registered names of one kind, each mapped to its description."""

    def __init__(self, kind: str, faults: list[str]) -> None:
        self.kind = kind
        self._faults = faults
        self._entries: dict[str, list[Entry]] = {}

    def __getitem__(self, name: str) -> str:
        return self._entries[name][0].summary

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._entries))

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(dict(self))

    def factory(self, name: str) -> Any:
        """What was registered under `name`."""
        if name not in self._entries:
            raise MetanetError("\n".join([str(unknown_name(self.kind, name, self)), *self._faults]))
        if len(self._entries[name]) > 1:
            raise MetanetError(self._clash(name))
        return self._entries[name][0].factory

    def name_of(self, factory: object) -> str | None:
        return next((name for name, entries in self._entries.items() if entries[0].factory is factory), None)

    def add(self, plugin: str, name: str, factory: Any, summary: str | None = None) -> None:
        # An algorithm's name has to parse inside a spec.
        if self.kind == "algorithm" and not (
            isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
        ):
            raise MetanetError(f"{name!r} cannot name an algorithm: use letters, digits and underscores.")
        if not (callable(factory) or isinstance(factory, str) or hasattr(factory, "advance") or self.kind == "study"):
            raise MetanetError(
                f"The {self.kind} {name!r} cannot be registered as {factory!r:.80}, which builds nothing."
            )
        if summary is None:
            summary = (inspect.getdoc(factory) or "").partition("\n")[0] if callable(factory) else str(factory)
        others = [entry for entry in self._entries.get(name, []) if entry.plugin != plugin]
        self._entries[name] = [*others, Entry(factory, summary, plugin)]
        if others:
            warnings.warn(self._clash(name), PluginWarning, stacklevel=2)

    def _clash(self, name: str) -> str:
        plugins = " and ".join(entry.plugin for entry in self._entries[name])
        return f"The {self.kind} name {name!r} is registered by both {plugins}. Rename or uninstall one to use it."


class Registry:
    """Loads each entry point under its own guard, since pluggy alone stops at the first one that fails."""

    def __init__(self, plugins: list[EntryPoint]) -> None:
        self.faults: list[str] = []
        self.algorithms = Catalog("algorithm", self.faults)
        self.problems = Catalog("problem", self.faults)
        self.datasets = Catalog("data set", self.faults)
        self.studies = Catalog("study", self.faults)
        for plugin in plugins:
            label = f"plugin {plugin.name!r} ({plugin.value})"
            try:
                self._load(plugin, label)
            except (Exception, SystemExit) as error:
                self.faults.append(f"The {label} failed to load: {type(error).__name__}: {error}")
                warnings.warn(self.faults[-1], PluginWarning, stacklevel=2)

    def _load(self, plugin: EntryPoint, label: str) -> None:
        manager = pluggy.PluginManager("metanet")
        manager.add_hookspecs(hooks)
        module = plugin.load()
        manager.register(module)
        callers = manager.get_hookcallers(module)
        if not callers:
            raise MetanetError("It has no hook. Mark register_algorithms, for example, with @metanet.hookimpl.")
        for caller in callers:
            if not caller.has_spec():
                raise unknown_name("hook", caller.name, (name for name in vars(hooks) if name.startswith("register_")))
            catalog: Catalog = getattr(self, caller.name.removeprefix("register_"))
            caller(register=partial(catalog.add, label))


@cache
def installed() -> Registry:
    """The registry of every installed plugin, loaded on first use."""
    return Registry(list(entry_points(group="metanet")))


def algorithms() -> Catalog:
    """Each registered algorithm's name, mapped to its description."""
    return installed().algorithms


def problems() -> Catalog:
    """Each registered problem's name, mapped to its description."""
    return installed().problems


def datasets() -> Catalog:
    """Each registered data set's name, mapped to its description."""
    return installed().datasets


def studies() -> Catalog:
    """Each registered study's name, mapped to its description."""
    return installed().studies


def register_algorithm(name: str, factory: Any, summary: str | None = None) -> None:
    """Names an `Optimizer` class, a configured optimizer or a spec for this process alone, without a package."""
    catalog, here = algorithms(), "this program"
    if any(entry.plugin != here for entry in catalog._entries.get(name, [])):
        raise MetanetError(f"The algorithm name {name!r} is taken by an installed plugin. Choose another.")
    catalog.add(here, name, factory, summary)
