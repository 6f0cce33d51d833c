"""What decides an algorithm's results, so that a stored run is not reused once any of it has changed."""

import inspect
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metanet.core.naming import registry
from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.optimizer import Optimizer, spell_call
from metanet.core.support import settings
from metanet.core.support.fingerprints import digest, traits

VERSION = version("metanet-opt")


def makeup(thing: Any) -> Any:
    """An optimizer's settings, defaults included, and its code; or the code of a class or function."""
    if isinstance(thing, Hybrid):
        return [repr(thing), [makeup(part) for part in thing.parts]]
    if isinstance(thing, Optimizer):
        values = {field.name: getattr(thing, field.name) for field in settings.fields(thing)}
        code = [makeup(value) for value in values.values()]
        return [repr(thing), spell_call("", (), values), makeup(type(thing)), code]
    if isinstance(thing, type):
        return [_class_code(base) for base in thing.__mro__ if not base.__module__.startswith("metanet.")]
    return traits(thing) if inspect.isfunction(thing) else None


@cache  # by class, so a file that is edited later counts only once it is loaded again
def _class_code(kind: type) -> str:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if kind.__module__ in ("builtins", "abc", "typing"):
        return ""
    # A script holds the call that asks for more runs too, so there only the class itself counts.
    if kind.__module__ == "__main__" or file is None or not Path(file).is_file():
        return digest([makeup(member) for member in vars(kind).values() if inspect.isfunction(member)])
    # A plugin's kernels lie beside its class. A user's own package also holds code that has no part in a run.
    is_plugin = registry.algorithms().name_of(kind) is not None and Path(file).with_name("__init__.py").exists()
    files = sorted(Path(file).parent.glob("*.py")) if is_plugin else [Path(file)]
    return digest([each.read_bytes() for each in files])
