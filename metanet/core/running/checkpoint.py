"""Saving a run at intervals, and refusing to resume the wrong one."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from metanet.core.problems.problem import Problem
from metanet.core.running.snapshot import Restorer, Snapshot
from metanet.core.support.archive import load_archive, save_archive
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, local_path, require_writable
from metanet.core.support.fingerprints import digest

FORMAT_VERSION = 1


class CheckpointFile:
    """A file saved at intervals. `saved` describes the run that it held when opened; it is empty for a new one."""

    def __init__(self, path: PathLike, every: float) -> None:
        self.path, self.every = path, every
        require_writable(path)
        self.saved: dict[str, Any] = {}
        self.identity: dict[str, Any] = {}
        self.state: Any = None
        self.arrays: dict[str, np.ndarray] = {}
        file = local_path(path)
        if file.exists() and file.stat().st_size:
            _, content, self.arrays = load_archive(path, "checkpoint", FORMAT_VERSION)
            match content:
                case {"run": {"seed": int(seed)} as run, "state": state} if seed >= 0:
                    self.saved, self.state = run, state
                case _:
                    raise MetanetError(f"{path} is damaged: it does not describe a run.")
        self._due = 0.0

    def claim(self, identity: dict[str, Any], labels: dict[str, str]) -> None:
        """Takes the file for a run, unless it holds one that differs in any key of `labels`."""
        self.identity = identity
        for key, label in labels.items():
            if self.saved and self.saved.get(key) != identity[key]:
                raise self.refusal(label + (f" ({self.saved.get(key)}, not {identity[key]})" if key == label else ""))

    def refusal(self, what: str) -> MetanetError:
        return MetanetError(f"The checkpoint {self.path} is from another {what}. It is untouched; name another file.")

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def write(self, encode: Callable[[], tuple[Any, dict[str, np.ndarray]]]) -> None:
        began = time.monotonic()
        state, arrays = encode()
        save_archive(self.path, "checkpoint", FORMAT_VERSION, {"run": self.identity, "state": state}, arrays)
        ended = time.monotonic()
        # A large state is saved less often, so that saving takes at most a twentieth of the run.
        self._due = ended + (max(self.every, 20 * (ended - began)) if self.every else 0)


def saved_seed(path: PathLike) -> int | None:
    return CheckpointFile(path, 0).saved.get("seed")


class Checkpoint(CheckpointFile):
    """The checkpoint of one `minimize` run."""

    def attach(self, search: Any, problem: Problem, identity: dict[str, Any]) -> None:
        """Resumes a freshly started search, if there is anything to resume."""
        shape = digest(problem.dim, problem.bounds, problem.init_range)
        labels = {"algorithm": "algorithm", "seed": "seed", "shape": "problem", "x0": "warm start"}
        self.claim(identity | {"shape": shape, "problem": problem.fingerprint()}, labels)
        edited = self.saved and self.saved.get("problem") != self.identity["problem"]
        if edited and not problem.may_be_edited:
            raise self.refusal("problem, or other data")
        self._fresh = Snapshot(search)
        if not self.saved:
            return
        try:
            Restorer(self.arrays, self._fresh.classes).restore(self.state, search)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise MetanetError(
                f"{self.path} does not fit this version of {identity['algorithm']}: {error!r}."
            ) from error
        if edited and not _scores_alike(problem, search.monitor.best):
            raise self.refusal("problem, or other data")

    def save(self, search: Any) -> None:
        def encode() -> tuple[Any, dict[str, np.ndarray]]:
            snapshot = Snapshot(search, self._fresh)
            return snapshot.tree, snapshot.arrays

        self.write(encode)


def _scores_alike(problem: Problem, best: Any) -> bool:
    """Whether edited code is still the same function, as after fixing the bug that stopped the run."""
    if best is None or best.f == 0 or not np.isfinite(best.f):
        return False
    return bool(problem.evaluate(best.x[None].copy())[0] == best.f)
