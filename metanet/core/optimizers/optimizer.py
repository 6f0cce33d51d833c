"""The optimizer protocol."""

import copy
import dataclasses
import inspect
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from metanet.core.naming import registry
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population
from metanet.core.problems.problem import Problem
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError, unknown_name


class Optimizer(ABC):
    """A search that can pause after any evaluation. Most plugins subclass `AskTell` instead.

    Dataclass fields are its settings. All other attributes are its state, which must be plain data (arrays, numbers,
    text, containers, random generators, nested optimizers) so that checkpoints can hold it.
    """

    problem: Tracker
    rng: np.random.Generator
    horizon: int
    _built_from: str | None = None
    #: The attributes that a checkpoint leaves out, because `setup` makes them again.
    transient: ClassVar[tuple[str, ...]] = ()
    #: Raise it when the state changes form. An older checkpoint then goes on from its population.
    state_version: ClassVar[int] = 1
    #: Set by a wrapper whose state cannot be saved.
    refuses_checkpoints: ClassVar[bool] = False
    #: Whether it can search a problem with several objectives.
    several_objectives: ClassVar[bool] = False
    #: Whether it calls `problem.change_key()` between its generations. If not, the key changes at fixed counts.
    changes_keys: ClassVar[bool] = False

    def __new__(cls, *args: Any, **given: Any) -> Self:
        if any(isinstance(item, dataclasses.Field) for item in vars(cls).values()):
            raise MetanetError(f"{cls.__name__} uses setting(), so it needs the decorator @dataclass.")
        ignored = _ignored_defaults(cls)
        if ignored:
            raise MetanetError(f"{ignored[0]} is a setting, so a new default needs a type annotation and @dataclass.")
        constructor = next(base for base in cls.__mro__ if "__init__" in vars(base))
        if (args or given) and "__dataclass_fields__" not in vars(constructor):
            raise MetanetError(f"{cls.__name__} cannot take {[*given, *args][0]!r}: settings must be dataclass fields.")
        refuse_unknown_settings(cls.__name__, given, [field.name for field in settings.fields(cls)])
        taken = _taken_settings(cls)
        if taken:
            raise MetanetError(f"{cls.__name__} cannot have a setting {taken[0]!r}: metanet uses that name. Rename it.")
        return super().__new__(cls)

    def __init__(self) -> None:  # noqa: B027
        pass

    def __init_subclass__(cls) -> None:
        # Otherwise @dataclass would write its own repr over the spec.
        if "__repr__" not in vars(cls):
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        settings.check_fields(self)

    def start(self, problem: Tracker, rng: np.random.Generator, budget: int) -> None:
        """Prepares a search, and evaluates nothing. `budget` is the horizon for schedules, not a limit."""
        if problem.source.objectives > 1 and not self.several_objectives:
            raise MetanetError(
                f"{self.name} searches for one objective, and this problem has {problem.source.objectives}. "
                "Use nsga2, or combine the objectives into one number."
            )
        self.problem, self.rng, self.horizon = problem, rng, budget
        self.setup()

    def carry_on(self, population: Population) -> None:
        """Starts over from these points, as after the search range has grown."""
        self.start(self.problem, self.rng, self.horizon)
        self.receive(population)

    def setup(self) -> None:  # noqa: B027
        """Creates the state. `problem`, `rng` and `horizon` are set by then."""

    @abstractmethod
    def advance(self, n: int) -> None:
        """Spends exactly `n` evaluations. How a run is cut into calls must not change the search."""

    @abstractmethod
    def receive(self, population: Population) -> None:
        """Takes in evaluated points: a warm start, migrants, or the results of a local search."""

    @property
    @abstractmethod
    def population(self) -> Population:
        """The points that the search holds now, and their values."""

    def key_changed(self) -> None:  # noqa: B027
        """Called when the framework has changed a noisy problem's key: values from before no longer compare."""

    def draw_key(self) -> int:
        """A key for `uniform_pair`."""
        return self.rng.bit_generator.random_raw() >> 1

    def default_budget(self, problem: Problem) -> int:
        """The budget, and the horizon of schedules, when the user gives none."""
        return min(10_000 + 200 * problem.dim, 1_000_000)

    def steady_for(self) -> int:
        """How many evaluations remain before their cost may jump, as it does between a chain's stages."""
        return sys.maxsize

    def unreached(self) -> list[str]:
        """The names of any stages that have yet to begin."""
        return []

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        kept = {field.name: copy.deepcopy(getattr(self, field.name)) for field in settings.fields(self)}
        return type(self)(**kept | changes)

    @property
    def name(self) -> str:
        """The name that this algorithm is registered under, or else its class's."""
        spec = self._built_from or type(self).__name__
        return registry.algorithms().name_of(type(self)) or spec.partition("(")[0]

    def changed_settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = {field.name: (getattr(self, field.name), field.default) for field in settings.fields(self)}
        return {
            name: value
            for name, (value, default) in values.items()
            if default is dataclasses.MISSING or _spell(value) != _spell(default)
        }

    def __repr__(self) -> str:
        """The spec that builds this optimizer again."""
        return self._built_from or spell_call(self.name, (), self.changed_settings())


@cache
def _ignored_defaults(kind: type) -> list[str]:
    """Where a subclass gives a setting a value that the inherited constructor would overwrite."""
    names = {field.name for field in settings.fields(kind)}
    return [
        f"{base.__name__}.{name}"
        for base in kind.__mro__
        if dataclasses.is_dataclass(base)
        for name in names & vars(base).keys()
        if "__dataclass_fields__" not in vars(base) or name not in inspect.get_annotations(base)
    ]


@cache
def _taken_settings(kind: type) -> list[str]:
    """The settings that a base class would overwrite, or that would hide a part of it."""
    bases = [base for base in kind.__mro__ if base.__module__.startswith("metanet.core.")]
    used = {name for base in bases for name in (*vars(base), *inspect.get_annotations(base))}
    used -= {"transient", "state_version", "refuses_checkpoints", "several_objectives"}
    return [field.name for field in settings.fields(kind) if field.name in used]


def refuse_unknown_settings(owner: str, given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown_name(f"{owner} setting", name, known)


def spell_call(name: str, args: Iterable[Any], keywords: Mapping[str, Any]) -> str:
    arguments = [*map(_spell, args), *(f"{key}={_spell(value)}" for key, value in keywords.items())]
    return f"{name}({', '.join(arguments)})" if arguments else name


def _spell(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    # A function's repr holds its address, which would differ in the process that resumes a checkpoint.
    return getattr(value, "__qualname__", None) or re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
