"""Resuming a checkpoint in a new process. Run as a module, this file is that process."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from metanet.core.naming import registry
from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.running.minimize import minimize
from metanet.testing.probes import Valley, outcome
from metanet.testing.verdicts import require

_HOME = Path.cwd()  # The laws run in a temporary folder, where a relative import path would lead nowhere.


def parts(optimizer: Optimizer) -> Iterator[Optimizer]:
    """An optimizer and, if it is a hybrid, everything in it."""
    yield optimizer
    for part in optimizer.parts if isinstance(optimizer, Hybrid) else ():
        yield from parts(part)


def pack(optimizer: Optimizer) -> bytes:
    """An unstarted optimizer and its names. Classes that a new process could not import travel as code."""
    classes = {type(part) for part in parts(optimizer)}
    modules = {sys.modules.get(base.__module__) for kind in classes for base in kind.__mro__}
    loose = [module for module in modules if module is not None and not _importable(module)]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((optimizer, {kind: registry.algorithms().name_of(kind) for kind in classes}))
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)


def resume_elsewhere(packed: bytes, checkpoint: str, budgets: list[int]) -> list[tuple[Any, ...]]:
    """The outcome on the `Valley` after each of these budgets in turn."""
    job = Path(f"{checkpoint}.job")
    job.write_bytes(pickle.dumps((packed, checkpoint, budgets)))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(_import_path())}
    child = subprocess.run([sys.executable, "-m", __name__, job], env=environment, capture_output=True, text=True)
    require(child.returncode == 0, "The new process failed: " + child.stderr.strip().rpartition("\n")[2])
    return pickle.loads(job.read_bytes())


def _import_path() -> list[str]:
    return [str(_HOME / entry) for entry in sys.path]


def _importable(module: Any) -> bool:
    file, name = getattr(module, "__file__", None), module.__name__
    if name == "__main__" or file is None or name.partition(".")[0] == "metanet":
        return True  # cloudpickle sends the classes of a script by value unasked.
    stem = Path(file).parent if Path(file).stem == "__init__" else Path(file).with_suffix("")
    return any(Path(entry, *name.split(".")) == stem for entry in _import_path())


def _serve(job: Path) -> None:
    packed, checkpoint, budgets = pickle.loads(job.read_bytes())
    optimizer, names = pickle.loads(packed)
    for kind, name in names.items():
        if name is not None and name not in registry.algorithms():
            registry.register_algorithm(name, kind)
    results = [minimize(Valley(), optimizer, budget=budget, checkpoint=checkpoint) for budget in budgets]
    job.write_bytes(pickle.dumps([outcome(result) for result in results]))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
