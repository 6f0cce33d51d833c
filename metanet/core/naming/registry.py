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
    """What one plugin registered under a name."""

    factory: Any
    summary: str
    plugin: str


class Catalog(Mapping[str, str]):
    """The registered names of one kind, each mapped to its description."""

    def __init__(self, kind: str, load_errors: list[str]) -> None:
        self.kind = kind
        # Shown with an unknown name, which may belong to a plugin that failed to load.
        self._load_errors = load_errors
        # A name has more than one entry only if plugins clash over it.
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
            raise MetanetError("\n".join([str(unknown_name(self.kind, name, self)), *self._load_errors]))
        if len(self._entries[name]) > 1:
            raise MetanetError(self._clash_message(name))
        return self._entries[name][0].factory

    def name_of(self, factory: object) -> str | None:
        """The name that `factory` is registered under, if any."""
        return next((name for name, entries in self._entries.items() if entries[0].factory is factory), None)

    def add(self, plugin: str, name: str, factory: Any, summary: str | None = None) -> None:
        """Registers a name. A plugin may replace its own entry, but another plugin's makes a clash."""
        if self.kind == "algorithm" and not _is_identifier(name):  # It has to parse inside a spec.
            raise MetanetError(f"{name!r} cannot name an algorithm: use letters, digits and underscores.")
        is_spec_or_optimizer = isinstance(factory, str) or hasattr(factory, "advance")
        if not (callable(factory) or is_spec_or_optimizer or self.kind == "study"):
            raise MetanetError(
                f"The {self.kind} {name!r} cannot be registered as {factory!r:.80}, which builds nothing."
            )
        if summary is None:
            summary = _default_summary(factory)
        others = [entry for entry in self._entries.get(name, []) if entry.plugin != plugin]
        self._entries[name] = [*others, Entry(factory, summary, plugin)]
        if others:
            warnings.warn(self._clash_message(name), PluginWarning, stacklevel=2)

    def _clash_message(self, name: str) -> str:
        plugins = " and ".join(entry.plugin for entry in self._entries[name])
        return f"The {self.kind} name {name!r} is registered by both {plugins}. Rename or uninstall one to use it."


def _is_identifier(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def _default_summary(factory: Any) -> str:
    if not callable(factory):
        return str(factory)
    docstring = inspect.getdoc(factory) or ""
    return docstring.partition("\n")[0]


class Registry:
    """The four catalogs, filled from plugins.

    A plugin that fails to load gives a warning, and the others still load. pluggy's own loader would stop there.
    """

    def __init__(self, plugins: list[EntryPoint]) -> None:
        self.load_errors: list[str] = []
        self.algorithms = Catalog("algorithm", self.load_errors)
        self.problems = Catalog("problem", self.load_errors)
        self.datasets = Catalog("data set", self.load_errors)
        self.studies = Catalog("study", self.load_errors)
        for plugin in plugins:
            label = f"plugin {plugin.name!r} ({plugin.value})"
            try:
                self._load(plugin, label)
            except (Exception, SystemExit) as error:
                self.load_errors.append(f"The {label} failed to load: {type(error).__name__}: {error}")
                warnings.warn(self.load_errors[-1], PluginWarning, stacklevel=2)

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
    catalog = algorithms()
    here = "this program"  # stands in for a plugin's name
    if any(entry.plugin != here for entry in catalog._entries.get(name, [])):
        raise MetanetError(f"The algorithm name {name!r} is taken by an installed plugin. Choose another.")
    catalog.add(here, name, factory, summary)
