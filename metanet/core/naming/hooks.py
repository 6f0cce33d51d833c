"""The hooks that a plugin implements. Plugins are found through the entry-point group `metanet`."""

from typing import Any, Protocol

import pluggy

hookspec = pluggy.HookspecMarker("metanet")
hookimpl = pluggy.HookimplMarker("metanet")


class Register(Protocol):
    """Adds `factory` under `name`. The summary is by default the first line of the factory's docstring."""

    def __call__(self, name: str, factory: Any, summary: str | None = None) -> None: ...


@hookspec
def register_algorithms(register: Register) -> None:
    """Register an `Optimizer` class, a function that returns an optimizer, a configured optimizer, or a spec."""


@hookspec
def register_problems(register: Register) -> None:
    """Register a function whose keyword arguments all have defaults and which returns a `Problem`."""


@hookspec
def register_datasets(register: Register) -> None:
    """Register a function that takes `seed=` and returns a `Dataset`."""


@hookspec
def register_studies(register: Register) -> None:
    """Register a study for `metanet reproduce`."""
